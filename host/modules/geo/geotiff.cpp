#include <cmath>

#include "modules/geo/gdal.hpp"
#include "runtime/fail.hpp"

namespace opticl::io::gdal {

void write_tiff(const Path& path, const HostArray& raster, const Header& header) {
  const Scope scope;
  const int height = raster.shape()[0], width = raster.shape()[1],
            bands = raster.spec().rank() == 3 ? raster.shape()[2] : 1;
  const GDALDataType type = type_of(raster.dtype());
  // Light compression on all cores costs less time than the writing that it saves.
  const std::array<const char*, 6> options{"TILED=YES", "COMPRESS=DEFLATE", "ZLEVEL=1", "NUM_THREADS=ALL_CPUS",
                                           "BIGTIFF=IF_SAFER"};
  GDALDatasetUniquePtr file(GetGDALDriverManager()->GetDriverByName("GTiff")->Create(
      path.c_str(), width, height, bands, type, const_cast<char**>(options.data())));
  if (!file) fail("{}", CPLGetLastErrorMsg());
  if (auto place = Georeference::of(header)) {
    file->SetGeoTransform(place->transform.data());
    const OGRSpatialReference reference = place->crs.empty() ? OGRSpatialReference() : reference_of(place->crs);
    if (!reference.IsEmpty()) file->SetSpatialRef(&reference);
  }
  const auto nodata = is_integer(raster.dtype()) ? header_number(header, {"NODATA"}) : NAN;
  for (int band = 1; nodata && band <= bands; ++band) file->GetRasterBand(band)->SetNoDataValue(*nodata);
  const std::int64_t size = size_of(raster.dtype());
  const CPLErr status = file->RasterIO(GF_Write, 0, 0, width, height, raster.bytes().data(), width, height, type, bands,
                                       nullptr, size * bands, size * bands * width, size, nullptr);
  file.reset();
  if (status != CE_None) fail("{}", CPLGetLastErrorMsg());
  Scope::check();
}

}  // namespace opticl::io::gdal

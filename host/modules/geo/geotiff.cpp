#include <cmath>
#include <numbers>

#include "modules/geo/gdal.hpp"
#include "runtime/fail.hpp"

namespace opticl::io::gdal {

namespace {

/// Hues a golden angle apart, and black for unknown.
void add_legend(GDALRasterBand& band, int classes, const Header& header) {
  GDALColorTable table;
  for (int label = 0; label <= std::min(classes, 65535); ++label) {
    const auto level = [&](double third) {
      return static_cast<short>(label ? 140 + 105 * std::cos(2 * std::numbers::pi * (0.618 * label + third / 3)) : 0);
    };
    const GDALColorEntry entry{level(1), level(0), level(2), 255};
    table.SetColorEntry(label, &entry);
    const std::string key = fmt::format("CLASS{}", label), name = header_text(header, key);
    if (!name.empty()) band.SetMetadataItem(key.c_str(), name.c_str());
  }
  band.SetColorTable(&table);
}

}  // namespace

void write_tiff(const Path& path, const HostArray& raster, const Header& header) {
  const Scope scope;
  const int height = raster.shape()[0], width = raster.shape()[1],
            bands = raster.spec().rank() == 3 ? raster.shape()[2] : 1;
  const GDALDataType type = type_of(raster.dtype());
  // Light compression on all cores costs less time than the writing that it saves.
  const std::array<const char*, 7> options{"ALPHA=UNSPECIFIED",    "TILED=YES",       "COMPRESS=DEFLATE", "ZLEVEL=1",
                                           "NUM_THREADS=ALL_CPUS", "BIGTIFF=IF_SAFER"};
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
  if (const auto classes = header_number(header, {"CLASSES"}))
    add_legend(*file->GetRasterBand(1), static_cast<int>(*classes), header);
  const std::int64_t size = size_of(raster.dtype());
  const CPLErr status = file->RasterIO(GF_Write, 0, 0, width, height, raster.bytes().data(), width, height, type, bands,
                                       nullptr, size * bands, size * bands * width, size, nullptr);
  file.reset();
  if (status != CE_None) fail("{}", CPLGetLastErrorMsg());
  Scope::check();
}

}  // namespace opticl::io::gdal

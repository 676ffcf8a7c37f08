#include "modules/geo/gdal.hpp"
#include "runtime/fail.hpp"

namespace opticl::io::gdal {
namespace {

DType dtype_of(GDALDataType type) {
  for (int i = 0; i <= static_cast<int>(DType::float64); ++i) {
    if (type_of(static_cast<DType>(i)) == type) return static_cast<DType>(i);
  }
  if (GDALDataTypeIsComplex(type)) refuse("its bands are complex");
  return DType::float64;
}

}  // namespace

std::optional<Raster> open_raster(const Path& path) {
  const Scope scope;
  const std::shared_ptr<GDALDataset> file(GDALDataset::Open(path.c_str(), GDAL_OF_RASTER | GDAL_OF_VERBOSE_ERROR),
                                          GDALDatasetUniquePtrDeleter());
  if (!file) return {};
  const int bands = file->GetRasterCount(), width = file->GetRasterXSize();
  if (bands == 0) refuse("it has no bands of its own; name one of its subdatasets, which gdalinfo lists");
  GDALDataType type = file->GetRasterBand(1)->GetRasterDataType();
  Raster raster;
  for (int i = 1; i <= bands; ++i) {
    GDALRasterBand* band = file->GetRasterBand(i);
    type = GDALDataTypeUnion(type, band->GetRasterDataType());
    int has_nodata = 0;
    const double nodata = band->GetNoDataValue(&has_nodata);
    if (has_nodata) raster.header.push_back({fmt::format("NODATA{}", i), nodata});
    if (band->GetColorTable()) raster.header.push_back({"PALETTE", true});
    // TIFF writers call a fourth band alpha by default, so only that of a picture format is trusted.
    if (file->GetDriver()->GetDescription() != std::string("GTiff") && band->GetColorInterpretation() == GCI_AlphaBand)
      raster.header.push_back({"ALPHA", std::int64_t{i}});
  }
  if (Georeference place{.crs = wkt_of(file->GetSpatialRef())};
      file->GetGeoTransform(place.transform.data()) == CE_None) {
    std::ranges::copy(place.cards(), std::back_inserter(raster.header));
  }
  raster.spec = {dtype_of(type), {file->GetRasterYSize(), width, bands}};
  raster.read = [=](int first_row, const HostArray& rows) {
    const Scope reading;
    const std::int64_t size = size_of(rows.dtype());
    const int count = rows.shape()[0];
    const CPLErr status =
        file->RasterIO(GF_Read, 0, first_row, width, count, rows.bytes().data(), width, count, type_of(rows.dtype()),
                       bands, nullptr, size * bands, size * bands * width, size, nullptr);
    if (status != CE_None) refuse("it is damaged or truncated: {}", CPLGetLastErrorMsg());
  };
  return raster;
}

}  // namespace opticl::io::gdal

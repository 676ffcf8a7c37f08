#include <fmt/format.h>

#include <cmath>
#include <opticl/fail.hpp>

#include "modules/geo/gdal.hpp"

namespace opticl::io::gdal {
namespace {

DType dtype_of(GDALDataType type) {
  for (int i = 0; i <= static_cast<int>(DType::float64); ++i) {
    if (type_of(static_cast<DType>(i)) == type) return static_cast<DType>(i);
  }
  if (GDALDataTypeIsComplex(type)) refuse("its bands are complex");
  return DType::float64;
}

std::shared_ptr<GDALDataset> open_dataset(const Path& path) {
  return {GDALDataset::Open(path.c_str(), GDAL_OF_RASTER | GDAL_OF_VERBOSE_ERROR), GDALDatasetUniquePtrDeleter()};
}

Header header_of(GDALDataset& file) {
  Header header;
  for (int i = 1; i <= file.GetRasterCount(); ++i) {
    int has_nodata = 0;
    const double nodata = file.GetRasterBand(i)->GetNoDataValue(&has_nodata);
    if (has_nodata && !std::isnan(nodata)) header.push_back({fmt::format("NODATA{}", i), nodata});
  }
  if (Georeference place{.crs = wkt_of(file.GetSpatialRef())}; file.GetGeoTransform(place.transform.data()) == CE_None)
    std::ranges::copy(place.cards(), std::back_inserter(header));
  return header;
}

/// Replaces the first band of each pixel of (rows, W, 3 or 4), which is an index, by its colour.
void look_up(const GDALColorTable& table, const HostArray& rows) {
  const HostArray wide = rows.converted(DType::int32);
  for (auto pixel = wide.values<int>(); !pixel.empty(); pixel = pixel.subspan(rows.shape()[2])) {
    const GDALColorEntry* entry = table.GetColorEntry(pixel[0]);
    std::ranges::copy(entry ? std::array{entry->c1, entry->c2, entry->c3} : std::array<short, 3>{}, pixel.begin());
  }
  wide.copy_to(rows);
}

}  // namespace

Header describe(const Path& path) {
  const Scope scope;
  const auto file = open_dataset(path);
  return file ? header_of(*file) : Header();
}

std::optional<Stored> open(const Path& path, Palette palette) {
  const Scope scope;
  const auto file = open_dataset(path);
  if (!file) return {};
  const int bands = file->GetRasterCount(), width = file->GetRasterXSize();
  if (bands == 0) refuse("it has no bands of its own; name one of its subdatasets, which gdalinfo lists");
  GDALRasterBand* const first_band = file->GetRasterBand(1);
  GDALDataType type = first_band->GetRasterDataType();
  for (int i = 2; i <= bands; ++i) type = GDALDataTypeUnion(type, file->GetRasterBand(i)->GetRasterDataType());
  Stored stored{.piecewise = true, .header = header_of(*file)};
  const bool indices =
      palette == Palette::indices || (palette == Palette::automatic && Georeference::of(stored.header));
  const GDALColorTable* const table = indices || bands > 1 ? nullptr : first_band->GetColorTable();
  const bool has_alpha = bands > 1 && file->GetRasterBand(bands)->GetColorInterpretation() == GCI_AlphaBand;
  const bool masked =
      first_band->GetMaskFlags() == GMF_PER_DATASET || (table && !(first_band->GetMaskFlags() & GMF_ALL_VALID));
  const int channels = (table ? 3 : bands) + masked;
  if (table) std::erase_if(stored.header, [](const Card& card) { return card.key == "NODATA1"; });
  stored.spec = {dtype_of(type), {file->GetRasterYSize(), width}};
  if ((stored.colour = channels > 1)) stored.spec.shape.push_back(channels);
  stored.alpha = has_alpha || masked;
  stored.read = [=](int first_row, const HostArray& rows) {
    const Scope reading;
    const std::int64_t size = size_of(rows.dtype()), pixel = size * channels;
    const int count = rows.shape()[0];
    std::byte* const start = rows.bytes().data();
    const GDALDataType wanted = type_of(rows.dtype());
    if (file->RasterIO(GF_Read, 0, first_row, width, count, start, width, count, wanted, bands, nullptr, pixel,
                       pixel * width, size, nullptr) != CE_None ||
        (masked && first_band->GetMaskBand()->RasterIO(GF_Read, 0, first_row, width, count, start + pixel - size, width,
                                                       count, wanted, pixel, pixel * width, nullptr) != CE_None))
      refuse("it is damaged or truncated: {}", CPLGetLastErrorMsg());
    if (table) look_up(*table, rows);
  };
  return stored;
}

}  // namespace opticl::io::gdal

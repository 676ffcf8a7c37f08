#include <fmt/format.h>

#include <cmath>
#include <opticl/fail.hpp>

#include "modules/geo/gdal.hpp"

namespace opticl::io::gdal {

namespace {

void add_legend(GDALRasterBand& band, int classes, const Header& header) {
  GDALColorTable table;
  for (int label = 0; label <= std::min(classes, 65535); ++label) {
    const auto [red, green, blue] = class_colour(label);
    const GDALColorEntry entry{red, green, blue, 255};
    table.SetColorEntry(label, &entry);
    const std::string key = fmt::format("CLASS{}", label), name = header_text(header, key);
    if (!name.empty()) band.SetMetadataItem(key.c_str(), name.c_str());
  }
  band.SetColorTable(&table);
}

/// Past GDAL's cache, which would hold a copy of it all before any tile is compressed.
CPLErr write_tiles(GDALRasterBand& band, const HostArray& raster) {
  int columns = 0, rows = 0;
  band.GetBlockSize(&columns, &rows);
  const int height = raster.shape()[0], width = raster.shape()[1];
  const std::int64_t size = size_of(raster.dtype());
  const HostArray tile(raster.dtype(), {rows, columns});
  for (int top = 0; top < height; top += rows) {
    for (int left = 0; left < width; left += columns) {
      for (std::int64_t y = 0; y < std::min(rows, height - top); ++y) {
        std::copy_n(&raster.bytes()[((top + y) * width + left) * size], std::min(columns, width - left) * size,
                    &tile.bytes()[y * columns * size]);
      }
      if (const CPLErr status = band.WriteBlock(left / columns, top / rows, tile.bytes().data())) return status;
    }
  }
  return CE_None;
}

}  // namespace

void write_tiff(const Path& path, const HostArray& raster, const Output& output) {
  // Older GDAL lacks signed bytes and 64-bit integers.
  if (type_of(raster.dtype()) == GDT_Unknown)
    return write_tiff(path, raster.converted(raster.dtype() == DType::int8 ? DType::int16 : DType::float64), output);
  const Scope scope;
  const Header& header = output.header;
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
  for (std::size_t i = 0; i < output.warnings.size(); ++i)
    file->SetMetadataItem(fmt::format("WARNING_{}", i + 1).c_str(), output.warnings[i].c_str());
  const auto stated = header_number(header, {"NODATA", "NODATA1"}),
             nodata = is_integer(raster.dtype()) ? stated : stated.value_or(NAN);
  for (int band = 1; nodata && band <= bands; ++band) file->GetRasterBand(band)->SetNoDataValue(*nodata);
  if (const auto classes = header_number(header, {"CLASSES"});
      classes && bands == 1 && (type == GDT_Byte || type == GDT_UInt16))
    add_legend(*file->GetRasterBand(1), static_cast<int>(*classes), header);
  const std::int64_t size = size_of(raster.dtype());
  const CPLErr status = bands == 1
                            ? write_tiles(*file->GetRasterBand(1), raster)
                            : file->RasterIO(GF_Write, 0, 0, width, height, raster.bytes().data(), width, height, type,
                                             bands, nullptr, size * bands, size * bands * width, size, nullptr);
  file.reset();
  if (status != CE_None) fail("{}", CPLGetLastErrorMsg());
  Scope::check();
}

}  // namespace opticl::io::gdal

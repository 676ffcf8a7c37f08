#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <opticl/fail.hpp>

#include "modules/geo/gdal.hpp"

namespace opticl::io::gdal {

namespace {

void add_legend(GDALRasterBandH band, const Legend& legend) {
  const Handle table(GDALCreateColorTable(GPI_RGB), GDALDestroyColorTable);
  for (int label = 0; label <= std::min(legend.highest_class, 65535); ++label) {
    const auto [red, green, blue] = class_colour(label);
    const GDALColorEntry entry{red, green, blue, 255};
    GDALSetColorEntry(table, label, &entry);
  }
  GDALSetRasterColorTable(band, table);
  if (legend.names.empty()) return;
  std::vector<std::string> categories(legend.names.rbegin()->first + 1);
  for (const auto& [label, name] : legend.names) {
    GDALSetMetadataItem(band, fmt::format("CLASS{}", label).c_str(), name.c_str(), nullptr);
    categories.at(label) = name;
  }
  // GDAL keeps these in a sidecar, from which QGIS labels its legend.
  GDALSetRasterCategoryNames(band, list_of(categories).data());
}

void add_rpc(GDALDatasetH file, const Rpc& rpc) {
  constexpr std::array axes{"SAMP", "LINE", "LONG", "LAT", "HEIGHT"};
  constexpr std::array polynomials{"SAMP_NUM", "SAMP_DEN", "LINE_NUM", "LINE_DEN"};
  std::vector<std::string> items;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    items.push_back(fmt::format("{}_OFF={}", axes[i], rpc.offsets[i]));
    items.push_back(fmt::format("{}_SCALE={}", axes[i], rpc.scales[i]));
  }
  for (std::size_t i = 0; i < polynomials.size(); ++i)
    items.push_back(fmt::format("{}_COEFF={}", polynomials[i], fmt::join(rpc.terms[i], " ")));
  GDALSetMetadata(file, list_of(items).data(), "RPC");
}

void describe_band(GDALRasterBandH band, const Band& stated) {
  if (!stated.name.empty()) GDALSetDescription(band, stated.name.c_str());
  if (!stated.unit.empty()) GDALSetRasterUnitType(band, stated.unit.c_str());
  if (!stated.is_scaled()) return;
  GDALSetRasterScale(band, stated.scale);
  GDALSetRasterOffset(band, stated.offset);
}

void describe_file(GDALDatasetH file, const Metadata& metadata, std::optional<double> nodata) {
  if (std::optional<Georeference> place = metadata.place) {
    GDALSetGeoTransform(file, place->transform.data());
    if (!place->crs.empty()) GDALSetSpatialRef(file, reference_of(place->crs));
  }
  if (metadata.rpc) add_rpc(file, *metadata.rpc);
  if (!metadata.vertical_datum.empty())
    GDALSetMetadataItem(file, "VERTICAL_DATUM", metadata.vertical_datum.c_str(), nullptr);
  const std::vector<GDALRasterBandH> bands = bands_of(file);
  for (int index = 0; GDALRasterBandH band : bands) {
    if (nodata) GDALSetRasterNoDataValue(band, *nodata);
    describe_band(band, metadata.band(index++));
  }
  const GDALDataType type = GDALGetRasterDataType(bands[0]);
  const bool holds_classes = bands.size() == 1 && (type == GDT_Byte || type == GDT_UInt16);
  if (metadata.legend && holds_classes) add_legend(bands[0], *metadata.legend);
}

constexpr int block_side = 256;

/// Past GDAL's cache, which would hold a copy of it all before any block is compressed.
CPLErr write_blocks(GDALRasterBandH band, const HostArray& piece, std::array<int, 2> corner) {
  const int height = piece.shape()[0], width = piece.shape()[1];
  const std::int64_t size = size_of(piece.dtype());
  const HostArray block(piece.dtype(), {block_side, block_side});
  for (int top = 0; top < height; top += block_side) {
    for (int left = 0; left < width; left += block_side) {
      for (std::int64_t y = 0; y < std::min(block_side, height - top); ++y) {
        std::copy_n(&piece.bytes()[((top + y) * width + left) * size], std::min(block_side, width - left) * size,
                    &block.bytes()[y * block_side * size]);
      }
      if (const CPLErr status = GDALWriteBlock(band, (corner[1] + left) / block_side, (corner[0] + top) / block_side,
                                               block.bytes().data()))
        return status;
    }
  }
  return CE_None;
}

void write_piece(GDALDatasetH file, const HostArray& piece, std::array<int, 2> corner) {
  const int height = piece.shape()[0], width = piece.shape()[1], bands = GDALGetRasterCount(file);
  const auto fits = [](int first, int length, int whole) {
    return first % block_side == 0 && (length % block_side == 0 || first + length == whole);
  };
  const std::int64_t size = size_of(piece.dtype());
  const CPLErr status = bands == 1 && fits(corner[0], height, GDALGetRasterYSize(file)) &&
                                fits(corner[1], width, GDALGetRasterXSize(file))
                            ? write_blocks(GDALGetRasterBand(file, 1), piece, corner)
                            : GDALDatasetRasterIOEx(file, GF_Write, corner[1], corner[0], width, height,
                                                    piece.bytes().data(), width, height, type_of(piece.dtype()), bands,
                                                    nullptr, size * bands, size * bands * width, size, nullptr);
  if (status != CE_None) fail("{}", CPLGetLastErrorMsg());
}

/// The means of 2 x 2 pixels, of those that have a value.
HostArray halved(const HostArray& piece, double nodata) {
  const int height = piece.shape()[0], width = piece.shape()[1],
            bands = piece.spec().rank() == 3 ? piece.shape()[2] : 1;
  HostArray half(piece.dtype(), {(height + 1) / 2, (width + 1) / 2, bands});
  visit(piece.dtype(), [&]<class T>(T) {
    if constexpr (std::is_arithmetic_v<T>) {
      T* to = half.values<T>().data();
      for (std::int64_t y = 0; y < height; y += 2) {
        const T *upper = &piece.values<T>()[y * width * bands], *lower = upper + (y + 1 < height ? width * bands : 0);
        for (int x = 0; x < width; x += 2) {
          for (int i = x * bands, next = x + 1 < width ? bands : 0; i < (x + 1) * bands; ++i) {
            double sum = 0, count = 0;
            for (const double value :
                 std::array<double, 4>{1.0 * upper[i], 1.0 * upper[i + next], 1.0 * lower[i], 1.0 * lower[i + next]}) {
              if (!std::isnan(value) && value != nodata) sum += value, ++count;
            }
            *to++ = static_cast<T>(count == 0 ? nodata : sum / count + (std::is_integral_v<T> ? 0.5 : 0));
          }
        }
      }
    }
  });
  return half;
}

/// Empty ones, down to one block. The pieces fill them, which spares reading the file again.
void add_overviews(GDALDatasetH file) {
  std::vector<int> factors;
  for (int factor = 2; std::max(GDALGetRasterXSize(file), GDALGetRasterYSize(file)) > block_side * factor / 2;
       factor *= 2)
    factors.push_back(factor);
  CPLSetThreadLocalConfigOption("GDAL_TIFF_OVR_BLOCKSIZE", "256");
  const int count = static_cast<int>(factors.size());
  if (count > 0 && GDALBuildOverviews(file, "NONE", count, factors.data(), 0, nullptr, nullptr, nullptr) != CE_None)
    fail("cannot add overviews to {}: {}", GDALGetDescription(file), CPLGetLastErrorMsg());
}

std::vector<GDALDatasetH> overviews_of(GDALDatasetH file) {
  GDALRasterBandH band = GDALGetRasterBand(file, 1);
  std::vector<GDALDatasetH> levels;
  for (int i = 0; i < GDALGetOverviewCount(band); ++i) levels.push_back(GDALGetBandDataset(GDALGetOverview(band, i)));
  return levels;
}

}  // namespace

TiffSink create_tiff(const Path& path, const ArraySpec& spec, const Metadata& metadata) {
  const Scope scope;
  // Older GDAL lacks signed bytes and 64-bit integers.
  const DType dtype = type_of(spec.dtype) != GDT_Unknown ? spec.dtype
                      : spec.dtype == DType::int8        ? DType::int16
                                                         : DType::float64;
  const int bands = spec.rank() == 3 ? spec.shape[2] : 1;
  // Light compression on all cores costs less time than the writing that it saves.
  const std::array<const char*, 7> options{"ALPHA=UNSPECIFIED",    "TILED=YES",       "COMPRESS=DEFLATE", "ZLEVEL=1",
                                           "NUM_THREADS=ALL_CPUS", "BIGTIFF=IF_SAFER"};
  const Handle file(GDALCreate(GDALGetDriverByName("GTiff"), path.string().c_str(), spec.shape[1], spec.shape[0], bands,
                               type_of(dtype), const_cast<char**>(options.data())),
                    [](GDALDatasetH opened) {
                      const Quiet quiet;
                      GDALClose(opened);
                    });
  if (!file) fail("{}", CPLGetLastErrorMsg());
  const std::optional<double> stated = metadata.band(0).nodata;
  const std::optional<double> nodata = is_integer(dtype) ? stated : stated.value_or(NAN);
  describe_file(file, metadata, nodata);
  if (metadata.overviews && nodata) add_overviews(file);
  Scope::check();

  return [file = std::make_shared<Handle>(file), dtype, nodata](const HostArray& given, std::array<int, 2> corner,
                                                                const std::vector<std::string>& warnings) {
    const Scope writing;
    if (given.empty()) {
      for (std::size_t i = 0; i < warnings.size(); ++i)
        GDALSetMetadataItem(*file, fmt::format("WARNING_{}", i + 1).c_str(), warnings[i].c_str(), nullptr);
      // Closing would compress what is left of the overviews on one thread.
      for (GDALDatasetH overview : overviews_of(*file)) GDALFlushCache(overview);
      *file = {};
      return Scope::check();
    }
    HostArray piece = given.converted(dtype);
    write_piece(*file, piece, corner);
    for (GDALDatasetH overview : overviews_of(*file)) {
      piece = halved(piece, *nodata);
      corner = {corner[0] / 2, corner[1] / 2};
      write_piece(overview, piece, corner);
    }
  };
}

}  // namespace opticl::io::gdal

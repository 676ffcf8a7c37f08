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

/// A netCDF band is named by its variable and its place along any further dimensions.
std::string name_of(GDALRasterBandH band) {
  if (*GDALGetDescription(band)) return GDALGetDescription(band);
  constexpr std::string_view dimension = "NETCDF_DIM_";
  std::string name = item_of(band, "NETCDF_VARNAME");
  for (const std::string& item : strings_of(GDALGetMetadata(band, nullptr))) {
    if (item.starts_with(dimension)) name += ' ' + item.substr(dimension.size());
  }
  return name;
}

Band band_of(GDALRasterBandH band) {
  int has_nodata = 0;
  const double nodata = GDALGetRasterNoDataValue(band, &has_nodata);
  return {name_of(band), GDALGetRasterUnitType(band),
          has_nodata && !std::isnan(nodata) ? std::optional(nodata) : std::nullopt, GDALGetRasterScale(band, nullptr),
          GDALGetRasterOffset(band, nullptr)};
}

std::optional<Rpc> rpc_of(GDALDatasetH file) {
  GDALRPCInfoV2 info{};
  if (!GDALExtractRPCInfoV2(GDALGetMetadata(file, "RPC"), &info)) return {};
  return Rpc{{info.dfSAMP_OFF, info.dfLINE_OFF, info.dfLONG_OFF, info.dfLAT_OFF, info.dfHEIGHT_OFF},
             {info.dfSAMP_SCALE, info.dfLINE_SCALE, info.dfLONG_SCALE, info.dfLAT_SCALE, info.dfHEIGHT_SCALE},
             {std::to_array(info.adfSAMP_NUM_COEFF), std::to_array(info.adfSAMP_DEN_COEFF),
              std::to_array(info.adfLINE_NUM_COEFF), std::to_array(info.adfLINE_DEN_COEFF)}};
}

/// The names that classify gave, or another program's categories.
std::optional<Legend> legend_of(GDALRasterBandH band) {
  Legend legend;
  GDALColorTableH table = GDALGetRasterColorTable(band);
  for (int label = 0; table && label < GDALGetColorEntryCount(table); ++label) {
    if (const std::string name = item_of(band, fmt::format("CLASS{}", label)); !name.empty())
      legend.names[label] = name;
  }
  for (int label = 0; const std::string& name : strings_of(GDALGetRasterCategoryNames(band))) {
    if (!name.empty()) legend.names.emplace(label, name);
    ++label;
  }
  if (legend.names.empty()) return {};
  legend.highest_class = legend.names.rbegin()->first;
  return legend;
}

/// Replaces the first band of each pixel of (rows, W, 3 or 4), which is an index, by its colour.
void look_up(GDALColorTableH table, const HostArray& rows) {
  const HostArray wide = rows.converted(DType::int32);
  for (auto pixel = wide.values<int>(); !pixel.empty(); pixel = pixel.subspan(rows.shape()[2])) {
    const GDALColorEntry* entry = GDALGetColorEntry(table, pixel[0]);
    std::ranges::copy(entry ? std::array{entry->c1, entry->c2, entry->c3} : std::array<short, 3>{}, pixel.begin());
  }
  wide.copy_to(rows);
}

/// Into the channels of (rows, W[, C]) from `channel` on.
template <class Read>
void read_channels(const HostArray& rows, int channel, const Read& read) {
  const std::int64_t size = size_of(rows.dtype());
  const std::int64_t pixel = rows.spec().bytes() / rows.shape()[0] / rows.shape()[1];
  if (read(rows.bytes().data() + channel * size, pixel, pixel * rows.shape()[1]) != CE_None)
    refuse("it is damaged or truncated: {}", CPLGetLastErrorMsg());
}

void read_rows(const std::vector<Handle>& files, bool masked, int first_row, const HostArray& rows) {
  const int count = rows.shape()[0];
  const int width = rows.shape()[1];
  const GDALDataType type = type_of(rows.dtype());
  int channel = 0;
  for (const Handle& file : files) {
    read_channels(rows, channel, [&](std::byte* start, std::int64_t pixel, std::int64_t line) {
      return GDALDatasetRasterIOEx(file, GF_Read, 0, first_row, width, count, start, width, count, type,
                                   GDALGetRasterCount(file), nullptr, pixel, line, size_of(rows.dtype()), nullptr);
    });
    channel += GDALGetRasterCount(file);
  }
  if (!masked) return;
  read_channels(rows, rows.shape()[2] - 1, [&](std::byte* start, std::int64_t pixel, std::int64_t line) {
    return GDALRasterIOEx(GDALGetMaskBand(GDALGetRasterBand(files[0], 1)), GF_Read, 0, first_row, width, count, start,
                          width, count, type, pixel, line, nullptr);
  });
}

}  // namespace

Metadata metadata_of(GDALDatasetH file) {
  Metadata metadata{.rpc = rpc_of(file)};
  for (GDALRasterBandH band : bands_of(file)) metadata.bands.push_back(band_of(band));
  if (metadata.bands.size() == 1) metadata.legend = legend_of(GDALGetRasterBand(file, 1));
  if (Georeference place{.crs = wkt_of(GDALGetSpatialRef(file))};
      GDALGetGeoTransform(file, place.transform.data()) == CE_None)
    metadata.place = place;
  metadata.vertical_datum = item_of(file, "VERTICAL_DATUM");
  return metadata;
}

Metadata describe(const Path& path) {
  const Scope scope;
  const Handle file = open_dataset(path.string());
  return file ? metadata_of(file) : Metadata();
}

Stored stored_bands(const std::vector<Handle>& files, Palette palette) {
  GDALRasterBandH first = GDALGetRasterBand(files[0], 1);
  Stored stored{.piecewise = true, .metadata = metadata_of(files[0])};
  std::vector<Band>& bands = stored.metadata.bands = {};
  GDALDataType type = GDALGetRasterDataType(first);
  for (const Handle& file : files) {
    for (GDALRasterBandH band : bands_of(file)) {
      type = GDALDataTypeUnion(type, GDALGetRasterDataType(band));
      bands.push_back(band_of(band));
      stored.alpha = bands.size() > 1 && GDALGetRasterColorInterpretation(band) == GCI_AlphaBand;
    }
  }
  const bool indices = palette == Palette::indices || (palette == Palette::automatic && stored.metadata.place);
  GDALColorTableH table = indices || bands.size() > 1 ? nullptr : GDALGetRasterColorTable(first);
  const bool masked =
      GDALGetMaskFlags(first) == GMF_PER_DATASET || (table && !(GDALGetMaskFlags(first) & GMF_ALL_VALID));
  if (table) {
    bands.assign(3, {});
    stored.metadata.legend.reset();
  }
  if (masked) bands.emplace_back();
  stored.spec = {dtype_of(type), {GDALGetRasterYSize(files[0]), GDALGetRasterXSize(files[0])}};
  stored.colour = bands.size() > 1;
  stored.alpha |= masked;
  if (stored.colour) stored.spec.shape.push_back(static_cast<int>(bands.size()));
  stored.read = [=](int first_row, const HostArray& rows) {
    const Scope reading;
    read_rows(files, masked, first_row, rows);
    if (table) look_up(table, rows);
  };
  return stored;
}

std::optional<Stored> open(const Path& path, Palette palette) {
  const Scope scope;
  const Handle file = open_dataset(path.string());
  if (!file) return {};
  if (GDALGetRasterCount(file) == 0)
    refuse("it has no bands of its own; name one of its subdatasets, which gdalinfo lists");
  return stored_bands({file}, palette);
}

}  // namespace opticl::io::gdal

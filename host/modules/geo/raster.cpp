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
std::string name_of(GDALRasterBand& band) {
  const CPLStringList items(CSLDuplicate(band.GetMetadata()));
  std::string name = *band.GetDescription() ? band.GetDescription() : items.FetchNameValueDef("NETCDF_VARNAME", "");
  constexpr std::string_view dimension = "NETCDF_DIM_";
  for (int i = 0; i < items.size() && !*band.GetDescription(); ++i) {
    if (const std::string item = items[i]; item.starts_with(dimension)) name += ' ' + item.substr(dimension.size());
  }
  return name;
}

Band band_of(GDALRasterBand& band) {
  int has_nodata = 0;
  const double nodata = band.GetNoDataValue(&has_nodata);
  return {name_of(band), band.GetUnitType(), has_nodata && !std::isnan(nodata) ? std::optional(nodata) : std::nullopt,
          band.GetScale(), band.GetOffset()};
}

std::optional<Rpc> rpc_of(GDALDataset& file) {
  GDALRPCInfoV2 info{};
  if (!GDALExtractRPCInfoV2(file.GetMetadata("RPC"), &info)) return {};
  return Rpc{{info.dfSAMP_OFF, info.dfLINE_OFF, info.dfLONG_OFF, info.dfLAT_OFF, info.dfHEIGHT_OFF},
             {info.dfSAMP_SCALE, info.dfLINE_SCALE, info.dfLONG_SCALE, info.dfLAT_SCALE, info.dfHEIGHT_SCALE},
             {std::to_array(info.adfSAMP_NUM_COEFF), std::to_array(info.adfSAMP_DEN_COEFF),
              std::to_array(info.adfLINE_NUM_COEFF), std::to_array(info.adfLINE_DEN_COEFF)}};
}

/// The names that classify gave, or another program's categories.
std::optional<Legend> legend_of(GDALRasterBand& band) {
  Legend legend;
  for (int label = 0; band.GetColorTable() && label < band.GetColorTable()->GetColorEntryCount(); ++label) {
    if (const char* name = band.GetMetadataItem(fmt::format("CLASS{}", label).c_str())) legend.names[label] = name;
  }
  const CPLStringList categories(band.GetCategoryNames(), false);
  for (int label = 0; label < categories.size(); ++label) {
    if (*categories[label]) legend.names.emplace(label, categories[label]);
  }
  if (legend.names.empty()) return {};
  legend.highest_class = legend.names.rbegin()->first;
  return legend;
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

/// Into the channels of (rows, W[, C]) from `channel` on.
template <class Read>
void read_channels(const HostArray& rows, int channel, const Read& read) {
  const std::int64_t size = size_of(rows.dtype());
  const std::int64_t pixel = rows.spec().bytes() / rows.shape()[0] / rows.shape()[1];
  if (read(rows.bytes().data() + channel * size, pixel, pixel * rows.shape()[1]) != CE_None)
    refuse("it is damaged or truncated: {}", CPLGetLastErrorMsg());
}

void read_rows(const std::vector<DatasetHandle>& files, bool masked, int first_row, const HostArray& rows) {
  const int count = rows.shape()[0];
  const int width = rows.shape()[1];
  const GDALDataType type = type_of(rows.dtype());
  int channel = 0;
  for (const DatasetHandle& file : files) {
    read_channels(rows, channel, [&](std::byte* start, std::int64_t pixel, std::int64_t line) {
      return file->RasterIO(GF_Read, 0, first_row, width, count, start, width, count, type, file->GetRasterCount(),
                            nullptr, pixel, line, size_of(rows.dtype()), nullptr);
    });
    channel += file->GetRasterCount();
  }
  if (!masked) return;
  read_channels(rows, rows.shape()[2] - 1, [&](std::byte* start, std::int64_t pixel, std::int64_t line) {
    return files[0]->GetRasterBand(1)->GetMaskBand()->RasterIO(GF_Read, 0, first_row, width, count, start, width, count,
                                                               type, pixel, line, nullptr);
  });
}

}  // namespace

Metadata metadata_of(GDALDataset& file) {
  Metadata metadata{.rpc = rpc_of(file)};
  for (GDALRasterBand* band : file.GetBands()) metadata.bands.push_back(band_of(*band));
  if (file.GetRasterCount() == 1) metadata.legend = legend_of(*file.GetRasterBand(1));
  if (Georeference place{.crs = wkt_of(file.GetSpatialRef())}; file.GetGeoTransform(place.transform.data()) == CE_None)
    metadata.place = place;
  if (const char* datum = file.GetMetadataItem("VERTICAL_DATUM")) metadata.vertical_datum = datum;
  return metadata;
}

Metadata describe(const Path& path) {
  const Scope scope;
  const DatasetHandle file = open_dataset(path);
  return file ? metadata_of(*file) : Metadata();
}

Stored stored_bands(const std::vector<DatasetHandle>& files, Palette palette) {
  GDALRasterBand& first = *files[0]->GetRasterBand(1);
  Stored stored{.piecewise = true, .metadata = metadata_of(*files[0])};
  std::vector<Band>& bands = stored.metadata.bands = {};
  GDALDataType type = first.GetRasterDataType();
  for (const DatasetHandle& file : files) {
    for (GDALRasterBand* band : file->GetBands()) {
      type = GDALDataTypeUnion(type, band->GetRasterDataType());
      bands.push_back(band_of(*band));
      stored.alpha = bands.size() > 1 && band->GetColorInterpretation() == GCI_AlphaBand;
    }
  }
  const bool indices = palette == Palette::indices || (palette == Palette::automatic && stored.metadata.place);
  const GDALColorTable* const table = indices || bands.size() > 1 ? nullptr : first.GetColorTable();
  const bool masked = first.GetMaskFlags() == GMF_PER_DATASET || (table && !(first.GetMaskFlags() & GMF_ALL_VALID));
  if (table) {
    bands.assign(3, {});
    stored.metadata.legend.reset();
  }
  if (masked) bands.emplace_back();
  stored.spec = {dtype_of(type), {first.GetYSize(), first.GetXSize()}};
  stored.colour = bands.size() > 1;
  stored.alpha |= masked;
  if (stored.colour) stored.spec.shape.push_back(static_cast<int>(bands.size()));
  stored.read = [=](int first_row, const HostArray& rows) {
    const Scope reading;
    read_rows(files, masked, first_row, rows);
    if (table) look_up(*table, rows);
  };
  return stored;
}

std::optional<Stored> open(const Path& path, Palette palette) {
  const Scope scope;
  const DatasetHandle file = open_dataset(path);
  if (!file) return {};
  if (file->GetRasterCount() == 0)
    refuse("it has no bands of its own; name one of its subdatasets, which gdalinfo lists");
  return stored_bands({file}, palette);
}

}  // namespace opticl::io::gdal

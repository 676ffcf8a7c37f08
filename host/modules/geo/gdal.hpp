#pragma once

#include "io/modules.hpp"
#include "modules/geo/interface.hpp"

namespace opticl::io::gdal {

/// Keeps GDAL and PROJ off the network while it lives. Only PROJ's switch reaches other threads.
class Offline {
 public:
  Offline();
  Offline(const Offline&) = delete;
  Offline& operator=(const Offline&) = delete;
  ~Offline();

 private:
  ThreadOption no_remote_files_{"CPL_VSIL_CURL_ALLOWED_FILENAME", "none"};
  ThreadOption no_proxy_{"GDAL_HTTP_PROXY", "none://"};
  ThreadOption no_secure_proxy_{"GDAL_HTTPS_PROXY", "none://"};
};

/// Registers the drivers, and keeps GDAL's messages for our errors while it lives. It needs a NetworkPermit to connect.
class Scope {
 public:
  Scope();
  /// Throws if GDAL has failed since this began.
  static void check();

 private:
  Quiet quiet_;
  std::optional<Offline> offline_;
};

/// With x before y, whatever the authority says.
Handle reference_of(const std::string& crs);
std::string wkt_of(OGRSpatialReferenceH reference, const char* format = "WKT2_2018");
GDALDataType type_of(DType dtype);

/// Null if GDAL does not know it. Refuses what would need the network without a permit.
Handle open_dataset(const std::string& name, unsigned kinds = GDAL_OF_RASTER, const char* const* options = nullptr);
bool holds_raster(const Path& path);
std::vector<Path> files_of(const Path& path);

Metadata metadata_of(GDALDatasetH file);
/// The bands of datasets of one size, one after another.
Stored stored_bands(const std::vector<Handle>& files, Palette palette);
std::optional<Stored> open(const Path& path, Palette palette);
Stored open_netcdf(const Path& path, const std::string& variable, bool wants_series);
Metadata describe(const Path& path);
std::optional<Training> open_training(const Path& path, const std::string& layer);
Training training_of_geojson(const std::string& text);
void write_polygons(const Path& path, const std::string& format, const std::vector<Polygon>& polygons,
                    const Metadata& metadata);
TiffSink create_tiff(const Path& path, const ArraySpec& spec, const Metadata& metadata);
std::optional<std::array<std::string, 2>> compare_systems(const std::string& crs, const std::string& other,
                                                          const std::vector<Xy>& places, double tolerance);
Geodesy geodesy();
std::string plain_wkt(const std::string& crs);

}  // namespace opticl::io::gdal

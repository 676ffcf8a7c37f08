#pragma once

#include <gdal_priv.h>
#include <ogr_spatialref.h>

#include "io/modules.hpp"

namespace opticl::io::gdal {

/// Registers the drivers, and keeps GDAL's messages for our errors while it lives.
class Scope {
 public:
  Scope();
  /// Throws if GDAL has failed since this began.
  static void check();

 private:
  CPLErrorHandlerPusher quiet_{CPLQuietErrorHandler};
};

/// With x before y, whatever the authority says.
OGRSpatialReference reference_of(const std::string& crs);
std::string wkt_of(const OGRSpatialReference* reference);
GDALDataType type_of(DType dtype);

std::optional<Stored> open(const Path& path, Palette palette);
Header describe(const Path& path);
std::optional<Training> open_training(const Path& path);
void write_polygons(const Path& path, const std::string& format, const std::vector<Polygon>& polygons,
                    const Header& header);
TiffSink create_tiff(const Path& path, const ArraySpec& spec, const Header& header);
std::optional<Rpc> rpc_of(const Path& path);
Geodesy geodesy();
std::string plain_wkt(const std::string& crs);

}  // namespace opticl::io::gdal

#pragma once

#include <opticl/scene.hpp>

namespace opticl {

/// Where a raster lies. It makes a TIFF a GeoTIFF.
struct Georeference {
  /// GDAL's: the corner (c, r) of a pixel is at (t0 + c t1 + r t2, t3 + c t4 + r t5).
  std::array<double, 6> transform{0, 1, 0, 0, 0, 1};
  /// An EPSG code, a PROJ string or WKT; empty if unknown.
  std::string crs;

  /// The ground position of (x, y), where whole numbers are pixel centres.
  Xy ground(double x, double y) const {
    const auto& t = transform;
    return {t[0] + (x + 0.5) * t[1] + (y + 0.5) * t[2], t[3] + (x + 0.5) * t[4] + (y + 0.5) * t[5]};
  }
};

/// Refuses a raster of this shape whose corners lie half a pixel or more from the other's. One without a place fits
/// any.
void check_same_ground(const std::optional<Georeference>& raster, const std::optional<Georeference>& other,
                       const ArraySpec& spec);

/// Gives the names of two coordinate systems if the same coordinates lie further apart in them than `tolerance`.
using CrsComparison = std::optional<std::array<std::string, 2>> (*)(const std::string& crs, const std::string& other,
                                                                    const std::vector<Xy>& places, double tolerance);
/// opticl::io supplies PROJ's. Without one, only the coordinates are compared.
void compare_systems_by(CrsComparison comparison);

}  // namespace opticl

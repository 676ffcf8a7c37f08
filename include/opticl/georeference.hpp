#pragma once

#include <array>
#include <opticl/header.hpp>
#include <optional>

namespace opticl {

/// Where a raster lies. It travels in a header, and makes a TIFF a GeoTIFF.
struct Georeference {
  /// GDAL's: the corner (c, r) of a pixel is at (t0 + c t1 + r t2, t3 + c t4 + r t5).
  std::array<double, 6> transform{0, 1, 0, 0, 0, 1};
  /// An EPSG code, a PROJ string or WKT; empty if unknown.
  std::string crs;

  /// The ground position of (x, y), where whole numbers are pixel centres.
  std::array<double, 2> ground(double x, double y) const {
    const auto& t = transform;
    return {t[0] + (x + 0.5) * t[1] + (y + 0.5) * t[2], t[3] + (x + 0.5) * t[4] + (y + 0.5) * t[5]};
  }
  Header cards() const;
  static std::optional<Georeference> of(const Header& header);
};

}  // namespace opticl

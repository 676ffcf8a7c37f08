#pragma once

#include <array>
#include <opticl/array.hpp>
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

/// How a new grid lies on an old one: its pixel (x, y) has its corner at the old (origin + step x, origin + step y).
struct Regridding {
  std::array<double, 2> origin{0, 0}, step{1, 1};
  /// The FITS axis of x: 2 where channels come after it.
  int x_axis = 1;
};

/// Refuses a raster of this shape whose corners lie half a pixel or more from the other's. One without a place fits
/// any.
void check_same_ground(const Header& raster, const Header& other, const ArraySpec& spec);

/// The cards that say where pixels lie: a georeference, and FITS world coordinates.
Header place_of(const Header& header);
/// The header with those, and its sizes of a pixel, made true of the new grid.
Header regridded(Header header, const Regridding& grid);

}  // namespace opticl

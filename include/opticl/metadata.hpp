#pragma once

#include <opticl/georeference.hpp>
#include <opticl/header.hpp>

namespace opticl {

/// What the last axis of an array is.
enum class LastAxis { channels, columns };

/// As stated, or else if the last of three or more axes has up to four.
bool ends_in_channels(const ArraySpec& spec, std::optional<LastAxis> stated);

/// A channel of a picture, or a column of a table.
struct Band {
  std::string name;
  std::string unit;
  /// The stored value that stands for none.
  std::optional<double> nodata;
  /// The physical value is the stored one times `scale`, plus `offset`.
  double scale = 1;
  double offset = 0;

  bool is_scaled() const { return scale != 1 || offset != 0; }
};

/// What the values of a map of classes stand for.
struct Legend {
  int highest_class = 0;
  std::map<int, std::string> names;
};

/// In micrometres.
struct Voxel {
  /// Along x, y and z. The last is 0 for pictures that are no volume.
  Xyz size{};
  double first_depth = 0;
};

/// What is known of an array's values. A format's reader fills it in, and it travels with them to the outputs.
struct Metadata {
  std::optional<LastAxis> last_axis;
  /// One for each channel, or one for all, or none.
  std::vector<Band> bands;
  /// The last band of a raster is 0 where a pixel has no value.
  bool alpha = false;
  /// The user wants the bands' scales left unapplied.
  bool as_stored = false;
  /// The value that a picture shows as white.
  std::optional<double> white;
  std::optional<Legend> legend;

  std::optional<Georeference> place;
  std::optional<Rpc> rpc;
  /// What heights are measured from.
  std::string vertical_datum;
  /// A GeoTIFF of it gets overviews.
  bool overviews = false;
  std::optional<Voxel> voxel;
  /// A pixel's width over its height.
  double pixel_aspect = 1;
  /// Of each frame, in seconds since the first of its source.
  Numbers times;

  /// The user's own keywords, with FITS world coordinates. Algorithms read only those that the manual names.
  Header cards;

  /// From 0.
  Band band(std::size_t index) const;
  bool has_nodata() const;
  /// Whether the values still need their bands' scales.
  bool needs_scaling() const;
  void forget_nodata();
  /// Gives each band that has no nodata value this one.
  void declare_nodata(double value);
};

/// How a new grid lies on an old one: its pixel (x, y) has its corner at the old (origin + step x, origin + step y).
struct Regridding {
  Xy origin{0, 0};
  Xy step{1, 1};
  /// The FITS axis of x: 2 where channels come after it.
  int x_axis = 1;
};

/// Only what says where the pixels lie and when they were taken, for other values on the same grid.
Metadata place_of(const Metadata& metadata);
/// With all that says where the pixels lie made true of the new grid.
Metadata regridded(Metadata metadata, const Regridding& grid);
/// Of one slice of the first axis of an array with so many axes.
Metadata sliced(Metadata metadata, int rank, int index);

}  // namespace opticl

#pragma once

#include <map>
#include <opticl/metadata.hpp>

namespace opticl {

/// An (H, W, bands) array that need not fit in memory.
struct Raster {
  /// Of an array (H, W[, bands]), which it shares.
  static Raster of(const HostArray& array, const Metadata& metadata = {});

  ArraySpec spec;
  Metadata metadata;
  /// Fills an array of (rows, W, bands) from a row on, converting to that array's type.
  std::function<void(int first_row, const HostArray& rows)> read;
  /// What has cast doubt on the rows read so far. It may be empty.
  std::function<std::vector<std::string>()> warnings;
  /// Those that it is read from.
  std::vector<std::filesystem::path> files;
};

/// Class numbers on a raster's grid; nodata, or else 0, is no class.
struct Labels {
  Raster raster;
  std::map<int, std::string> names;
  std::vector<std::string> notes;
};

/// Supplies the labels for a raster of this shape and place. Polygons take their class from the field, if one is
/// named.
using Training = std::function<Labels(const ArraySpec& raster, const Metadata& metadata, const std::string& field)>;

/// A label raster, on whatever part of another's ground it covers.
Training training_of(const Raster& labels);

struct Polygon {
  /// A label raster's value, or a colour's number from 1.
  int label = 0;
  /// Of the pixels that it encloses.
  std::int64_t count = 0;
  /// Pixel centres (x, y), clockwise on the screen from the top, none collinear.
  std::vector<std::array<int, 2>> vertices;

  double area() const;
};

/// Reads int32 (classes, 2 + room, 2): the label and the number of vertices (or -1 for no class), the count's low and
/// high words, and the vertices. Sorted by label.
std::vector<Polygon> polygons_of(const HostArray& packed);

}  // namespace opticl

#pragma once

#include <opticl/georeference.hpp>

#include "algorithms/terrain/exposure.hpp"

namespace opticl::stereo {

/// The whole grid, and its tiles.
struct Terrain {
  Terrain(const Device& device, const Block& block, const DemOptions& options);

  int tiles_across() const { return (columns + side - 1) / side; }
  int tile_count() const { return tiles_across() * ((rows + side - 1) / side); }
  /// In rows and columns.
  std::array<int, 2> corner_of(int tile) const { return {tile / tiles_across() * side, tile % tiles_across() * side}; }
  std::array<int, 2> size_of(int tile) const {
    return {std::min(side, rows - corner_of(tile)[0]), std::min(side, columns - corner_of(tile)[1])};
  }

  Georeference place;
  int columns = 0, rows = 0;
  /// A tile's cells along a side, and the orthophoto's pixels along a cell.
  int side = 0, zoom = 1;
  ArraySpec ortho;
  /// On the map, of the photographs.
  double finest_pixel = 0;
  /// Heights further apart than this disagree.
  double tolerance = 0;
  /// Cells about as fine as pixels hold more noise than detail, and so each takes the median of its neighbours.
  bool oversampled = false;
  /// The cells along one of the ground filter's.
  int filter_side = 1;
  /// Only for an orthophoto.
  std::map<const View*, Balance> balances;
};

inline int pixels_per_match(const DemOptions& options) {
  return options.method == MatchMethod::grow ? options.step * options.downsample : 1;
}

/// Points are classed by the bare earth too.
inline bool needs_bare_earth(const DemOptions& options) { return options.terrain || options.points; }

}  // namespace opticl::stereo

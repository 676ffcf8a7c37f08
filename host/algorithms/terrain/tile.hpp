#pragma once

#include <opticl/georeference.hpp>

#include "algorithms/terrain/block.hpp"

namespace opticl::stereo {

/// The whole grid, and its tiles.
struct Terrain {
  Terrain(const Device& device, const Block& block, const DemOptions& options);

  int tiles_across() const { return (columns + side - 1) / side; }
  int tile_count() const { return tiles_across() * ((rows + side - 1) / side); }

  Georeference place;
  int columns = 0, rows = 0;
  /// A tile's cells along a side, and the orthophoto's pixels along a cell.
  int side = 0, zoom = 1;
  ArraySpec ortho;
  /// Heights further apart than this disagree.
  double tolerance = 0;
  /// Cells about as fine as pixels hold more noise than detail, and so each takes the median of its neighbours.
  bool oversampled = false;
};

/// What a tile's notes are, in order.
enum Note {
  cells_note,     ///< int32: the cells that a pair sees, and those of them with a height
  parallax_note,  ///< float64 rows of a pair's index and its Parallax
  colours_note,   ///< (points, 3) float32
  heights_note,   ///< float64: the lowest and the highest that were searched
  note_count
};

inline int pixels_per_match(const DemOptions& options) {
  return options.method == MatchMethod::grow ? options.step * options.downsample : 1;
}

/// Matches all pairs over one tile of ground, and fuses them. The pieces are in the order of Dem's outputs.
TileResult make_tile(const Block& block, const Terrain& terrain, const DemOptions& options, Workspace& workspace,
                     int index);

}  // namespace opticl::stereo

#pragma once

#include "algorithms/terrain/terrain.hpp"

namespace opticl::stereo {

/// What a tile's notes are, in order.
enum Note {
  cells_note,     ///< int32: the cells that a pair sees, and those of them with a height
  parallax_note,  ///< float64 rows of a pair's index and its Parallax
  colours_note,   ///< (points, 3) float32
  heights_note,   ///< float64: the lowest and the highest that were searched
  surface_note,   ///< float32: the heights on the ground filter's cells
  note_count
};

/// Matches pairs over one tile of ground, and fuses them. The pieces are in the order of Dem's outputs.
TileResult make_tile(const Block& block, const Terrain& terrain, const DemOptions& options, Workspace& workspace,
                     int index);

}  // namespace opticl::stereo

#pragma once

#include "algorithms/terrain/tile_frame.hpp"

namespace opticl::stereo {

/// The best pairs over a tile, until each place has `redundancy` of them or all that see it.
std::vector<const Pair*> pairs_for(const TileFrame& tile, int redundancy);

/// What a small match shows of a pair's part of a tile.
struct Scouted {
  Box part;
  /// Those worth a close search, and all that are possible.
  Interval heights, possible;
  /// In the Ground's frame.
  std::vector<Vector3d> points;
};

/// Empty if the pair does not see the tile.
std::optional<Scouted> scout(const TileFrame& tile, const Pair& pair);

/// As Epipolar::over, and coarser than `reduction` where that would take too much memory or too many disparities.
std::optional<Epipolar> bounded(const TileFrame& tile, const Epipolar& epipolar, const Box& part, Interval heights,
                                double reduction);

/// With the seeds that `grow` starts from.
MatchJob seeds_for(const Epipolar& epipolar, const DemOptions& options);

}  // namespace opticl::stereo

#pragma once

#include "algorithms/terrain/tile_frame.hpp"

namespace opticl::stereo {

/// The heights of rough surfaces, such as woods, on which single matches cannot be trusted. Those of many pairs vote.
class Canopy {
 public:
  /// Closes holes in `measured`.
  Canopy(const TileFrame& tile, const Pair& like, Interval heights, const DeviceArray& measured);

  /// How a pair is matched for its votes, and so many times smaller than its photographs.
  static MatcherOptions matching() { return {.speckle = 30}; }
  static constexpr std::array reductions{2, 4, 8};

  void vote(const Pair& pair, const Epipolar& epipolar, const Matches& matches, const Sampled& points) const;
  /// Gives the heights with the holes closed on which the votes agree. `confidence` may be empty.
  DeviceArray elect(const DeviceArray& confidence) const;
  /// The height of a box.
  double precision() const { return boxes_.step; }

 private:
  const TileFrame& tile_;
  Interval heights_;
  Boxes boxes_;
  Program program_;
  DeviceArray measured_, votes_;
};

}  // namespace opticl::stereo

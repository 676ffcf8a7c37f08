#pragma once

#include "algorithms/terrain/tile_frame.hpp"

namespace opticl::stereo {

/// The heights that a tile's pairs agree on.
class Fusion {
 public:
  explicit Fusion(const TileFrame& tile);

  /// Takes the points within `allowed`. Gives how far they were lowered to the level of the earlier pairs.
  double add(const Pair& pair, const Epipolar& epipolar, const Matches& matches, const Sampled& points,
             Interval allowed);
  /// Without those that other views or their neighbours contradict. `confidence` may be empty.
  void finish(Projections& projections, const DeviceArray& heights, const DeviceArray& confidence) const;
  /// Those of all pairs so far.
  const std::vector<const View*>& views() const { return views_; }

 private:
  int bit_of(const View& view) const;
  double step_above_fused(const Layer& layer) const;
  void contest(const View& view, Projections& projections) const;

  const TileFrame& tile_;
  Program program_;
  DeviceArray sums_, fused_;
  std::vector<const View*> views_;
};

Picking picking_of(const Epipolar& epipolar, int stride, double least_confidence, Interval heights);
inline Extent extent_of(const Picking& picking) {
  return {picking.width / picking.stride + 1, picking.height / picking.stride + 1};
}

}  // namespace opticl::stereo

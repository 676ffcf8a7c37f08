#pragma once

#include "algorithms/terrain/rectified.hpp"

namespace opticl::stereo {

/// How bright one place is in two photographs.
struct Tone {
  std::array<Xy, 2> pixels;
  std::array<Vector3d, 2> colours;
};

struct Pair {
  /// Coarse, with the parallax that showed at that scale.
  Epipolar epipolar;
  /// On the map: places that match sharply in both directions, as a repeating pattern's false matches do not.
  std::vector<Vector3d> ties;
  /// Of the ground that a coarse match showed about those.
  Interval heights;
  double typical_height = 0;
  /// From there up to the left camera.
  double flying_height = 0;
  /// On the map, all that both may see.
  Box ground;
  /// There: the length that one pixel spans, and the height that one pixel of disparity stands for.
  double ground_pixel = 0, height_pixel = 0;
  /// The pixels that the photographs share, and how much of that matched coarsely.
  double shared_pixels = 0, matched_share = 0;
  /// Only for an orthophoto.
  std::vector<Tone> tones;

  const View& view(int side) const { return epipolar.view(side); }
  std::string name() const { return view(0).name() + "-" + view(1).name(); }
  /// With what may have escaped the coarse match: a ditch, a tree or a tower. `height_unit` is in m.
  Interval possible_heights(Interval seen, double height_unit) const;
};

/// The pixels along the base of the match that examines a pair.
constexpr int coarse_pixels = 256;

/// Empty if a coarse match shows nothing in common between those heights.
std::optional<Pair> examine_pair(Workspace& workspace, const View& left, const View& right, const Ground& ground,
                                 std::optional<Interval> heights, const DemOptions& options);

/// From the lowest to the highest.
Interval heights_of(const std::vector<Vector3d>& points);
inline Interval common(Interval a, Interval b) { return {std::max(a.low, b.low), std::min(a.high, b.high)}; }
inline Interval spanning(Interval a, Interval b) { return {std::min(a.low, b.low), std::max(a.high, b.high)}; }

}  // namespace opticl::stereo

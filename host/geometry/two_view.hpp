#pragma once

#include "geometry/bundle.hpp"

namespace opticl::sfm {

/// One way to explain a homography: a point X of the first camera's is at rotation X + translation in the second's, and
/// the ground is where normal . X is 1.
struct PlanarMotion {
  Matrix3d rotation;
  Vector3d translation, normal;
};

/// Two photographs that show the same ground.
struct Overlap {
  int first = 0, second = 0;
  /// Of their features.
  std::vector<std::array<int, 2>> matches;
  /// One or two; a plane cannot tell them apart.
  std::vector<PlanarMotion> motions;
};

/// Keeps the matches that lie roughly on one plane and closely on their epipolar lines, and finds the motions. The
/// places are the matches' tangents, with y down, and `side` is the picture's longer one in that unit.
/// It leaves no motion if too few agree.
void verify_overlap(Overlap& overlap, const std::vector<std::array<Vector2d, 2>>& places, double side);

}  // namespace opticl::sfm

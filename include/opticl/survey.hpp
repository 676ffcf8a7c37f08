#pragma once

#include <array>
#include <map>
#include <opticl/array.hpp>
#include <optional>

/// Oriented frame photographs, and what is known of the ground that they show.
namespace opticl {

using Xy = std::array<double, 2>;
using Xyz = std::array<double, 3>;

struct Camera {
  Xyz position{};
  /// Omega, phi and kappa in radians. Rx Ry Rz takes the camera's directions to the ground's.
  Xyz angles{};
  /// In mm, as are the next three; 0 if unknown.
  double focal_length = 0;
  Xy principal_point{};
  /// x = a0 + a1 column + a2 row, and y = a3 + a4 column + a5 row.
  std::array<double, 6> affine{};
  /// k0 r + k1 r^3 + k2 r^5 + k3 r^7 is added to a measured radius.
  std::array<double, 4> radial{};

  /// By rows.
  std::array<double, 9> rotation() const;
  /// The direction on the ground of a pixel's ray.
  Xyz ray(Xy pixel) const;
  Xy project(const Xyz& point) const;
};

struct Photograph {
  int key = 0;
  std::string name;
  std::string file;
  /// (H, W) as the project states it, if it does.
  Shape size;
  Camera camera;
  /// Why it cannot be used, if so.
  std::string problem;
  /// Supplies (H, W[, C]).
  std::function<HostArray()> picture;
};

struct GroundPoint {
  std::string name;
  /// A control or check point, not a tie point.
  bool surveyed = false;
  std::optional<Xyz> position;
  /// By the photographs' keys.
  std::map<int, Xy> pixels;
};

struct Survey {
  std::vector<Photograph> photographs;
  std::vector<GroundPoint> points;
  std::string crs;
};

}  // namespace opticl

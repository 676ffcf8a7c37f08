#pragma once

#include <Eigen/Core>
#include <opticl/scene.hpp>

/// Photographs, lenses and points as a bundle adjustment sees them. The frame is the map's, taken as flat and moved
/// to the block, with z up. A camera's own axes are x right, y down and z ahead.
namespace opticl::sfm {

using Eigen::Matrix3d, Eigen::Vector2d, Eigen::Vector3d;

/// A position that was measured, with its standard deviations.
struct Measured {
  Vector3d position;
  Vector3d sigma;
};

struct Station {
  bool is_oriented = false;
  /// From the camera's axes to the ground's.
  Matrix3d rotation = Matrix3d::Identity();
  Vector3d position = Vector3d::Zero();
  int lens = 0;
  std::optional<Measured> gps;
  /// The vertical in the camera's axes, as far as it holds on average over the block.
  Vector3d up{0, 0, -1};
  /// From -0.5 at the first photograph to 0.5 at the last.
  double time = 0;
};

/// The focal length, the principal point, k1, k2, k3, p1 and p2.
constexpr int lens_terms = 8;
using LensTerms = std::array<double, lens_terms>;

LensTerms terms_of(const Lens& lens);

struct Calibration {
  std::string camera;
  /// (H, W).
  Shape size;
  Lens lens, nominal;
  LensTerms prior_sigmas{}, sigmas{};
};

struct Observation {
  int station = 0;
  Vector2d pixel;
  double sigma = 1;
};

struct Track {
  std::vector<Observation> observations;
  Vector3d position = Vector3d::Zero();
  std::optional<Measured> surveyed;
};

struct Bundle {
  std::vector<Station> stations;
  std::vector<Calibration> calibrations;
  std::vector<Track> tracks;
  /// The GPS reads a position plus the shift, and in height also plus the drift times the station's time.
  Vector3d gps_shift = Vector3d::Zero();
  double gps_drift = 0;

  /// In the ground's axes, of unit length.
  Vector3d ray(const Observation& observation) const;
  /// In pixels; infinite for a point behind the camera.
  double error(const Observation& observation, const Vector3d& point) const;
  /// Where the rays come closest; NaN if they are too nearly parallel.
  Vector3d intersection(const std::vector<Observation>& observations) const;
  /// The GPS reading less what the adjustment expects of it.
  Vector3d gps_residual(const Station& station) const;
  /// Moves the stations and the points.
  void transform(double scale, const Matrix3d& rotation, const Vector3d& shift);
};

struct Adjustment {
  /// In standard deviations: an observation that is further off than this loses its weight.
  double loss_scale = 2;
  int iterations = 20;
  bool frees_lenses = true;
  bool frees_gps_shift = false;
  bool frees_gps_drift = false;
};

/// Standard deviations of the ground's mean height, and of its height at the rim against the middle.
struct Uncertainty {
  double level = 0, dome = 0;
};

/// Ceres is slow to load, so these are in a module.
struct AdjustModule {
  void (*adjust)(Bundle& bundle, const Adjustment& how);
  /// Also fills in the calibrations' sigmas.
  Uncertainty (*uncertainty)(Bundle& bundle, const Adjustment& how);
};

const AdjustModule& adjuster();

}  // namespace opticl::sfm

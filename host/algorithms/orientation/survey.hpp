#pragma once

#include <opticl/orientation.hpp>

#include "geometry/bundle.hpp"

namespace opticl::sfm {

struct ControlPoint {
  std::string name;
  Vector3d surveyed;
  std::vector<Observation> marks;
  bool is_check = false;
  /// Why it was left out, if it was.
  std::string fault;
  /// Where its marks meet less where it was surveyed; NaN if they do not meet.
  Vector3d residual = Vector3d::Constant(NAN);
};

/// A bundle with all that ties it to its photographs and to the map, and what was found on the way.
struct Survey {
  /// The stations are the photographs, in their order.
  explicit Survey(const OrientOptions& options);

  /// The oriented photographs, their lenses, the tie points and the sound control points.
  Scene scene(const Scene& photographs) const;
  /// Of the control points or of the check points, in m: east, north and up. NaN of none.
  Vector3d rms(bool of_checks) const;
  /// Each observation's error in pixels, by station.
  std::vector<Numbers> errors() const;
  /// The median distance from a camera to its points, and the ground's size of a pixel there.
  double flying_height() const;
  double ground_sample_distance() const;

  Bundle bundle;
  std::vector<std::string> names;
  std::vector<ControlPoint> control;
  std::string crs;
  /// The bundle's frame starts here on the map, and has the map's unit, of so many metres.
  Vector3d origin = Vector3d::Zero();
  double unit = 1;
  bool has_poses = false;
  bool has_gps_heights = true;
  /// For stations whose GPS states no accuracy, that is found from the residuals.
  std::vector<bool> states_accuracy;

  bool is_placed = false;
  Adjustment adjustment;
  Uncertainty uncertainty;
  std::vector<std::string> warnings;
  /// In seconds.
  std::vector<std::pair<std::string, double>> times;
};

/// Up to a few, and then their number.
std::string some_of(std::vector<std::string> names);

}  // namespace opticl::sfm

#include "geometry/bundle.hpp"

#include <Eigen/Dense>

#include "platform/libraries.hpp"

namespace opticl::sfm {

LensTerms terms_of(const Lens& lens) {
  const auto& k = lens.distortion;
  return {lens.focal_length[0], lens.principal_point[0], lens.principal_point[1], k[0], k[1], k[4], k[2], k[3]};
}

Vector3d Bundle::ray(const Observation& observation) const {
  const Station& station = stations[observation.station];
  const auto [x, y] = calibrations[station.lens].lens.tangents_of({observation.pixel.x(), observation.pixel.y()});
  return station.rotation * Vector3d(x, -y, 1).normalized();
}

double Bundle::error(const Observation& observation, const Vector3d& point) const {
  const Station& station = stations[observation.station];
  const Vector3d own = station.rotation.transpose() * (point - station.position);
  if (!(own.z() > 0)) return INFINITY;
  const Xy pixel = calibrations[station.lens].lens.pixel_of({own.x() / own.z(), -own.y() / own.z()});
  return (Vector2d(pixel.data()) - observation.pixel).norm();
}

Vector3d Bundle::intersection(const std::vector<Observation>& observations) const {
  constexpr double least_angle = 0.02;
  Matrix3d normal = Matrix3d::Zero();
  Vector3d right = Vector3d::Zero();
  for (const Observation& observation : observations) {
    const Vector3d along = ray(observation);
    const Matrix3d across = Matrix3d::Identity() - along * along.transpose();
    normal += across;
    right += across * stations[observation.station].position;
  }
  // For two rays the determinant is twice the squared sine of their angle.
  const double least = 2 * least_angle * least_angle * std::pow(0.5 * static_cast<double>(observations.size()), 3);
  return normal.determinant() > least ? Vector3d(normal.inverse() * right) : Vector3d::Constant(NAN);
}

Vector3d Bundle::gps_residual(const Station& station) const {
  return station.gps.value().position - station.position - gps_shift - Vector3d(0, 0, gps_drift * station.time);
}

void Bundle::transform(double scale, const Matrix3d& rotation, const Vector3d& shift) {
  for (Station& station : stations) {
    station.position = scale * rotation * station.position + shift;
    station.rotation = rotation * station.rotation;
  }
  for (Track& track : tracks) track.position = scale * rotation * track.position + shift;
}

const AdjustModule& adjuster() {
  static const auto* module = static_cast<const AdjustModule*>(platform::load_module("adjust"));
  return *module;
}

}  // namespace opticl::sfm

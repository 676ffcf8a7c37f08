#include <Eigen/Geometry>
#include <opticl/survey.hpp>

namespace opticl {
namespace {

using Rotation = Eigen::Matrix<double, 3, 3, Eigen::RowMajor>;

/// The corrected radius over the measured one.
double stretch(const std::array<double, 4>& k, const Eigen::Vector2d& measured) {
  const double r2 = measured.squaredNorm();
  return 1 + k[0] + r2 * (k[1] + r2 * (k[2] + r2 * k[3]));
}

}  // namespace

std::array<double, 9> Camera::rotation() const {
  using Eigen::AngleAxisd, Eigen::Vector3d;
  std::array<double, 9> rows{};
  Eigen::Map<Rotation>(rows.data()) =
      (AngleAxisd(angles[0], Vector3d::UnitX()) * AngleAxisd(angles[1], Vector3d::UnitY()) *
       AngleAxisd(angles[2], Vector3d::UnitZ()))
          .toRotationMatrix();
  return rows;
}

Xyz Camera::ray(Xy pixel) const {
  const auto& a = affine;
  const Eigen::Vector2d measured(a[0] + a[1] * pixel[0] + a[2] * pixel[1] - principal_point[0],
                                 a[3] + a[4] * pixel[0] + a[5] * pixel[1] - principal_point[1]);
  const Eigen::Vector2d ideal = measured * stretch(radial, measured);
  const Eigen::Vector3d direction = Rotation(rotation().data()) * Eigen::Vector3d(ideal.x(), ideal.y(), -focal_length);
  return {direction.x(), direction.y(), direction.z()};
}

Xy Camera::project(const Xyz& point) const {
  const Eigen::Vector3d q =
      Rotation(rotation().data()).transpose() * (Eigen::Vector3d(point.data()) - Eigen::Vector3d(position.data()));
  const Eigen::Vector2d ideal = -focal_length / q.z() * q.head<2>();
  Eigen::Vector2d measured = ideal;
  for (int i = 0; i < 20; ++i) measured = ideal / stretch(radial, measured);
  const auto& a = affine;
  const double x = measured.x() + principal_point[0] - a[0], y = measured.y() + principal_point[1] - a[3],
               area = a[1] * a[5] - a[2] * a[4];
  return {(a[5] * x - a[2] * y) / area, (a[1] * y - a[4] * x) / area};
}

}  // namespace opticl

#include <Eigen/Geometry>
#include <numeric>
#include <opticl/scene.hpp>

namespace opticl {
namespace {

using Eigen::Vector2d, Eigen::Vector3d;
using Rotation = Eigen::Matrix<double, 3, 3, Eigen::RowMajor>;

/// The corrected radius over the measured one.
double stretch(const std::array<double, 4>& k, const Vector2d& measured) {
  const double r2 = measured.squaredNorm();
  return 1 + k[0] + r2 * (k[1] + r2 * (k[2] + r2 * k[3]));
}

/// By Newton's method, where `step` is a small change of the argument.
template <class Function>
Xy solved(const Function& function, Xy wanted, Xy guess, double step) {
  for (int pass = 0; pass < 30; ++pass) {
    const auto at = [&](double dx, double dy) { return Vector2d(function({guess[0] + dx, guess[1] + dy}).data()); };
    const Vector2d here = at(0, 0), error = Vector2d(wanted.data()) - here;
    if (error.norm() < 1e-6) break;
    Eigen::Matrix2d slopes;
    slopes << at(step, 0) - here, at(0, step) - here;
    Eigen::Map<Vector2d>(guess.data()) += step * (slopes.inverse() * error);
  }
  return guess;
}

/// 1 + terms[0] x + terms[1] x^2 + ...
double series(std::initializer_list<double> terms, double x) {
  return 1 + std::accumulate(std::rbegin(terms), std::rend(terms), 0.0,
                             [&](double sum, double term) { return (sum + term) * x; });
}

Vector2d decentring(const Vector2d& place, double p1, double p2) {
  const double x = place.x(), y = place.y(), r2 = place.squaredNorm();
  return {2 * p1 * x * y + p2 * (r2 + 2 * x * x), p1 * (r2 + 2 * y * y) + 2 * p2 * x * y};
}

/// From the tangents of a ray, with y down, to where a focal length of 1 puts it.
Vector2d distorted(const Vector2d& ideal, LensModel model, const std::array<double, 12>& k) {
  const double r2 = ideal.squaredNorm();
  const double r = std::sqrt(r2);
  if (r == 0) return ideal;
  if (model == LensModel::ordinary)
    return ideal * series({k[0], k[1], k[4]}, r2) / series({k[5], k[6], k[7]}, r2) + decentring(ideal, k[2], k[3]);
  const Vector2d angles = ideal * std::atan(r) / r;
  const double a2 = angles.squaredNorm();
  switch (model) {
    case LensModel::fisheye: return angles * series({k[0], k[1], k[2], k[3]}, a2);
    case LensModel::field_of_view: return ideal * (k[0] == 0 ? 1 : std::atan(2 * r * std::tan(k[0] / 2)) / (r * k[0]));
    case LensModel::division: return ideal * 2 / (1 + std::sqrt(1 - 4 * k[0] * r2));
    case LensModel::unified: return ideal / (k[0] * std::sqrt(k[1] * r2 + 1) + 1 - k[0]);
    case LensModel::thin_prism_fisheye:
      return angles * series({k[0], k[1], k[4], k[5]}, a2) + decentring(angles, k[2], k[3]) + a2 * Vector2d(k[6], k[7]);
    default: {
      const Vector2d place = angles * series({k[0], k[1], k[2], k[3], k[4], k[5]}, a2);
      const double p2 = place.squaredNorm();
      return place + decentring(place, k[7], k[6]) + p2 * Vector2d(k[8] + k[9] * p2, k[10] + k[11] * p2);
    }
  }
}

}  // namespace

std::array<double, 9> Camera::rotation() const {
  using Eigen::AngleAxisd;
  std::array<double, 9> rows{};
  Eigen::Map<Rotation>(rows.data()) =
      (AngleAxisd(angles[0], Vector3d::UnitX()) * AngleAxisd(angles[1], Vector3d::UnitY()) *
       AngleAxisd(angles[2], Vector3d::UnitZ()))
          .toRotationMatrix();
  return rows;
}

void Camera::turn_to(const std::array<double, 9>& rows) {
  angles = {std::atan2(-rows[5], rows[8]), std::atan2(rows[2], std::hypot(rows[0], rows[1])),
            std::atan2(-rows[1], rows[0])};
}

Xy Camera::tangents_of(Xy pixel) const {
  const auto& a = affine;
  const Vector2d measured(a[0] + a[1] * pixel[0] + a[2] * pixel[1] - principal_point[0],
                          a[3] + a[4] * pixel[0] + a[5] * pixel[1] - principal_point[1]);
  const Vector2d ideal = measured * stretch(radial, measured) / focal_length;
  return {ideal.x(), ideal.y()};
}

Xy Camera::pixel_of(Xy tangents) const {
  const Vector2d ideal = focal_length * Vector2d(tangents.data());
  Vector2d measured = ideal;
  for (int i = 0; i < 20 && radial != decltype(radial){}; ++i) measured = ideal / stretch(radial, measured);
  const auto& a = affine;
  const double x = measured.x() + principal_point[0] - a[0], y = measured.y() + principal_point[1] - a[3],
               area = a[1] * a[5] - a[2] * a[4];
  return {(a[5] * x - a[2] * y) / area, (a[1] * y - a[4] * x) / area};
}

Xyz Camera::ray(Xy pixel) const {
  const auto [x, y] = tangents_of(pixel);
  const Vector3d direction = focal_length * Rotation(rotation().data()) * Vector3d(x, y, -1);
  return {direction.x(), direction.y(), direction.z()};
}

Xy Camera::project(const Xyz& point) const {
  const Vector3d q = Rotation(rotation().data()).transpose() * (Vector3d(point.data()) - Vector3d(position.data()));
  return pixel_of({-q.x() / q.z(), -q.y() / q.z()});
}

Xy Lens::pixel_of(Xy tangents) const {
  const Vector2d place = distorted({tangents[0], -tangents[1]}, model, distortion);
  return {principal_point[0] + focal_length[0] * place.x(), principal_point[1] + focal_length[1] * place.y()};
}

Xy Lens::tangents_of(Xy pixel) const {
  return solved([&](Xy tangents) { return pixel_of(tangents); }, pixel,
                {(pixel[0] - principal_point[0]) / focal_length[0], (principal_point[1] - pixel[1]) / focal_length[1]},
                1e-7);
}

Lens Lens::resized(Xy factors) const {
  Lens lens = *this;
  for (const int i : {0, 1})
    lens.focal_length[i] *= factors[i], lens.principal_point[i] = (principal_point[i] + 0.5) * factors[i] - 0.5;
  return lens;
}

Xy Rpc::pixel_of(const Xyz& geographic) const {
  const double l = std::remainder(geographic[0] - offsets[2], 360) / scales[2],
               p = (geographic[1] - offsets[3]) / scales[3], h = (geographic[2] - offsets[4]) / scales[4];
  const std::array<double, 20> powers{1,         l,         p,         h,         l * p,     l * h,     p * h,
                                      l * l,     p * p,     h * h,     p * l * h, l * l * l, l * p * p, l * h * h,
                                      l * l * p, p * p * p, p * h * h, l * l * h, p * p * h, h * h * h};
  const auto sum = [&](int which) {
    return std::inner_product(powers.begin(), powers.end(), terms[which].begin(), 0.0);
  };
  return {offsets[0] + scales[0] * sum(0) / sum(1), offsets[1] + scales[1] * sum(2) / sum(3)};
}

Xy Rpc::ground_at(Xy pixel, double height) const {
  return solved(
      [&](Xy place) {
        return pixel_of({place[0], place[1], height});
      },
      pixel, {offsets[2], offsets[3]}, 1e-5 * scales[3]);
}

}  // namespace opticl

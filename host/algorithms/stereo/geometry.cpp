#include "algorithms/stereo/geometry.hpp"

#include <Eigen/Geometry>

namespace opticl::stereo {
namespace {

using Eigen::Vector3d;
using Rotation = Eigen::Matrix<double, 3, 3, Eigen::RowMajor>;

template <std::size_t count>
std::array<float, count> floats(const std::array<double, count>& values) {
  std::array<float, count> narrow{};
  std::copy(values.begin(), values.end(), narrow.begin());
  return narrow;
}

std::array<float, 3> local(const Xyz& point, Xy origin) {
  return floats<3>({point[0] - origin[0], point[1] - origin[1], point[2]});
}

/// (u, v) at a focal length of 1, and the depth of the direction's tip.
Vector3d turned(const std::array<double, 9>& rotation, const Vector3d& direction) {
  const Vector3d q = Rotation(rotation.data()).transpose() * direction;
  return {-q.x() / q.z(), q.y() / q.z(), -q.z()};
}

double focal_pixels(const Camera& camera) {
  const auto& a = camera.affine;
  return camera.focal_length / std::sqrt(std::abs(a[1] * a[5] - a[2] * a[4]));
}

}  // namespace

DeviceCamera::DeviceCamera(const Camera& camera, int columns, int rows, Xy origin)
    : position(local(camera.position, origin)),
      rotation(floats(camera.rotation())),
      focal_length(camera.focal_length),
      principal_point(floats(camera.principal_point)),
      to_pixel{},
      radial(floats(camera.radial)),
      width(columns),
      height(rows) {
  const auto& a = camera.affine;
  const Rotation inverse = Rotation{{1, 0, 0}, {a[0], a[1], a[2]}, {a[3], a[4], a[5]}}.inverse();
  std::copy_n(inverse.data() + 3, 6, to_pixel.begin());
}

Overlap::Overlap(const View& first, const View& second, double height) {
  constexpr int side = 49;
  const Vector3d from(first.camera.position.data());
  if (height >= std::min(from.z(), second.camera.position[2])) return;
  for (int row = 0; row < side; ++row) {
    for (int column = 0; column < side; ++column) {
      const Vector3d ray(
          first.camera.ray({column * (first.width() - 1.0) / (side - 1), row * (first.height() - 1.0) / (side - 1)})
              .data());
      const Vector3d point = from + ray * (height - from.z()) / ray.z();
      const auto [x, y] = second.camera.project({point.x(), point.y(), height});
      // One sample beyond the edge, so that the box holds all that lies between samples.
      const double outside = std::max(std::abs(x / second.width() - 0.5), std::abs(y / second.height() - 0.5)) - 0.5;
      if (!(ray.z() < -0.1 * ray.norm() && outside < 1.0 / side)) continue;
      ground.add({point.x(), point.y()});
      share += outside < 0 ? 1.0 / (side * side) : 0;
    }
  }
}

std::optional<Epipolar> Epipolar::whole(const View& left, const View& right, int most_pixels) {
  Epipolar pair;
  pair.position_ = left.camera.position;
  const Vector3d base = Vector3d(right.camera.position.data()) - Vector3d(left.camera.position.data()),
                 x = base.normalized();
  const Vector3d back =
                     Rotation(left.camera.rotation().data()).col(2) + Rotation(right.camera.rotation().data()).col(2),
                 y = back.cross(x).normalized();
  Eigen::Map<Rotation>(pair.rotation_.data()) << x, y, x.cross(y);
  pair.base_ = base.norm();
  for (const auto& [view, box] : {std::pair(&left, &pair.left_), std::pair(&right, &pair.right_)}) {
    for (const double column : {0.0, 0.5, 1.0}) {
      for (const double row : {0.0, 0.5, 1.0}) {
        const Vector3d place =
            turned(pair.rotation_,
                   Vector3d(view->camera.ray({column * (view->width() - 1), row * (view->height() - 1)}).data()));
        if (!(place.z() > 0 && place.head<2>().norm() < 10)) return {};
        box->add({place.x(), place.y()});
      }
    }
  }
  const Box &l = pair.left_, &r = pair.right_;
  const double along = std::max(l.right - l.left, r.right - r.left), top = std::max(l.low, r.low),
               across = std::min(l.high, r.high) - top;
  if (across <= 0 || l.right <= r.left) return {};
  pair.own_focal_length_ = (focal_pixels(left.camera) + focal_pixels(right.camera)) / 2;
  const double f = pair.focal_length_ =
      std::min({pair.own_focal_length_, most_pixels / along, 2 * most_pixels / across});
  pair.left_u_ = f * l.left, pair.right_u_ = f * r.left, pair.top_ = f * top;
  pair.width_ = static_cast<int>(f * along) + 1, pair.height_ = static_cast<int>(f * across) + 1;
  pair.range_ = {std::max(f * (l.left - r.right), 1.0), std::max(f * (l.right - r.left), 2.0)};
  return pair;
}

Epipolar Epipolar::narrowed(Interval range) const {
  Epipolar pair = *this;
  const double f = pair.focal_length_ = own_focal_length_, low = std::max(std::floor(range.low * reduction()), 1.0),
               high = std::ceil(range.high * reduction());
  pair.range_ = {low, high};
  pair.left_u_ = std::floor(std::max(f * left_.left, f * right_.left + low));
  pair.right_u_ = pair.left_u_ - high;
  pair.top_ = top_ * reduction();
  pair.width_ =
      static_cast<int>(std::max(std::min(f * left_.right, f * right_.right + high) - pair.left_u_, 1.0) + high - low) +
      1;
  pair.height_ = static_cast<int>(f * std::min(left_.high, right_.high) - pair.top_) + 1;
  return pair;
}

Xy Epipolar::pixel_towards(const Xyz& direction, bool right) const {
  const Vector3d place = focal_length_ * turned(rotation_, Vector3d(direction.data()));
  return {place.x() - (right ? right_u_ : left_u_), place.y() - top_};
}

Xyz Epipolar::ground(Xy left_pixel, double disparity) const {
  const Vector3d ray =
      Rotation(rotation_.data()) * Vector3d(left_u_ + left_pixel[0], -(top_ + left_pixel[1]), -focal_length_);
  const Vector3d point = Vector3d(position_.data()) + base_ / (disparity + shift()) * ray;
  return {point.x(), point.y(), point.z()};
}

double Epipolar::d_of(const Xyz& point) const {
  return focal_length_ * base_ / turned(rotation_, Vector3d(point.data()) - Vector3d(position_.data())).z();
}

Epipolar::OnDevice Epipolar::on_device(Xy origin) const {
  const auto [f, base, left_u, right_u, top] = floats<5>({focal_length_, base_, left_u_, right_u_, top_});
  return {local(position_, origin), floats(rotation_), f, base, left_u, right_u, top, width_, height_};
}

}  // namespace opticl::stereo

#include "geometry/epipolar.hpp"

#include <Eigen/Geometry>

namespace opticl::stereo {
namespace {

/// Ground that is seen more than 70 degrees from above is too far and too flat to use.
constexpr double least_steepness = 0.34;
/// Towards an epipole, a rectified picture grows without bound. This is the tangent of 75 degrees from its axis.
constexpr double widest_tangent = 3.7;

}  // namespace

Overlap::Overlap(const View& first, const View& second, const Ground& frame, double height) {
  constexpr int side = 33;
  const Vector3d from = first.camera->viewpoint(first.camera->point_at(first.pixel_at(0.5, 0.5), height));
  for (int i = 0; i < side * side; ++i) {
    const auto [row, column] = std::div(i, side);
    const Vector3d point = first.camera->point_at(first.pixel_at(column / (side - 1.0), row / (side - 1.0)), height);
    const auto [x, y] = second.camera->pixel_of(point);
    // One sample beyond the edge, so that the box holds all that lies between samples.
    const double outside = std::max(std::abs(x / second.width() - 0.5), std::abs(y / second.height() - 0.5)) - 0.5;
    if (!((from - point).normalized().z() > least_steepness && outside < 1.0 / side)) continue;
    const Vector3d map = frame.map(point);
    ground.add({map.x(), map.y()});
    share += outside < 0 ? 1.0 / (side * side) : 0;
  }
}

Vector3d Epipolar::turned(const Vector3d& direction) const {
  const Vector3d q = rotation_.transpose() * direction;
  return {-q.x() / q.z(), q.y() / q.z(), -q.z()};
}

bool Epipolar::orient(const Vector3d& near, double height) {
  ground_height_ = height, own_focal_length_ = 0;
  Vector3d back = Vector3d::Zero();
  for (const int side : {0, 1}) {
    const CameraModel& camera = *views_[side]->camera;
    viewpoints_[side] = camera.viewpoint(near);
    const auto [x, y] = is_central() ? views_[side]->pixel_at(0.5, 0.5) : camera.pixel_of(near);
    const auto towards = [&](Xy pixel) { return camera.direction_of(pixel, viewpoints_[side], height).normalized(); };
    const Vector3d axis = towards({x, y});
    back -= axis;
    own_focal_length_ += 0.5 / std::sqrt((towards({x + 1, y}) - axis).cross(towards({x, y + 1}) - axis).norm());
  }
  const Vector3d base = viewpoints_[1] - viewpoints_[0], x = base.normalized(), y = back.cross(x).normalized();
  rotation_ << x, y, x.cross(y);
  base_ = base.norm(), bounds_ = {};
  for (const int side : {0, 1}) {
    for (int i = 0; i < 9; ++i) {
      const auto [row, column] = std::div(i, 3);
      const Vector3d place = turned(views_[side]->camera->direction_of(views_[side]->pixel_at(column / 2.0, row / 2.0),
                                                                       viewpoints_[side], height));
      if (!(place.z() > 0 && std::abs(place.x()) < widest_tangent && std::abs(place.y()) < 10)) return false;
      bounds_[side].add({place.x(), place.y()});
    }
  }
  return base_ > 0;
}

std::optional<Epipolar> Epipolar::whole(const View& left, const View& right, const Ground& ground, int most_pixels,
                                        std::optional<Interval> heights) {
  Epipolar pair;
  pair.views_ = {&left, &right}, pair.ground_ = &ground;
  if (!heights) heights = left.camera->valid_heights();
  const double middle = heights ? (heights->low + heights->high) / 2 : 0;
  const Vector3d centre = left.camera->point_at(left.pixel_at(0.5, 0.5), middle);
  if (!pair.orient(centre, middle)) return {};
  const Box &l = pair.bounds_[0], &r = pair.bounds_[1];
  const double along = std::max(l.right - l.left, r.right - r.left), top = std::max(l.low, r.low),
               across = std::min(l.high, r.high) - top;
  if (across <= 0 || l.right <= r.left) return {};
  const double f = pair.focal_length_ =
      std::min({pair.own_focal_length_, most_pixels / along, 2 * most_pixels / across});
  pair.firsts_ = {f * l.left, f * r.left}, pair.top_ = f * top;
  pair.width_ = static_cast<int>(f * along) + 1, pair.height_ = static_cast<int>(f * across) + 1;
  pair.range_ = {std::max(f * (l.left - r.right), 1.0), std::max(f * (l.right - r.left), 2.0)};
  if (pair.is_central()) return pair;
  const auto d_at = [&](double height) {
    return f * pair.base_ / pair.depth_of(left.camera->point_at(left.pixel_at(0.5, 0.5), height));
  };
  pair.range_ = {std::max(pair.range_.low, d_at(heights->low) - 2),
                 std::min(pair.range_.high, d_at(heights->high) + 2)};
  return pair.range_.low < pair.range_.high ? std::optional(pair) : std::nullopt;
}

std::optional<Epipolar> Epipolar::over(const Box& part, Interval heights, double reduction) const {
  // What a matcher needs around a pixel.
  constexpr double margin = 24;
  Epipolar pair = *this;
  const double middle = (heights.low + heights.high) / 2;
  const auto point_at = [&](Xy place, double height) { return ground_->cartesian({place[0], place[1], height}); };
  if (!is_central() && !pair.orient(point_at(part.at(0.5, 0.5), middle), middle)) return {};
  const double f = pair.focal_length_ = pair.own_focal_length_ / reduction;
  Box shown;
  Interval range{INFINITY, -INFINITY};
  constexpr int side = 9;
  for (int i = 0; i < 2 * side * side; ++i) {
    const auto [rest, column] = std::div(i, side);
    const auto [level, row] = std::div(rest, side);
    Vector3d place =
        pair.turned(point_at(part.at(column / (side - 1.0), row / (side - 1.0)), level ? heights.high : heights.low) -
                    pair.viewpoints_[0]);
    if (!(place.z() > 0)) continue;
    shown.add({place.x(), place.y()});
    // Ground outside the picture may lie at any depth, so the nearest place in it stands for that.
    const Box& bounds = pair.bounds_[0];
    const Vector3d ray = pair.rotation_ * Vector3d(std::clamp(place.x(), bounds.left, bounds.right),
                                                   -std::clamp(place.y(), bounds.low, bounds.high), -1);
    const double depth = pair.depth_of(ground_->meet(pair.viewpoints_[0], ray, level ? heights.high : heights.low));
    if (depth > 0) range = {std::min(range.low, f * pair.base_ / depth), std::max(range.high, f * pair.base_ / depth)};
  }
  if (!(range.low <= range.high)) return {};
  const Box& right = pair.bounds_[1];
  const double low = std::max(std::floor(range.low) - 1, 1.0), high = std::ceil(range.high) + 1;
  shown = shown.widened(margin / f)
              .within(pair.bounds_[0])
              .within({right.left + low / f, right.right + high / f, right.low, right.high});
  if (shown.empty() || f * std::min(shown.right - shown.left, shown.high - shown.low) < 16) return {};
  pair.range_ = {low, high};
  pair.firsts_[0] = std::floor(f * shown.left), pair.firsts_[1] = pair.firsts_[0] - high,
  pair.top_ = std::floor(f * shown.low);
  pair.width_ = static_cast<int>(f * shown.right - pair.firsts_[0] + high - low) + 1;
  pair.height_ = static_cast<int>(f * shown.high - pair.top_) + 1;
  return pair;
}

int Epipolar::levels() const {
  return std::clamp(static_cast<int>((range_.high - range_.low) / (0.28 * std::sqrt(range_.low))) + 2,
                    is_central() ? 2 : 4, 256);
}

Vector3d Epipolar::direction_of(int side, Xy pixel) const {
  return rotation_ * Vector3d(firsts_[side] + pixel[0], -(top_ + pixel[1]), -focal_length_);
}

Xy Epipolar::source_of(int side, Xy pixel) const {
  const auto towards = [&](Xy place) {
    return views_[side]->camera->pixel_towards(direction_of(side, place), viewpoints_[side], ground_height_);
  };
  const Xy plain = towards(pixel);
  if (side == 0 || parallax.empty()) return plain;
  for (const Surface& each : parallax) pixel[1] += each(plain) / reduction();
  return towards(pixel);
}

Xy Epipolar::rectified(int side, Xy source) const {
  const Vector3d place =
      focal_length_ * turned(views_[side]->camera->direction_of(source, viewpoints_[side], ground_height_));
  Xy pixel{place.x() - firsts_[side], place.y() - top_};
  for (const Surface& each : parallax) pixel[1] -= side * each(source) / reduction();
  return pixel;
}

Vector3d Epipolar::match_of(const Vector3d& point) const {
  const Vector3d place = turned(point - viewpoints_[0]);
  return {focal_length_ * place.x() - firsts_[0], focal_length_ * place.y() - top_,
          focal_length_ * base_ / place.z() - shift()};
}

Vector3d Epipolar::point_of(Xy left_pixel, double disparity) const {
  Vector3d point = viewpoints_[0] + base_ / (disparity + shift()) * direction_of(0, left_pixel);
  if (is_central()) return point;
  // The true rays are near those from the viewpoints. The point is on the left one, where the right one passes it.
  const Xy left = source_of(0, left_pixel), right = source_of(1, {left_pixel[0] - disparity, left_pixel[1]});
  const double height = ground_->map(point).z();
  const auto ray = [&](int side, Xy pixel) {
    const Vector3d start = views_[side]->camera->point_at(pixel, height);
    return std::pair(start, Vector3d(views_[side]->camera->point_at(pixel, height + 10) - start));
  };
  const auto [first, first_direction] = ray(0, left);
  const auto [second, second_direction] = ray(1, right);
  const Vector3d across = second_direction.cross(first_direction.cross(second_direction));
  return first + first_direction * (second - first).dot(across) / first_direction.dot(across);
}

}  // namespace opticl::stereo

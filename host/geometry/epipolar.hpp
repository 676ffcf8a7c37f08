#pragma once

#include "geometry/view.hpp"

namespace opticl::stereo {

/// The ground at one height that two photographs share.
struct Overlap {
  Overlap(const View& first, const View& second, const Ground& frame, double height);

  /// Of the first.
  double share = 0;
  /// On the map.
  Box ground;
};

/// Both photographs turned to look the same way, with x along the base. A point at depth z is at (u, v) in the left
/// picture and at (u - d, v) in the right one, where d = focal_length base / z.
class Epipolar {
 public:
  /// The whole of both, in at most `most_pixels` along the base and twice that across it. Empty if they have no view in
  /// common, or one looks nearly along the base.
  static std::optional<Epipolar> whole(const View& left, const View& right, const Ground& ground, int most_pixels,
                                       std::optional<Interval> heights);
  /// What shows a part of the map between two heights, `reduction` times coarser than the photographs. Empty if nothing
  /// does.
  std::optional<Epipolar> over(const Box& part, Interval heights, double reduction) const;

  const View& view(int side) const { return *views_[side]; }
  /// The pictures' disparity x_left - x_right for the least and the greatest d.
  Interval search_range() const { return {range_.low - shift(), range_.high - shift()}; }
  /// The photographs' pixels that one of its own spans.
  double reduction() const { return own_focal_length_ / focal_length_; }
  double own_focal_length() const { return own_focal_length_; }
  int width() const { return width_; }
  int height() const { return height_; }
  bool is_central() const { return !views_[0]->camera->valid_heights(); }
  /// So many levels of disparity keep linear interpolation of the heights within a fiftieth of a pixel.
  int levels() const;

  /// At a point: the length that one of the photographs' pixels spans, and the depth that one of disparity stands for.
  double ground_pixel(const Vector3d& point) const { return depth_of(point) / own_focal_length_; }
  double depth_pixel(const Vector3d& point) const { return ground_pixel(point) * depth_of(point) / base_; }

  /// Between the pixels of a rectified picture and those of its photograph.
  Xy source_of(int side, Xy pixel) const;
  Xy rectified(int side, Xy source) const;
  /// The left pixel and the disparity of a point.
  Vector3d match_of(const Vector3d& point) const;
  Vector3d point_of(Xy left_pixel, double disparity) const;

  /// How far down the right picture shows things, at each of its photograph's pixels and in those; the sum of these.
  std::vector<Surface> parallax;

 private:
  bool orient(const Vector3d& near, double height);
  double shift() const { return firsts_[0] - firsts_[1]; }
  /// (u, v) at a focal length of 1, and the depth of the direction's tip.
  Vector3d turned(const Vector3d& direction) const;
  Vector3d direction_of(int side, Xy pixel) const;
  double depth_of(const Vector3d& point) const { return turned(point - viewpoints_[0]).z(); }

  std::array<const View*, 2> views_{};
  const Ground* ground_ = nullptr;
  std::array<Vector3d, 2> viewpoints_;
  Matrix3d rotation_;
  /// The photographs' bounds at a focal length of 1.
  std::array<Box, 2> bounds_;
  double own_focal_length_ = 0, focal_length_ = 0, base_ = 0, ground_height_ = 0, top_ = 0;
  std::array<double, 2> firsts_{};
  Interval range_;
  int width_ = 0, height_ = 0;
};

}  // namespace opticl::stereo

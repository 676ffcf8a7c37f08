#pragma once

#include <opticl/stereo.hpp>

/// The geometry of photographs and pairs. Kernels get positions about a local origin, since floats cannot hold
/// northings.
namespace opticl::stereo {

/// A photograph that is ready for use.
struct View {
  int key;
  std::string name;
  Camera camera;
  HostArray picture;

  int width() const { return picture.shape()[1]; }
  int height() const { return picture.shape()[0]; }
};

struct DeviceCamera {
  DeviceCamera(const Camera& camera, int columns, int rows, Xy origin);
  DeviceCamera(const View& view, Xy origin) : DeviceCamera(view.camera, view.width(), view.height(), origin) {}

  std::array<float, 3> position;
  std::array<float, 9> rotation;
  float focal_length;
  std::array<float, 2> principal_point;
  std::array<float, 6> to_pixel;
  std::array<float, 4> radial;
  int width, height;
};

/// North-up cells.
struct Grid {
  float west, north, cell;
  int columns, rows;
};

struct Box {
  static constexpr double none = 1e300;
  double left = none, right = -none, low = none, high = -none;

  void add(Xy point) {
    left = std::min(left, point[0]), right = std::max(right, point[0]), low = std::min(low, point[1]),
    high = std::max(high, point[1]);
  }
  bool empty() const { return left > right; }
};

/// The ground at one height that two photographs share.
struct Overlap {
  Overlap(const View& first, const View& second, double height);

  /// Of the first.
  double share = 0;
  Box ground;
};

/// Both photographs turned to look the same way, with x along the base. A point at depth z is at (u, v) in the left
/// picture and at (u - d, v) in the right one, where d = focal_length base / z.
class Epipolar {
 public:
  /// The whole of both, in at most `most_pixels` along the base and twice that across it. Empty if no depth can be
  /// seen by both.
  static std::optional<Epipolar> whole(const View& left, const View& right, int most_pixels);

  /// At the photographs' own scale, and only what both see within this range of d, which is at this one's scale.
  Epipolar narrowed(Interval range) const;

  /// The pictures' disparity x_left - x_right for the least and the greatest d.
  Interval search_range() const { return {range_.low - shift(), range_.high - shift()}; }
  double shift() const { return left_u_ - right_u_; }
  /// The photographs' pixels that one of its own spans.
  double reduction() const { return own_focal_length_ / focal_length_; }
  int width() const { return width_; }
  int height() const { return height_; }
  double base() const { return base_; }
  double focal_length() const { return focal_length_; }
  /// The pixel of the rectified left or right picture that lies in a direction.
  Xy pixel_towards(const Xyz& direction, bool right) const;
  Xyz ground(Xy left_pixel, double disparity) const;
  double d_of(const Xyz& point) const;

  struct OnDevice {
    std::array<float, 3> position;
    std::array<float, 9> rotation;
    float focal_length, base, left_u, right_u, top;
    int width, height;
  };
  OnDevice on_device(Xy origin) const;

 private:
  Xyz position_{};
  std::array<double, 9> rotation_{};
  double own_focal_length_ = 0, focal_length_ = 0, base_ = 0, left_u_ = 0, right_u_ = 0, top_ = 0;
  /// The photographs' bounds at a focal length of 1.
  Box left_, right_;
  Interval range_;
  int width_ = 0, height_ = 0;
};

}  // namespace opticl::stereo

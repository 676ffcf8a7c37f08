#pragma once

#include "algorithms/stereo/lookup.hpp"
#include "algorithms/stereo/ties.hpp"

namespace opticl::stereo {

/// Rectifies the pictures of a calibrated pair, and turns their disparity into depth and points.
class Rig {
 public:
  Rig(const Device& device, StereoRig rig, const std::vector<ArraySpec>& pictures);

  const std::optional<Interval>& disparities() const { return disparities_; }
  /// Both are (H, W, 3) float32, and valid until the next call.
  const DeviceArrays& rectify(Queue& queue, const DeviceArrays& pictures) const;
  const DeviceArrays& rectified() const { return rectified_; }
  void triangulate(Queue& queue, const DeviceArray& disparity, const DeviceArray& depth,
                   const DeviceArray& points) const;

  bool may_be_fisheye() const { return rig_.may_be_fisheye; }
  /// Whether ties between the rectified pictures would lie much nearer to their rows if the lenses were fisheyes.
  bool fits_as_fisheye(const std::vector<Tie>& ties) const;

 private:
  /// Of a rectified pixel, in its own camera's axes.
  Vector3d ray_of(int side, Xy pixel) const;

  StereoRig rig_;
  std::array<Matrix3d, 2> to_cameras_;
  int width_, height_;
  std::optional<Interval> disparities_;
  /// As rig.cl takes them.
  std::array<float, 4> optics_{};
  float base_ = 0;
  DeviceArray axes_;
  DeviceArrays rectified_;
  std::vector<Sampled> places_;
  std::vector<Kernel> rectify_;
  Kernel triangulate_;
};

}  // namespace opticl::stereo

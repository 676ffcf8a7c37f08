#pragma once

#include "geometry/ground.hpp"

namespace opticl::stereo {

/// Any camera, in the Ground's Cartesian frame. Heights are those of the map.
class CameraModel {
 public:
  virtual ~CameraModel() = default;

  /// NaN for a point behind it, or so far outside the picture that its lens model may fold back.
  virtual Xy pixel_of(const Vector3d& point) const = 0;
  /// NaN if that pixel's ray does not come down to the height.
  virtual Vector3d point_at(Xy pixel, double height) const = 0;
  /// Where the rays to the ground about a point come from.
  virtual Vector3d viewpoint(const Vector3d& near) const = 0;
  /// If its rays do not all meet in one point: the heights between which it holds.
  virtual std::optional<Interval> valid_heights() const { return {}; }

  /// Between pixels and directions from a viewpoint. Where rays do not meet, that is exact only at the height.
  virtual Vector3d direction_of(Xy pixel, const Vector3d& viewpoint, double height) const = 0;
  virtual Xy pixel_towards(const Vector3d& direction, const Vector3d& viewpoint, double height) const = 0;
};

/// A photograph that is ready for use.
struct View {
  Photograph photograph;
  ArraySpec spec;
  std::optional<Lens> lens;
  std::shared_ptr<const CameraModel> camera;

  const std::string& name() const { return photograph.name; }
  int width() const { return spec.shape[1]; }
  int height() const { return spec.shape[0]; }
  int bands() const { return spec.rank() == 3 ? spec.shape[2] : 1; }
  bool sees(const Vector3d& point) const {
    const auto [x, y] = camera->pixel_of(point);
    return x >= 0 && y >= 0 && x <= width() - 1 && y <= height() - 1;
  }
  /// From (0, 0) to (1, 1).
  Xy pixel_at(double x, double y) const { return {x * (width() - 1), y * (height() - 1)}; }
};

}  // namespace opticl::stereo

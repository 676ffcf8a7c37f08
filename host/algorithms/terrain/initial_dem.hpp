#pragma once

#include <opticl/raster.hpp>

#include "geometry/view.hpp"

namespace opticl::stereo {

/// A coarse elevation model, such as SRTM, that says about where the ground is.
class InitialDem {
 public:
  /// Refuses one that does not reach the photographs' ground.
  InitialDem(const Raster& raster, const Ground& ground, const Geodesy& geodesy, const std::vector<View>& views);

  /// With room for its errors, and for what stands on the ground. Empty where it has no heights.
  std::optional<Interval> heights_within(const Box& part) const;

 private:
  /// On the map.
  std::vector<Vector3d> samples_;
  double spacing_ = 0, below_ = 0, above_ = 0;
};

}  // namespace opticl::stereo

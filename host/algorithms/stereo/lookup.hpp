#pragma once

#include <opticl/stereo.hpp>

#include "algorithms/common/records.hpp"
#include "geometry/ground.hpp"

namespace opticl::stereo {

#include "stereo/records.cl"

/// A function for kernels to interpolate, since they know no camera model.
struct Sampled {
  /// Over width x height pixels or cells, and so many levels of a third value.
  Sampled(const Device& device, int width, int height, double spacing,
          const std::function<Vector3d(Xy place, double value)>& function, Interval values = {}, int levels = 1)
      : lookup{static_cast<int>((width - 1) / spacing) + 2,
               static_cast<int>((height - 1) / spacing) + 2,
               levels,
               static_cast<float>(spacing),
               static_cast<float>(values.low),
               static_cast<float>((values.high - values.low) / std::max(levels - 1, 1))} {
    std::vector<std::array<float, 4>> samples;
    for (int i = 0; i < levels * lookup.rows * lookup.columns; ++i) {
      const auto [rest, column] = std::div(i, lookup.columns);
      const auto [level, row] = std::div(rest, lookup.rows);
      const Vector3d sample = function({column * double{lookup.spacing}, row * double{lookup.spacing}},
                                       lookup.first + level * double{lookup.step});
      samples.push_back(
          {static_cast<float>(sample.x()), static_cast<float>(sample.y()), static_cast<float>(sample.z())});
      if (sample.allFinite()) reach.add({sample.x(), sample.y()});
    }
    nodes = put_records(device, samples);
  }

  Lookup lookup;
  DeviceArray nodes;
  /// Of the first two values of the nodes.
  Box reach;
};

/// Lens distortion strays from a straight line by under a twentieth of a pixel between nodes this far apart.
inline double lens_spacing(double focal_pixels) { return std::clamp(std::sqrt(focal_pixels) / 2.2, 6.0, 64.0); }

}  // namespace opticl::stereo

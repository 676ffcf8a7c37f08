#pragma once

#include <opticl/speckle.hpp>

#include "algorithms/common/frames.hpp"
#include "algorithms/speckle/tables.hpp"

namespace opticl::speckle {

/// How a tile's noise power is found.
struct NoiseModel {
  /// Bins that hold noise alone or, if there are too few, those with the least signal.
  std::vector<Bin> bins;
  /// For each bin of the band, its noise over that of those bins.
  DeviceArray shape;
  /// Where the sampling leaves no noise band and there are flat frames: the noise power per count of brightness.
  float per_count = 0;
  /// There is neither.
  bool includes_signal = false;
};

NoiseModel noise_model(const Device& device, const Frames& frames, const Aperture& aperture,
                       const SpeckleOptions& options);

}  // namespace opticl::speckle

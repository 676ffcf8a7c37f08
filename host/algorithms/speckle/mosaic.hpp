#pragma once

#include "algorithms/speckle/burst.hpp"
#include "algorithms/speckle/spectra.hpp"
#include "algorithms/speckle/tables.hpp"

namespace opticl::speckle {

/// Each is (H, W), and all but the image may be empty.
struct Pictures {
  DeviceArray image, r0, mean, best, narrow_band;
  /// The image without its background.
  DeviceArray detail;
};

/// For each bin of every tile: what masking and the stack give, and the aligned mean with the most gain that the stack
/// may have.
struct Restored {
  DeviceArray spectra, means;
};

/// Divides out the transfer function, blends the tiles, and adds the whole field's restored background.
class Mosaic {
 public:
  Mosaic(const Device& device, const Tiling& tiling, Band band, double diameter);

  /// To be filled before `enqueue`.
  const Restored& restored() const { return restored_; }
  /// `transforms` are of the tiles' size, and serve as scratch.
  void enqueue(Queue& queue, const Transforms& transforms, const Burst& burst, const DeviceArray& tiles,
               const DeviceArray& seeing, const DeviceArray& log_gains, const Pictures& pictures) const;
  /// Of the last image's means of 2 x 2 pixels. Waits.
  Interval extremes(Queue& queue) const;

 private:
  Tiling tiling_;
  Band band_;
  float diameter_;
  Bin canvas_;
  std::shared_ptr<const FftPlan> fft_;
  Restored restored_;
  DeviceArray window_, hann_, sums_, spread_, spectrum_, background_, extremes_;
  std::map<std::string, Kernel> kernels_;
};

}  // namespace opticl::speckle

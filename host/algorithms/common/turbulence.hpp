#pragma once

#include <opticl/fft.hpp>

namespace opticl {

/// Makes independent Kolmogorov phase screens, in radians for r0 = 1 sample; scale them by r0^(-5/6).
class PhaseScreens {
 public:
  /// `count` screens at a time, of `side` x `side` samples, cut from a periodic grid of `grid` x `grid`.
  PhaseScreens(const Device& device, int count, int side, int grid, FftBackend backend);

  /// Screens `first` and on of the seed's sequence: (count, side, side), valid until the next call.
  const DeviceArray& enqueue(Queue& queue, int seed, int first) const;

 private:
  int grid_;
  std::shared_ptr<const FftPlan> fft_;
  DeviceArray modes_;
  DeviceArray waves_;
  DeviceArray screens_;
  Kernel draw_;
  Kernel finish_;
};

}  // namespace opticl

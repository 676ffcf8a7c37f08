#pragma once

#include "algorithms/radon/line_sums.hpp"

namespace opticl {

/// Least squares by conjugate gradients (CGLS), with the ramp filter of backprojection as the preconditioner.
class RadonInverse {
 public:
  /// One picture's scalars, as inverse.cl has them.
  struct Progress {
    float scale, total, left, gamma, alpha, beta;
    int iterations, converged;
  };

  RadonInverse(const Device& device, const LineSums& lines, FftBackend backend);

  /// From the sums that were loaded. Unless it may wait, it queues a fixed and generous number of iterations.
  void enqueue(Queue& queue, const DeviceArray& pictures, bool may_wait) const;
  /// Waits for the device.
  std::vector<Progress> progress(Queue& queue) const;

 private:
  /// Takes a product or a maximum over each picture, and moves its Progress on by it.
  void reduce(Queue& queue, int step, const DeviceArray& a, const DeviceArray& b) const;
  /// From the residual in the sums to the next direction.
  void turn(Queue& queue) const;

  const LineSums& lines_;
  int padded_;
  std::shared_ptr<const FftPlan> forward_, backward_;
  DeviceArray residual_, gradient_, direction_, filtered_, spectrum_, parts_, progress_;
  std::map<std::string, Kernel> kernels_;
};

}  // namespace opticl

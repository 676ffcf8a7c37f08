#pragma once

#include <opticl/fft.hpp>

#include "algorithms/basic/frames.hpp"

namespace opticl {

/// Finds the phases whose differences best match the mean slopes of neighbouring subapertures (Southwell's geometry).
class PhaseSolver {
 public:
  struct Outcome {
    /// The most that any frame used.
    int iterations = 0;
    bool converged = true;
  };

  /// `scale` multiplies the slopes.
  PhaseSolver(const Device& device, const Frames& phases, double scale, double tolerance, FftBackend backend);

  void enqueue(Queue& queue, const DeviceArray& slopes, const DeviceArray& phase, int iterations);
  /// Of the last `enqueue`, once the queue has got that far.
  Outcome outcome(Queue& queue) const;

 private:
  struct Grid {
    int width, height, columns, rows;
  };

  void filter(Queue& queue, bool of_slopes) const;

  Grid grid_;
  int frames_;
  float scale_;
  float allowed_;
  int queued_ = 0;
  Extent shared_;
  std::shared_ptr<const FftPlan> forward_, inverse_;
  DeviceArray packed_, spectrum_, solved_, probed_, directions_, pupil_sums_, step_sums_;
  std::array<DeviceArray, 2> progress_;
  HostArray host_sums_, host_progress_;
  Kernel pack_, filter_, unfold_, start_, probe_, advance_;
};

}  // namespace opticl

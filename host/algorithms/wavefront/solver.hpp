#pragma once

#include "algorithms/wavefront/passes.hpp"

namespace opticl {

/// Finds the phases whose differences best match the mean slopes of neighbouring subapertures (Southwell's geometry).
class PhaseSolver {
 public:
  struct Outcome {
    /// The most that any frame used.
    int iterations = 0;
    bool converged = true, lit = false;
    /// The power of two by which the slopes must change for their squares to fit a float, or 0.
    int rescaling = 0;
  };

  /// `scale` multiplies the slopes. Without a back end, the fused kernels serve where they can.
  PhaseSolver(const Device& device, const Frames& phases, double scale, double tolerance,
              std::optional<FftBackend> backend);

  void enqueue(Queue& queue, const DeviceArray& slopes, const DeviceArray& phase, int iterations);
  /// Of the last `enqueue`, once the queue has got that far.
  Outcome outcome(Queue& queue) const;
  /// Later runs work on slopes that are so many powers of two larger. Their phases keep their scale.
  void rescale(int powers) { exponent_ = std::clamp(exponent_ + powers, -96, 96); }

 private:
  float scale_;
  float allowed_;
  int queued_ = 0, exponent_ = 0;
  mutable std::optional<Outcome> outcome_;
  std::unique_ptr<wavefront::Passes> passes_;
  /// As steps.cl lays it out, and each frame's start of it.
  DeviceArray state_;
  HostArray head_;
};

}  // namespace opticl

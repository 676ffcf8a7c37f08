#pragma once

#include <opticl/fft.hpp>

#include "algorithms/common/frames.hpp"

namespace opticl::wavefront {

// These three mirror the kernels' structs.
struct Grid {
  int width, height, columns, rows;
};
struct Step {
  Grid grid;
  int index, parts;
  float scale, allowed, unscale;
};
struct Progress {
  float remaining, goal, step_length, kept, piston;
  int steps, converged, lit;
};

/// The kernels of conjugate gradients (see steps.cl), around one way of solving the full rectangle.
class Passes {
 public:
  virtual ~Passes() = default;

  virtual Grid grid() const = 0;
  /// How many groups share a frame.
  virtual int parts() const = 0;
  /// The first guess, as step 0, and then so many more steps.
  virtual void enqueue(Queue& queue, const DeviceArray& slopes, const DeviceArray& phase, const DeviceArray& state,
                       Step step, int iterations) const = 0;
};

/// Through an FFT back end, for any size: seven launches or more to a step.
std::unique_ptr<Passes> plan_modal_passes(const Device& device, const Frames& phases, FftBackend backend);
/// With the transforms inside the kernels: two launches. Empty if a side is too long or has a large prime factor.
std::unique_ptr<Passes> plan_fused_passes(const Device& device, const Frames& phases);

}  // namespace opticl::wavefront

#include "algorithms/common/turbulence.hpp"

#include <cmath>

namespace opticl {
namespace {

/// Of f^(-5/3), over the unit square around (1, y).
float cell_integral(double y) {
  constexpr int steps = 64;
  double sum = 0;
  for (int i = 0; i < steps; ++i) {
    for (int j = 0; j < steps; ++j)
      sum += std::pow(std::hypot(0.5 + (i + 0.5) / steps, y - 0.5 + (j + 0.5) / steps), -5.0 / 3);
  }
  return static_cast<float>(sum / steps / steps);
}

}  // namespace

PhaseScreens::PhaseScreens(const Device& device, int count, int side, int grid, FftBackend backend)
    : grid_(grid),
      fft_(plan_fft(device, {{grid, grid}, count}, backend)),
      modes_(device.allocate(DType::complex64, {count, grid, grid})),
      waves_(device.allocate(modes_.spec())),
      screens_(device.allocate(DType::float32, {count, side, side})) {
  const Program program = device.program("basic/turbulence.cl");
  draw_ = program.kernel("draw_modes", {32, 4});
  finish_ = program.kernel("add_subharmonics", {32, 4});
}

const DeviceArray& PhaseScreens::enqueue(Queue& queue, int seed, int first) const {
  static const std::array cells{cell_integral(0), cell_integral(1)};
  const int count = screens_.shape()[0];
  const int side = screens_.shape()[1];
  queue.launch(draw_, {grid_, grid_, count}, modes_, grid_, seed, first);
  fft_->enqueue(queue, modes_, waves_);
  queue.launch(finish_, costing(2000, {side, side, count}), waves_, screens_, grid_, side, cells, seed, first);
  return screens_;
}

}  // namespace opticl

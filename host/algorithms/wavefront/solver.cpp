#include "algorithms/wavefront/solver.hpp"

#include <cmath>
#include <cstring>

#include "runtime/integers.hpp"

namespace opticl {

namespace {

/// What a frame's two records of progress take, in the state's units of four floats.
constexpr int progress_quads = 2 * sizeof(wavefront::Progress) / (4 * sizeof(float));

}  // namespace

PhaseSolver::PhaseSolver(const Device& device, const Frames& phases, double scale, double tolerance,
                         std::optional<FftBackend> backend)
    : scale_(static_cast<float>(scale)), allowed_(static_cast<float>(std::pow(scale * tolerance, 2))) {
  if (!backend) passes_ = wavefront::plan_fused_passes(device, phases);
  if (!passes_) passes_ = wavefront::plan_modal_passes(device, phases, backend.value_or(FftBackend::vkfft));
  const int head = progress_quads + passes_->parts();
  state_ = device.allocate(DType::float32, {phases.count, head + divide_up(5 * phases.pixels(), 4), 4});
  head_ = device.pinned({DType::float32, {phases.count, head, 4}});
}

void PhaseSolver::enqueue(Queue& queue, const DeviceArray& slopes, const DeviceArray& phase, int iterations) {
  queued_ = iterations;
  passes_->enqueue(queue, slopes, phase, state_, {passes_->grid(), 0, passes_->parts(), scale_, allowed_}, iterations);
}

PhaseSolver::Outcome PhaseSolver::outcome(Queue& queue) const {
  queue.wait(queue.download(state_, head_, {.axis = 1, .count = head_.shape()[1]}));
  Outcome outcome;
  for (int frame = 0; frame < head_.shape()[0]; ++frame) {
    const auto head = head_.slice(frame).values<float>();
    wavefront::Progress progress{};
    if (queued_ > 0) {
      std::memcpy(&progress, &head[queued_ % 2 * sizeof progress / sizeof(float)], sizeof progress);
    } else {
      float lit = 0;
      for (std::size_t i = 4 * progress_quads + 3; i < head.size(); i += 4) lit += head[i];
      progress.converged = static_cast<int>(lit) == passes_->grid().columns * passes_->grid().rows;
    }
    outcome = {std::max(outcome.iterations, progress.steps), outcome.converged && progress.converged};
  }
  return outcome;
}

}  // namespace opticl

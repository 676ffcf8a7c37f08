#include "algorithms/wavefront/solver.hpp"

#include <cmath>
#include <cstring>
#include <opticl/integers.hpp>

namespace opticl {

namespace {

/// What a frame's two records of progress take, in the state's units of four floats.
constexpr int progress_quads = 2 * sizeof(wavefront::Progress) / (4 * sizeof(float));

}  // namespace

PhaseSolver::PhaseSolver(const Device& device, const Frames& phases, double scale, double tolerance,
                         std::optional<FftBackend> backend)
    : scale_(static_cast<float>(scale)), allowed_(static_cast<float>(tolerance * tolerance)) {
  if (!backend) passes_ = wavefront::plan_fused_passes(device, phases);
  if (!passes_) passes_ = wavefront::plan_modal_passes(device, phases, backend.value_or(FftBackend::vkfft));
  const int head = progress_quads + passes_->parts();
  state_ = device.allocate(DType::float32, {phases.count, head + divide_up(5 * phases.pixels(), 4), 4});
  head_ = device.pinned({DType::float32, {phases.count, head, 4}});
}

void PhaseSolver::enqueue(Queue& queue, const DeviceArray& slopes, const DeviceArray& phase, int iterations) {
  queued_ = iterations, outcome_.reset();
  passes_->enqueue(
      queue, slopes, phase, state_,
      {passes_->grid(), 0, passes_->parts(), std::ldexp(scale_, exponent_), allowed_, std::ldexp(1.0F, -exponent_)},
      iterations);
}

PhaseSolver::Outcome PhaseSolver::outcome(Queue& queue) const {
  if (outcome_) return *outcome_;
  queue.wait(queue.download(state_, head_, {.axis = 1, .count = head_.shape()[1]}));
  Outcome outcome;
  float largest_goal = 0;
  bool iterated = false;
  for (int frame = 0; frame < head_.shape()[0]; ++frame) {
    const auto head = head_.slice(frame).values<float>();
    wavefront::Progress progress{};
    if (queued_ > 0) {
      std::memcpy(&progress, &head[queued_ % 2 * sizeof progress / sizeof(float)], sizeof progress);
      if (progress.lit > 0 && progress.lit < passes_->grid().columns * passes_->grid().rows)
        iterated = true, largest_goal = std::max(largest_goal, progress.goal);
    } else {
      float lit = 0;
      for (std::size_t i = 4 * progress_quads + 3; i < head.size(); i += 4) lit += head[i];
      progress.lit = static_cast<int>(lit);
      progress.converged = progress.lit == passes_->grid().columns * passes_->grid().rows;
    }
    outcome = {std::max(outcome.iterations, progress.steps), outcome.converged && progress.converged,
               outcome.lit || progress.lit > 0};
  }
  if (iterated) outcome.rescaling = largest_goal > 1e20F ? -48 : largest_goal < 1e-20F ? 48 : 0;
  return *(outcome_ = outcome);
}

}  // namespace opticl

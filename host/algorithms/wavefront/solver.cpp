#include "algorithms/wavefront/solver.hpp"

#include "algorithms/basic/records.hpp"
#include "runtime/integers.hpp"

namespace opticl {
namespace {

struct Progress {
  float remaining, step_length, goal;
  int steps, converged;
};

}  // namespace

PhaseSolver::PhaseSolver(const Device& device, const Frames& phases, double scale, double tolerance, FftBackend backend)
    : grid_{phases.width, phases.height, supported_fft_length(backend, phases.width),
            supported_fft_length(backend, phases.height)},
      frames_(phases.count),
      scale_(static_cast<float>(scale)),
      allowed_(static_cast<float>(std::pow(scale * tolerance, 2))),
      forward_(plan_fft(device, {{grid_.rows, grid_.columns}, frames_}, backend)),
      inverse_(plan_fft(device, {{grid_.rows, grid_.columns}, frames_, true}, backend)) {
  const int group = device.group_size("wavefront.group");
  const int groups = std::min(divide_up(phases.pixels(), group), divide_up(8 * device.info().compute_units, frames_));
  shared_ = {std::int64_t{groups} * group, frames_};
  for (DeviceArray* array : {&packed_, &spectrum_, &solved_, &probed_, &directions_}) {
    *array = device.allocate(DType::complex64, {frames_, grid_.rows, grid_.columns});
  }
  for (DeviceArray* sums : {&pupil_sums_, &step_sums_}) *sums = device.allocate(DType::float32, {frames_, groups, 4});
  for (DeviceArray& table : progress_) table = allocate_records<Progress>(device, frames_);
  host_sums_ = device.pinned(pupil_sums_.spec());
  host_progress_ = device.pinned(progress_[0].spec());

  const Program modal = device.program("wavefront/modal.cl");
  const Program refine = device.program("wavefront/refine.cl", {{"GROUP", group}});
  pack_ = modal.kernel("pack_slopes", {64, 4});
  filter_ = modal.kernel("filter_modes", {32, 4});
  unfold_ = refine.kernel("unfold_phase");
  start_ = refine.kernel("start_residual", {64, 4});
  probe_ = refine.kernel("probe");
  advance_ = refine.kernel("advance");
}

void PhaseSolver::filter(Queue& queue, bool of_slopes) const {
  forward_->enqueue(queue, packed_, spectrum_);
  queue.launch(filter_, {grid_.columns / 2 + 1, grid_.rows / 2 + 1, frames_}, spectrum_, grid_, int{of_slopes});
  inverse_->enqueue(queue, spectrum_, solved_);
}

void PhaseSolver::enqueue(Queue& queue, const DeviceArray& slopes, const DeviceArray& phase, int iterations) {
  const Extent cells{grid_.columns, grid_.rows, frames_};
  queued_ = iterations;
  queue.launch(pack_, cells, slopes, grid_, scale_, packed_);
  filter(queue, true);
  queue.launch(unfold_, shared_, solved_, slopes, grid_, phase, pupil_sums_);
  if (iterations > 0) queue.launch(start_, cells, slopes, phase, grid_, scale_, packed_);
  for (int i = 0; i < iterations; ++i) {
    filter(queue, false);
    queue.launch(probe_, shared_, solved_, packed_, phase, grid_, probed_, step_sums_);
    queue.launch(advance_, shared_, probed_, pupil_sums_, step_sums_, grid_, allowed_, i, progress_[i % 2],
                 progress_[(i + 1) % 2], directions_, packed_, phase);
  }
}

PhaseSolver::Outcome PhaseSolver::outcome(Queue& queue) const {
  Outcome outcome;
  if (queued_ == 0) {
    queue.wait(queue.download(pupil_sums_, host_sums_));
    double lit = 0;
    for (const auto& sums : records_of<std::array<float, 4>>(host_sums_)) lit += sums[1];
    outcome.converged = lit == static_cast<double>(packed_.spec().count());
    return outcome;
  }
  queue.wait(queue.download(progress_[queued_ % 2], host_progress_));
  for (const Progress& frame : records_of<Progress>(host_progress_)) {
    outcome = {std::max(outcome.iterations, frame.steps), outcome.converged && frame.converged};
  }
  return outcome;
}

}  // namespace opticl

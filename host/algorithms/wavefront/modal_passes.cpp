#include <opticl/integers.hpp>

#include "algorithms/wavefront/passes.hpp"

namespace opticl::wavefront {
namespace {

class ModalPasses final : public Passes {
 public:
  ModalPasses(const Device& device, const Frames& phases, FftBackend backend)
      : grid_{phases.width, phases.height, supported_fft_length(backend, phases.width),
              supported_fft_length(backend, phases.height)},
        forward_(plan_fft(device, {{grid_.rows, grid_.columns}, phases.count}, backend)),
        inverse_(plan_fft(device, {{grid_.rows, grid_.columns}, phases.count, true}, backend)) {
    const int group = device.group_size("wavefront.modal_group");
    groups_ = std::min(divide_up(phases.pixels(), group), divide_up(8 * device.info().compute_units, phases.count));
    shared_ = costing(800.0 * divide_up(grid_.rows * grid_.columns, groups_ * group),
                      {std::int64_t{groups_} * group, phases.count});
    for (DeviceArray* array : {&packed_, &spectrum_})
      *array = device.allocate(DType::complex64, {phases.count, grid_.rows, grid_.columns});
    const Program program = device.program("wavefront/modal.cl", {{"GROUP", group}});
    pack_ = program.kernel("pack_slopes", {64, 4});
    filter_ = program.kernel("filter_modes", {32, 4});
    probe_ = program.kernel("probe");
    advance_ = program.kernel("advance");
  }

  Grid grid() const override { return grid_; }
  int parts() const override { return groups_; }

  void enqueue(Queue& queue, const DeviceArray& slopes, const DeviceArray& phase, const DeviceArray& state, Step step,
               int iterations) const override {
    queue.launch(pack_, {grid_.columns, grid_.rows, shared_.y}, slopes, grid_, step.scale, packed_);
    for (; step.index <= iterations; ++step.index) {
      forward_->enqueue(queue, packed_, spectrum_);
      queue.launch(filter_, {grid_.columns / 2 + 1, grid_.rows / 2 + 1, shared_.y}, spectrum_, grid_,
                   int{step.index == 0});
      inverse_->enqueue(queue, spectrum_, packed_);
      queue.launch(probe_, shared_, slopes, iterations == 0 ? phase : DeviceArray(), state, step, packed_);
      if (iterations > 0) queue.launch(advance_, shared_, phase, state, step, packed_);
    }
  }

 private:
  Grid grid_;
  int groups_;
  Extent shared_;
  std::shared_ptr<const FftPlan> forward_, inverse_;
  DeviceArray packed_, spectrum_;
  Kernel pack_, filter_, probe_, advance_;
};

}  // namespace

std::unique_ptr<Passes> plan_modal_passes(const Device& device, const Frames& phases, FftBackend backend) {
  return std::make_unique<ModalPasses>(device, phases, backend);
}

}  // namespace opticl::wavefront

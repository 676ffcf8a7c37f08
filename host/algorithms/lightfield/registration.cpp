#include "algorithms/lightfield/registration.hpp"

#include "algorithms/common/records.hpp"

namespace opticl {
namespace {

using Motion = std::array<float, 4>;

/// The longer side of the finest level, and the shorter one of the coarsest.
constexpr int longest_aligned_side = 384, shortest_aligned_side = 16;
constexpr int steps_per_level = 5;

}  // namespace

StackRegistration::StackRegistration(const Device& device, const ArraySpec& stack)
    : program_(device.program("lightfield/register.cl", {{"SOURCE", stack.dtype},
                                                         {"CHANNELS", stack.rank() == 4 ? stack.shape[3] : 1},
                                                         {"GROUP", device.group_size("depth.group")}})),
      motions_(allocate_records<Motion>(device, stack.shape[0])),
      chained_(device.allocate(motions_.spec())),
      registered_(device.allocate(DType::float32, stack.shape)) {
  const int height = stack.shape[1], width = stack.shape[2];
  for (int reduction = std::max(std::max(width, height) / longest_aligned_side + 1, 2);
       std::min(width, height) / reduction >= shortest_aligned_side; reduction *= 2)
    levels_.insert(
        levels_.begin(),
        {reduction, device.allocate(DType::float32, {stack.shape[0], height / reduction, width / reduction})});
}

const DeviceArray& StackRegistration::enqueue(Queue& queue, const DeviceArray& stack) const {
  const int planes = stack.shape()[0];
  const std::array size{stack.shape()[2], stack.shape()[1]};
  const Kernel align = program_.kernel("align_planes");
  queue.fill(motions_);
  for (const auto& [reduction, small] : levels_) {
    const std::array small_size{small.shape()[2], small.shape()[1]};
    queue.launch(program_.kernel("shrink_planes", {16, 4}), costing(30'000, {small_size[0], small_size[1], planes}),
                 stack, size, reduction, small_size, small);
    for (int step = 0; step < steps_per_level; ++step)
      queue.launch(align, align.groups({planes - 1}, 500.0 * small_size[0] * small_size[1]), small, small_size,
                   motions_);
  }
  queue.launch(program_.kernel("chain_motions", {1}), costing(200.0 * planes, {1}), motions_, planes, size, chained_);
  queue.launch(program_.kernel("resample_planes", {32, 4}), costing(1200, {size[0], size[1], planes}), stack, size,
               chained_, registered_);
  return registered_;
}

Numbers StackRegistration::magnifications(Queue& queue) const {
  Numbers scales;
  for (const Motion& motion : fetch_records<Motion>(queue, chained_)) scales.push_back(1 + motion[0]);
  return scales;
}

}  // namespace opticl

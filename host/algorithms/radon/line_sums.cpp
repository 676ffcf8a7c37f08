#include "algorithms/radon/line_sums.hpp"

#include <opticl/integers.hpp>

namespace opticl {

std::vector<std::array<int, 2>> stages_joining(int length) {
  std::vector<std::array<int, 2>> stages;
  while (length > 1) {
    const int base = smallest_prime_factor(length);
    stages.insert(stages.begin(), {length /= base, base});
  }
  return stages;
}

LineSums::LineSums(const Device& device, int pictures, int n, DType picture, DType stored, RadonLayout layout)
    : stages_(stages_joining(n)) {
  for (DeviceArray& each : sums_) each = device.allocate(DType::float32, {4 * pictures, n, 2 * n - 1});
  if (!stages_.empty() && SharedRuns::suit(device, sums().spec(), stages_[0][1]))
    shared_runs_.emplace(device, sums().spec(), stages_[0][1]);
  Macros macros = offset_macros(device);
  macros.insert({{"PICTURE", picture}, {"STORED", stored}, {"ADRT", layout == RadonLayout::adrt}});
  const Program program = device.program("radon/lines.cl", macros);
  for (const char* name : {"spread_quadrants", "join_quadrants", "load_sums", "store_sums", "describe_lines"})
    kernels_[name] = program.kernel(name, {16, 16});
  kernels_["join_lines"] = program.kernel("join_lines", {offset_lanes, 4});
}

int LineSums::run_stages(Queue& queue, int from, bool adjoint) const {
  const int n = side();
  for (std::size_t i = 0; i < stages_.size(); ++i, from = 1 - from) {
    const auto [block, base] = stages_[adjoint ? stages_.size() - 1 - i : i];
    if (block == 1 && shared_runs_) {
      shared_runs_->enqueue(queue, sums_[from], adjoint, sums_[1 - from]);
      continue;
    }
    queue.launch(kernels_.at("join_lines"),
                 costing(8.0 * offsets_each * base,
                         {round_up(divide_up(2 * n - 1, offsets_each), offset_lanes), n, sums().shape()[0]}),
                 sums_[from], n, block, base, int{adjoint}, sums_[1 - from]);
  }
  return from;
}

void LineSums::transform(Queue& queue, const DeviceArray& pictures, int width, int height) const {
  const int n = side(), first = static_cast<int>(stages_.size() % 2);
  queue.launch(kernels_.at("spread_quadrants"), {2 * n - 1, n, sums().shape()[0]}, pictures, width, height, n,
               sums_[first]);
  run_stages(queue, first, false);
}

void LineSums::backproject(Queue& queue, const DeviceArray& pictures) const {
  const int last = run_stages(queue, 0, true);
  queue.launch(kernels_.at("join_quadrants"), {side(), side(), this->pictures()}, sums_[last], side(), pictures);
}

void LineSums::load(Queue& queue, const DeviceArray& stored) const {
  queue.launch(kernels_.at("load_sums"), {side(), 2 * side() - 1, sums().shape()[0]}, stored, side(), sums());
}

void LineSums::store(Queue& queue, const DeviceArray& stored) const {
  queue.launch(kernels_.at("store_sums"), {side(), 2 * side() - 1, sums().shape()[0]}, sums(), side(), stored);
}

void LineSums::describe(Queue& queue, const DeviceArray& angles, const DeviceArray& offsets) const {
  if (!angles.empty() || !offsets.empty())
    queue.launch(kernels_.at("describe_lines"), {side(), 2 * side() - 1, 4}, side(), angles, offsets);
}

}  // namespace opticl

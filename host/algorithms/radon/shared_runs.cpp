#include "algorithms/radon/shared_runs.hpp"

#include <opticl/discrete_line.hpp>
#include <opticl/integers.hpp>

#include "algorithms/common/records.hpp"

namespace opticl {
namespace {

/// A digital straight line takes one of 54 shapes over 8 rows: the balanced words of 7 steps.
constexpr int run_rows = 8, most_shapes = 54;
/// Below this, summing the runs takes most of what it saves.
constexpr int least_shared_base = 128;
/// Runs that take no more than this are still in a GPU's cache when they are joined.
constexpr std::int64_t cached_run_bytes = 48 << 20;

/// The runs of as many blocks of `base` rows as are summed at once.
ArraySpec runs_spec(const ArraySpec& sums, int base) {
  ArraySpec runs{DType::float32, {1, divide_up(base, run_rows), most_shapes, sums.shape[2]}};
  runs.shape[0] = static_cast<int>(
      std::clamp<std::int64_t>(cached_run_bytes / runs.bytes(), 1, sums.shape[0] * sums.shape[1] / base));
  return runs;
}

}  // namespace

Macros offset_macros(const Device& device) {
  return {{"EACH", offsets_each}, {"LANES", device.tuned("radon.lanes", offset_lanes) == 1 ? 1 : offset_lanes}};
}

bool SharedRuns::suit(const Device& device, const ArraySpec& sums, int base) {
  return base >= least_shared_base &&
         runs_spec(sums, base).bytes() <= std::min(device.free_memory() / 4, device.info().max_buffer_bytes);
}

SharedRuns::SharedRuns(const Device& device, const ArraySpec& sums, int base)
    : base_(base), runs_(device.allocate(runs_spec(sums, base))) {
  std::vector<int> shapes, lines;
  for (int rise = 0; rise < base; ++rise) {
    const auto shift = [&](int row) { return prime_line(base, rise, row); };
    for (int first = 0; first < base; first += run_rows) {
      int steps = 0;
      for (int k = 0; k + 1 < run_rows; ++k) steps |= (shift(first + k + 1) - shift(first + k)) << k;
      const auto shape = static_cast<int>(std::ranges::find(shapes, steps) - shapes.begin());
      if (shape == std::ssize(shapes)) shapes.push_back(steps);
      lines.push_back(shift(first) << 8 | shape);
    }
  }
  shapes_ = put_records(device, shapes), lines_ = put_records(device, lines);
  Macros macros = offset_macros(device);
  macros.emplace("RUN", run_rows);
  const Program program = device.program("radon/runs.cl", macros);
  sum_ = program.kernel("sum_runs", {64, 4});
  join_ = program.kernel("join_runs", {offset_lanes, 4});
}

void SharedRuns::enqueue(Queue& queue, const DeviceArray& from, bool adjoint, const DeviceArray& to) const {
  const int n = from.shape()[1], offsets = from.shape()[2], blocks = from.shape()[0] * n / base_;
  const int run_count = runs_.shape()[1], shape_count = shapes_.shape()[0], sign = adjoint ? -1 : 1;
  // The picture lies from offset N - 1 on, so sums below this are zero, or do not reach it.
  const int lowest = n - (adjoint ? base_ : run_rows);
  for (int first = 0; first < blocks; first += runs_.shape()[0]) {
    const int count = std::min(runs_.shape()[0], blocks - first);
    queue.launch(sum_, {offsets - lowest, std::int64_t{run_count} * shape_count, count}, from, first, base_, offsets,
                 lowest, sign, shapes_, shape_count, runs_);
    queue.launch(join_,
                 costing(8.0 * offsets_each * run_count,
                         {round_up(divide_up(offsets, offsets_each), offset_lanes), base_, count}),
                 runs_, first, base_, offsets, lowest, sign, lines_, shape_count, to);
  }
}

}  // namespace opticl

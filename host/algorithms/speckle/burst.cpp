#include "algorithms/speckle/burst.hpp"

#include <cmath>
#include <numeric>

#include "algorithms/common/records.hpp"

namespace opticl::speckle {
namespace {

/// In a smaller frame, a chance likeness is as good as the true one.
constexpr int least_blocks_to_align = 12;
constexpr int farthest_drift_in_blocks = 32;
/// What a work-item of take_detail has.
constexpr int detail_columns = 4;

std::vector<float> times_of(int frames, const HostArray& numbers) {
  std::vector<float> times(frames);
  std::iota(times.begin(), times.end(), 0.0F);
  if (!numbers.empty()) std::ranges::copy(numbers.converted(DType::float32).values<float>(), times.begin());
  const auto [first, last] = std::ranges::minmax(times);
  for (float& time : times) time = (time - first) / std::max(last - first, 1.0F) - 0.5F;
  return times;
}

}  // namespace

Registrar::Registrar(const Device& device, int count, Bin size, Bin reach, int samples)
    : count_(count),
      stride_(static_cast<int>(std::ceil(std::sqrt(1.0 * size.x * size.y / samples)))),
      size_(size),
      reach_(reach),
      scores_(device.allocate(DType::float32, {count, (2 * reach.x + 1) * (2 * reach.y + 1)})),
      shifts_(device.allocate(DType::float32, {count, 4})),
      correlate_(program_of(device, "register").kernel("correlate")),
      find_(program_of(device, "register").kernel("find_shifts")) {}

const DeviceArray& Registrar::enqueue(Queue& queue, const DeviceArray& pictures, const DeviceArray& reference,
                                      const DeviceArray& selection) const {
  const double pixels = 1.0 * size_.x * size_.y;
  queue.launch(correlate_, costing(15 * pixels / stride_ / stride_, {scores_.shape()[1], count_}), pictures, reference,
               selection, size_, stride_, reach_, scores_);
  queue.launch(find_, find_.groups({count_}, 20 * pixels + 1e5), pictures, reference, selection, size_, stride_, reach_,
               scores_, shifts_);
  return shifts_;
}

Burst::Burst(const Device& device, Source source, const Tiling& tiling, const HostArray& numbers)
    : source_(std::move(source)),
      tiling_(tiling),
      size_{tiling.width / block, tiling.height / block},
      // A sixth of the tile, with what the blocks and the spline add.
      sigma_(static_cast<float>(std::sqrt(std::pow(tiling.side / 6.0 / block, 2) - 5.0 / 12))),
      detail_{{},
              {tiling.width, tiling.height, tiling.width},
              put_records(device, std::vector<Selection>(1)),
              allocate_records<Slot>(device, source_.frames())},
      blocks_(device.allocate(DType::complex64, {source_.frames(), size_.y, size_.x})),
      smoothed_(device.allocate(blocks_.spec())),
      backgrounds_(device.allocate(DType::float32, blocks_.shape())),
      block_details_(device.allocate(backgrounds_.spec())),
      typical_(device.allocate(DType::complex64, {size_.y * size_.x})),
      totals_(device.allocate(DType::float32, {source_.frames(), 5})),
      scores_(device.allocate(DType::float32, {source_.frames()})),
      ranks_(device.allocate(DType::int32, {source_.frames()})),
      times_(put_records(device, times_of(source_.frames(), numbers))),
      tiles_(allocate_records<Tile>(device, tiling.count())),
      mean_(device.allocate(DType::float32, {size_.y, size_.x})),
      mean_background_(device.allocate(mean_.spec())) {
  if (std::min(size_.x, size_.y) >= least_blocks_to_align) {
    const auto reach = [](int length) { return std::min(length / 2, farthest_drift_in_blocks); };
    registrar_.emplace(device, source_.frames(), size_, Bin{reach(size_.x), reach(size_.y)}, 2000);
  }
  const auto sites = source_.sites.value_or(std::array{0, 0});
  const Macros macros{{"SOURCE", source_.spec.dtype},
                      {"IS_FLOAT", !is_integer(source_.spec.dtype)},
                      {"CORRECTED", !source_.correction.empty()},
                      {"CHANNELS", source_.pitch() / source_.spec.shape[2]},
                      {"CHANNEL", source_.channel},
                      {"COLUMNS", detail_columns},
                      {"BAYER", source_.sites.has_value()},
                      {"FIRST_SITE", sites[0]},
                      {"SECOND_SITE", sites[1]}};
  const Program screen = program_of(device, "screen", macros), detail = program_of(device, "detail", macros);
  for (const char* name : {"typical_blocks", "measure_frames", "select_frames", "follow_selection"})
    kernels_[name] = screen.kernel(name);
  for (const char* name : {"measure_blocks", "copy_best"}) kernels_[name] = screen.kernel(name, {32, 4});
  for (const char* name : {"smooth_rows", "smooth_columns", "mean_blocks", "take_detail"})
    kernels_[name] = detail.kernel(name, {32, 4});
  kernels_["start_tiles"] = detail.kernel("start_tiles", {32});
  kernels_["shift_slots"] = program_of(device, "register").kernel("shift_slots");
}

void Burst::reserve(const Device& device, int rows) {
  detail_.slab.rows = rows;
  detail_.values = device.allocate(DType::uint16, {source_.frames(), rows, tiling_.width});
}

void Burst::measure(Queue& queue, const DeviceArray& frames, const Slab& slab) const {
  const int first = divide_up(slab.first_row, block), end = (slab.first_row + slab.rows) / block;
  queue.launch(kernels_.at("measure_blocks"), costing(5000, {size_.x, end - first, source_.frames()}), frames,
               source_.correction, slab, first, end, blocks_);
}

void Burst::sum_frames(Queue& queue) const {
  const int count = size_.x * size_.y;
  const Kernel& measure_frames = kernels_.at("measure_frames");
  queue.launch(kernels_.at("typical_blocks"), costing(30.0 * source_.frames(), {count}), blocks_, count,
               source_.frames(), typical_);
  queue.launch(measure_frames, measure_frames.groups({source_.frames()}, 100.0 * count), blocks_, typical_, count,
               totals_);
}

void Burst::smooth(Queue& queue) const {
  const Extent work = costing(500.0 * sigma_, {size_.x, size_.y, source_.frames()});
  queue.launch(kernels_.at("smooth_rows"), work, blocks_, size_, sigma_, smoothed_);
  queue.launch(kernels_.at("smooth_columns"), work, blocks_, smoothed_, size_, sigma_, selection(), backgrounds_,
               block_details_);
}

void Burst::start_tiles(Queue& queue) const {
  queue.launch(kernels_.at("mean_blocks"), costing(200.0 * source_.frames(), {size_.x, size_.y}), backgrounds_,
               block_details_, size_, selection(), slots(), mean_background_, mean_);
  queue.launch(kernels_.at("start_tiles"), {tiling_.count()}, mean_background_, tiling_, tiles_);
}

void Burst::select(Queue& queue, double keep) const {
  const int frames = source_.frames(), most_dead = std::min(size_.x, size_.y) / 2;
  const Kernel &select_frames = kernels_.at("select_frames"), &shift_slots = kernels_.at("shift_slots");
  sum_frames(queue);
  queue.launch(select_frames, select_frames.groups({1}, 120.0 * frames * frames), totals_, frames, most_dead,
               static_cast<float>(keep), times_, ranks_, scores_, selection(), slots());
  smooth(queue);
  if (registrar_)
    queue.launch(shift_slots, shift_slots.groups({1}, 100.0 * frames),
                 registrar_->enqueue(queue, block_details_, {}, selection()), selection(), slots());
  start_tiles(queue);
}

void Burst::follow(Queue& queue, const Burst& leader) {
  detail_.slots = leader.slots();
  sum_frames(queue);
  queue.launch(kernels_.at("follow_selection"), {1}, totals_, leader.selection(), selection());
  smooth(queue);
  start_tiles(queue);
}

void Burst::copy_best(Queue& queue, const DeviceArray& frames, const Slab& slab, const DeviceArray& best) const {
  queue.launch(kernels_.at("copy_best"), {slab.width, slab.rows}, frames, source_.correction, slab, selection(), best);
}

const Detail& Burst::take_detail(Queue& queue, const DeviceArray& frames, const Slab& slab, int first_row) {
  detail_.slab.first_row = first_row;
  const int apart = round_up(divide_up(slab.width, detail_columns), 32);
  queue.launch(kernels_.at("take_detail"),
               costing(2500 * detail_columns, {apart, divide_up(detail_.slab.rows, block), source_.frames()}), frames,
               source_.correction, slab, backgrounds_, selection(), slots(), first_row, detail_.slab.rows, apart,
               detail_.values);
  return detail_;
}

std::vector<int> Burst::bad_frames(Queue& queue) const {
  const HostArray scores = queue.fetch(scores_);
  std::vector<int> bad;
  for (int frame = 0; frame < source_.frames(); ++frame) {
    if (scores.values<float>()[frame] < 0) bad.push_back(frame);
  }
  return bad;
}

}  // namespace opticl::speckle

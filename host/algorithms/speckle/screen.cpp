#include "algorithms/speckle/screen.hpp"

#include <opticl/fail.hpp>

namespace opticl::speckle {

Macros burst_macros(DType dtype, bool corrected) {
  return {{"SOURCE", dtype}, {"IS_FLOAT", !is_integer(dtype)}, {"CORRECTED", corrected}};
}

FrameScreen::FrameScreen(const Device& device, const Frames& frames, const Macros& source, double keep)
    : frames_(frames),
      keep_(static_cast<float>(keep)),
      blocks_(device.allocate(DType::complex64, {frames.count, frames.height / block, frames.width / block})),
      typical_(device.allocate(DType::complex64, {frames.height / block * (frames.width / block)})),
      totals_(device.allocate(DType::float32, {frames.count, 4})),
      scores_(device.allocate(DType::float32, {frames.count})) {
  const Program program = program_of(device, "screen", source);
  measure_blocks_ = program.kernel("measure_blocks", {32, 4});
  typical_blocks_ = program.kernel("typical_blocks", {128});
  measure_frames_ = program.kernel("measure_frames");
  select_frames_ = program.kernel("select_frames");
  start_tiles_ = program.kernel("start_tiles", {32});
  copy_best_ = program.kernel("copy_best", {64, 2});
}

void FrameScreen::measure(Queue& queue, const Burst& burst) const {
  const int first = divide_up(burst.slab.first_row, block);
  const int end = (burst.slab.first_row + burst.slab.rows) / block;
  queue.launch(measure_blocks_, costing(5000, {frames_.width / block, end - first, frames_.count}), burst.frames,
               burst.correction, burst.slab, first, end, blocks_);
}

void FrameScreen::select(Queue& queue, const Burst& burst, const Tiling& tiling, const DeviceArray& tiles) const {
  const int count = typical_.shape()[0];
  const int most_dead = std::min(frames_.width, frames_.height) / block / 2;
  queue.launch(typical_blocks_, costing(30.0 * frames_.count, {count}), blocks_, count, frames_.count, typical_);
  queue.launch(measure_frames_, measure_frames_.groups({frames_.count}, 80.0 * count), blocks_, typical_, count,
               totals_);
  queue.launch(select_frames_, select_frames_.groups({1}, 80.0 * frames_.count * frames_.count), totals_, frames_.count,
               most_dead, keep_, scores_, burst.selection, burst.slots);
  queue.launch(start_tiles_, costing(2.0 * tiling.side * tiling.side, {tiling.count()}), typical_, tiling, tiles);
}

void FrameScreen::copy_best(Queue& queue, const Burst& burst, const DeviceArray& best) const {
  queue.launch(copy_best_, {frames_.width, burst.slab.rows}, burst.frames, burst.correction, burst.slab,
               burst.selection, best);
}

std::vector<double> FrameScreen::bad_frames(Queue& queue) const {
  const HostArray scores = queue.fetch(scores_);
  std::vector<double> bad;
  for (int frame = 0; frame < frames_.count; ++frame) {
    if (scores.values<float>()[frame] < 0) bad.push_back(frame);
  }
  return bad;
}

}  // namespace opticl::speckle

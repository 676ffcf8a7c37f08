#include "algorithms/stereo/levels.hpp"

#include <opticl/integers.hpp>

namespace opticl::stereo {

constexpr int bins = 2048;

Levels::Levels(const Device& device, const ArraySpec& picture, int downsample)
    : source_(picture),
      downsample_(downsample),
      size_{source_.width / downsample, source_.height / downsample, round_up(source_.width / downsample, 8) + 16},
      grey_(device.allocate(DType::float32, {size_.height, size_.width})),
      bytes_(device.allocate(DType::uint8, {size_.height, size_.pitch})),
      range_(device.allocate(DType::float32, {2})),
      cumulative_(device.allocate(DType::int32, {bins})),
      table_(device.allocate(DType::uint8, {bins})) {
  const Program program = device.program(
      "stereo/levels.cl",
      {{"SOURCE", picture.dtype}, {"GROUP", std::min(device.group_size("stereo.histogram_group"), 1024)}});
  to_grey_ = program.kernel("to_grey", {64, 4});
  sample_ = program.kernel("sample_histogram");
  to_colours_ = program.kernel("to_colours", {256});
  match_ = program.kernel("match_histogram");
  to_bytes_ = program.kernel("to_bytes", {64, 4});
}

void Levels::make_grey(Queue& queue, const DeviceArray& picture) const {
  queue.launch(to_grey_, costing(30.0 * downsample_ * downsample_, {size_.width, size_.height}), picture, source_.width,
               source_.channels, downsample_, size_.width, size_.height, grey_);
}

void Levels::make_colours(Queue& queue, const DeviceArray& picture, const DeviceArray& colours) const {
  queue.launch(to_colours_, {source_.pixels()}, picture, source_.pixels(), source_.channels, range_, table_, colours);
}

void Levels::make_bytes(Queue& queue, const Levels& model) const {
  queue.launch(sample_, sample_.groups({1}, 5e6), grey_, size_.width * size_.height, range_, cumulative_);
  queue.launch(match_, {bins}, cumulative_, model.cumulative_, table_);
  queue.launch(to_bytes_, {size_.pitch / 4, size_.height}, grey_, size_.width, size_.height, range_, table_,
               size_.pitch, bytes_);
}

}  // namespace opticl::stereo

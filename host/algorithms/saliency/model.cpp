#include "algorithms/saliency/model.hpp"

namespace opticl::saliency {

Frames::Frames(const ArraySpec& spec) : dtype(spec.dtype), count(spec.rank() == 4 ? spec.shape[0] : 1) {
  constexpr int least_side = 32, most_side = 16384;
  const ArraySpec picture = spec.rank() == 4 ? ArraySpec{spec.dtype, {spec.shape.begin() + 1, spec.shape.end()}} : spec;
  if (picture.rank() == 2 || (picture.rank() == 3 && picture.shape[2] <= 4)) {
    const int height = picture.shape[0], width = picture.shape[1];
    if (std::min(width, height) < least_side || std::max(width, height) > most_side)
      refuse("saliency needs sides from {} to {} pixels, and this is {} x {}", least_side, most_side, width, height);
  }
  const PictureShape shape(picture);
  size = {shape.width, shape.height}, channels = shape.channels;
}

Program Frames::program(const Device& device, const char* file, const char* group, Macros macros) const {
  macros.insert({{"SOURCE", dtype}, {"CHANNELS", channels}, {"GROUP", device.group_size(group)}});
  return device.program(file, macros);
}

Reduced::Reduced(const Device& device, const Frames& frames, Size size, std::array<float, 4> brightness, int room)
    : size_(size),
      frames_(frames.count),
      brightness_(brightness),
      pixels_(frames.floats(device, std::max(size.count(), room), 4)) {
  if (!is_integer(frames.dtype)) {
    holed_ = frames.floats(device, size.count(), 4);
    close_ = device.program("saliency/reduced.cl").kernel("close_holes", {32, 4});
  }
  if (brightness[0] > 0) {
    previous_ = device.allocate(DType::float32, {size.count()});
    flicker_ = device.program("saliency/reduced.cl").kernel("add_flicker", {128});
  }
}

const DeviceArray& Reduced::complete(Queue& queue, bool follows) const {
  if (!holed_.empty())
    queue.launch(close_, costing(40'000, {size_.width, size_.height, frames_}), holed_, size_, pixels_);
  if (!previous_.empty())
    queue.launch(flicker_, costing(20.0 * frames_, {size_.count()}), pixels_, size_.count(), frames_, brightness_,
                 int{follows}, previous_);
  return pixels_;
}

}  // namespace opticl::saliency

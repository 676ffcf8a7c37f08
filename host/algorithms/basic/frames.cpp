#include "algorithms/basic/frames.hpp"

#include <charconv>

#include "runtime/fail.hpp"

namespace opticl {

Frames::Frames(const ArraySpec& spec) : cube(spec.rank() == 3) {
  if (spec.rank() != 2 && !cube)
    refuse("frames have the shape (H, W) or (T, H, W), and this is {}", to_string(spec.shape));
  if (cube) count = spec.length(0);
  height = spec.length(-2);
  width = spec.length(-1);
  if (std::max(height, width) > 1 << 15) refuse("{} has a side beyond 32768 pixels", to_string(spec.shape));
}

Shape Frames::each(Shape shape) const {
  if (cube) shape.insert(shape.begin(), count);
  return shape;
}

HostArray master_frame(const HostArray& calibration, const Frames& frames, std::string_view flag) {
  if (calibration.empty()) return {};
  const Frames given = concerning(flag, [&] { return Frames(calibration.spec()); });
  if (given.height != frames.height || given.width != frames.width) {
    refuse("{} is {} x {} pixels, but the frames are {} x {}", flag, given.width, given.height, frames.width,
           frames.height);
  }
  std::vector<double> sums(given.pixels());
  const HostArray cube = calibration.reshaped({given.count, given.pixels()});
  for (int frame = 0; frame < given.count; ++frame) {
    const HostArray floats = cube.slice(frame).converted(DType::float32);
    const auto values = floats.values<float>();
    for (std::size_t i = 0; i < sums.size(); ++i) sums[i] += double{values[i]} / given.count;
  }
  return HostArray::of(sums, {given.height, given.width}).converted(DType::float32);
}

Figure per_frame(const std::vector<double>& values, bool cube) { return cube ? Figure(values) : Figure(values.at(0)); }

}  // namespace opticl

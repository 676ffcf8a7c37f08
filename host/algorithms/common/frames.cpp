#include "algorithms/common/frames.hpp"

#include <charconv>
#include <opticl/fail.hpp>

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

Port frames_port(std::string name, std::string help) {
  return {.name = std::move(name),
          .kind = Kind::frames,
          .help = std::move(help),
          .dtypes = {DType::uint8, DType::uint16, DType::int16, DType::float32},
          .check_shape = [](const ArraySpec& spec) { Frames{spec}; }};
}

HostArray master_frame(const HostArray& calibration, const Frames& frames, std::string_view parameter) {
  if (calibration.empty()) return {};
  const Frames given = concerning(parameter, [&] { return Frames(calibration.spec()); });
  if (given.height != frames.height || given.width != frames.width) {
    refuse("{} is {} x {} pixels, but the frames are {} x {}", parameter, given.width, given.height, frames.width,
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

HostArray correction_of(const Frames& frames, const HostArray& dark, const HostArray& flat) {
  if (dark.empty() && flat.empty()) return {};
  const HostArray darks = master_frame(dark, frames, "`dark`");
  const HostArray flats = master_frame(flat, frames, "`flat`");
  HostArray correction(DType::complex64, {frames.height, frames.width});
  const auto pixels = correction.values<Complex>();
  if (!darks.empty()) std::ranges::copy(darks.values<float>(), pixels.begin());
  const auto responses = flats.empty() ? std::span<float>() : flats.values<float>();
  const auto lit_mean = [&](double offsets) {
    double sum = 0, count = 0;
    for (std::size_t i = 0; i < responses.size(); ++i) {
      const double response = responses[i] - offsets * pixels[i].real();
      if (std::isfinite(response)) sum += response, ++count;
    }
    return sum / count;
  };
  // A flat whose mean is about 1 is a finished gain table, which holds no dark signal.
  const double offsets = std::abs(lit_mean(0) - 1) < 0.2 ? 0 : 1;
  const double mean = lit_mean(offsets);
  if (!flats.empty() && !(mean > 0)) refuse("`flat` is no brighter than the dark frame");
  for (std::size_t i = 0; i < pixels.size(); ++i) {
    const double response = flats.empty() ? 1 : (responses[i] - offsets * pixels[i].real()) / mean;
    pixels[i].imag(response > 0.05 ? static_cast<float>(1 / response) : NAN);
  }
  return correction;
}

std::string in_frames(std::int64_t count, const Frames& frames) {
  return frames.cube ? " in " + std::to_string(count) + " of " + std::to_string(frames.count) + " frames" : "";
}

Figure per_frame(const std::vector<double>& values, bool cube) { return cube ? Figure(values) : Figure(values.at(0)); }

}  // namespace opticl

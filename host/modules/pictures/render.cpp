#include <algorithm>
#include <cmath>
#include <opencv2/imgproc.hpp>

#include "io/planes.hpp"
#include "modules/pictures/mat.hpp"
#include "modules/pictures/pictures.hpp"
#include "runtime/fail.hpp"
#include "runtime/integers.hpp"

namespace opticl::io {
namespace {

constexpr int longest_sheet_side = 8192;

/// Complex values are shown by the logarithm of their size.
HostArray real_values(const HostArray& array) {
  if (!is_complex(array.dtype())) return array;
  const HostArray complex = array.converted(DType::complex64);
  const auto values = complex.values<Complex>();
  HostArray sizes(DType::float32, array.shape());
  std::transform(values.begin(), values.end(), sizes.values<float>().begin(),
                 [](Complex value) { return std::log(std::abs(value)); });
  return sizes;
}

/// The first three channels, or the first of fewer.
HostArray displayable_channels(const HostArray& planes) {
  if (planes.spec().rank() == 3 || planes.shape()[3] == 3) return planes;
  const std::size_t stored = planes.shape()[3];
  const std::size_t kept = stored > 3 ? 3 : 1;
  Shape shape(planes.shape().begin(), planes.shape().end() - 1);
  if (kept == 3) shape.push_back(3);
  HostArray result(planes.dtype(), shape);
  visit(planes.dtype(), [&]<class T>(T) {
    const auto from = planes.values<T>();
    const auto to = result.values<T>();
    for (std::size_t i = 0; i < to.size(); ++i) to[i] = from[i / kept * stored + i % kept];
  });
  return result;
}

/// The range without its outermost thousandths, so that a hot pixel does not darken the rest.
std::pair<float, float> stretch_limits(std::span<const float> values) {
  const std::size_t step = values.size() / (1 << 20) | 1;
  std::vector<float> sample;
  for (std::size_t i = 0; i < values.size(); i += step + (step % 3 == 0 ? 2 : 0)) {
    if (std::isfinite(values[i])) sample.push_back(values[i]);
  }
  if (sample.empty()) return {0, 1};
  std::sort(sample.begin(), sample.end());
  const std::size_t tail = sample.size() / 2000;
  if (sample[tail] < sample[sample.size() - 1 - tail]) return {sample[tail], sample[sample.size() - 1 - tail]};
  return sample.front() < sample.back() ? std::pair(sample.front(), sample.back())
                                        : std::pair(sample[0] - 1, sample[0] + 1);
}

HostArray stretched(const HostArray& floats) {
  const auto values = floats.values<float>();
  const auto [low, high] = stretch_limits(values);
  HostArray bytes(DType::uint8, floats.shape());
  std::transform(values.begin(), values.end(), bytes.values<std::uint8_t>().begin(),
                 [low = low, high = high](float value) {
                   const double share = (double{value} - low) / (double{high} - low);
                   return share > 0 ? std::lround(255 * std::min(share, 1.0)) : 0;
                 });
  return bytes;
}

/// Missing values are black, which the colour map never is.
HostArray false_colour(const HostArray& floats) {
  const Shape& shape = floats.shape();
  const HostArray levels = stretched(floats);
  HostArray colours(DType::uint8, {shape[0], shape[1], shape[2], 3});
  for (int i = 0; i < shape[0]; ++i) {
    cv::Mat bgr;
    cv::applyColorMap(mat_of(levels.slice(i)), bgr, cv::COLORMAP_VIRIDIS);
    cv::cvtColor(bgr, mat_of(colours.slice(i)), cv::COLOR_BGR2RGB);
  }
  const auto values = floats.values<float>();
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (std::isnan(values[i])) std::fill_n(&colours.bytes()[3 * i], 3, std::byte{0});
  }
  return colours;
}

}  // namespace

HostArray render(const Output& output, bool keep_16_bits) {
  const HostArray planes = displayable_channels(real_values(as_planes(output)));
  const DType scale = output.scale.value_or(planes.dtype());
  if (output.kind == Kind::map) return false_colour(planes.converted(DType::float32));
  if (scale == DType::uint8 || (scale == DType::uint16 && keep_16_bits)) return planes.converted(scale);
  return stretched(planes.converted(DType::float32));
}

HostArray contact_sheet(const Output& output, bool keep_16_bits) {
  const int count = as_planes(output).shape()[0];
  const HostArray planes = render(output, keep_16_bits && count == 1);
  if (count == 1) return planes.slice(0);

  const int columns =
      output.kind == Kind::light_field ? output.array.shape()[1] : static_cast<int>(std::ceil(std::sqrt(count)));
  const int rows = divide_up(count, columns);
  const double zoom = std::min({1.0, 1.0 * longest_sheet_side / columns / planes.shape()[2],
                                1.0 * longest_sheet_side / rows / planes.shape()[1]});
  const cv::Size size(std::max(1, static_cast<int>(planes.shape()[2] * zoom)),
                      std::max(1, static_cast<int>(planes.shape()[1] * zoom)));
  constexpr int gap = 4;
  const bool captioned = std::ssize(output.labels) == count && size.width >= 64;
  const int caption_height = captioned ? std::max(16, size.width / 14) : 0;
  const cv::Size step(size.width + gap, size.height + caption_height + gap);
  Shape shape{rows * step.height + gap, columns * step.width + gap};
  if (planes.spec().rank() == 4) shape.push_back(3);
  HostArray sheet(DType::uint8, shape);
  cv::Mat canvas = mat_of(sheet);
  for (int i = 0; i < count; ++i) {
    const cv::Point corner(gap + i % columns * step.width, gap + i / columns * step.height);
    cv::resize(mat_of(planes.slice(i)), canvas(cv::Rect(corner, size)), size, 0, 0, cv::INTER_AREA);
    if (!captioned) continue;
    cv::putText(canvas, output.labels[i], corner + cv::Point(1, size.height + caption_height * 4 / 5),
                cv::FONT_HERSHEY_SIMPLEX, caption_height / 42.0, cv::Scalar::all(230), 1 + caption_height / 40,
                cv::LINE_AA);
  }
  return sheet;
}

}  // namespace opticl::io

#include <algorithm>
#include <cmath>
#include <numeric>
#include <opencv2/imgproc.hpp>
#include <opticl/fail.hpp>
#include <opticl/integers.hpp>
#include <opticl/kinds.hpp>
#include <opticl/parameter.hpp>

#include "modules/pictures/mat.hpp"
#include "modules/pictures/pictures.hpp"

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
Interval stretch_limits(std::span<const float> values) {
  const std::size_t step = values.size() / (1 << 18) | 1;
  std::vector<float> sample;
  for (std::size_t i = 0; i < values.size(); i += step + (step % 3 == 0 ? 2 : 0)) {
    if (std::isfinite(values[i])) sample.push_back(values[i]);
  }
  if (sample.empty()) return {0, 1};
  const auto tail = std::ssize(sample) / 2000;
  std::ranges::nth_element(sample, sample.begin() + tail);
  const float low = sample[tail];
  std::ranges::nth_element(sample, sample.end() - 1 - tail);
  if (const float high = sample.end()[-1 - tail]; low < high) return {low, high};
  const auto [least, most] = std::ranges::minmax(sample);
  return least < most ? Interval{least, most} : Interval{least - 1, least + 1};
}

HostArray stretched(const HostArray& floats, Interval range) {
  HostArray bytes(DType::uint8, floats.shape());
  std::ranges::transform(floats.values<float>(), bytes.values<std::uint8_t>().begin(),
                         [low = range.low, scale = 255 / (range.high - range.low)](float value) {
                           const double level = (value - low) * scale + 0.5;
                           return level > 0 ? std::min(level, 255.0) : 0;
                         });
  return bytes;
}

/// Missing values are black, which viridis never is.
HostArray false_colour(const HostArray& floats, Interval range, const std::string& name) {
  // In the order of colour_maps, after grey.
  constexpr std::array maps{cv::COLORMAP_VIRIDIS, cv::COLORMAP_MAGMA, cv::COLORMAP_INFERNO, cv::COLORMAP_PLASMA,
                            cv::COLORMAP_CIVIDIS, cv::COLORMAP_TURBO, cv::COLORMAP_TWILIGHT};
  std::vector<std::uint8_t> ramp(256);
  std::iota(ramp.begin(), ramp.end(), 0);
  cv::Mat table;
  cv::applyColorMap(ramp, table, maps.at(detail::find_choice(colour_maps(), name) - 1));
  const HostArray levels = stretched(floats, range);
  HostArray colours(DType::uint8, {floats.shape()[0], floats.shape()[1], floats.shape()[2], 3});
  const float* value = floats.values<float>().data();
  std::uint8_t* rgb = colours.values<std::uint8_t>().data();
  for (const std::uint8_t level : levels.values<std::uint8_t>()) {
    if (!std::isnan(*value++))
      std::reverse_copy(table.data + std::size_t{3} * level, table.data + std::size_t{3} * level + 3, rgb);
    rgb += 3;
  }
  return colours;
}

HostArray shown_values(const Output& output) { return displayable_channels(real_values(as_planes(output))); }

/// Empty where its values must be stretched.
std::optional<Interval> known_range(const Output& output) {
  if (output.look.range) return output.look.range;
  if (const auto white = output.metadata.white; white > 0) return Interval{0, *white};
  if (output.kind != Kind::map && output.scale.value_or(output.array.dtype()) == DType::uint8) return Interval{0, 255};
  return {};
}

}  // namespace

Interval shown_range(const Output& output) {
  if (const auto known = known_range(output)) return *known;
  const HostArray floats = shown_values(output).converted(DType::float32);
  return stretch_limits(floats.values<float>());
}

HostArray render(const Output& output, bool keep_16_bits) {
  const HostArray planes = shown_values(output);
  const DType scale = output.scale.value_or(planes.dtype());
  const bool full_scale = output.kind != Kind::map && !output.look.is_set();
  // A white below the type's largest value is stretched, unless 16 bits can keep the counts.
  if (full_scale && (scale == DType::uint8 ? !output.metadata.white : scale == DType::uint16 && keep_16_bits))
    return planes.converted(scale);
  const std::string colours = !output.look.colour_map.empty() ? output.look.colour_map
                              : output.kind == Kind::map      ? "viridis"
                                                              : "grey";
  const HostArray floats = planes.converted(DType::float32);
  const auto known = known_range(output);
  const Interval range = known ? *known : stretch_limits(floats.values<float>());
  if (colours == "grey" || planes.spec().rank() == 4) return stretched(floats, range);
  return false_colour(floats, range, colours);
}

HostArray join_pictures(const HostArrays& pictures) {
  const bool colour = std::ranges::any_of(pictures, [](const HostArray& each) { return each.spec().rank() == 3; });
  const int height = pictures.at(0).shape()[0];
  std::vector<cv::Mat> parts;
  for (const HostArray& picture : pictures) {
    cv::Mat& part = parts.emplace_back();
    const int width = std::max(static_cast<int>(std::int64_t{picture.shape()[1]} * height / picture.shape()[0]), 1);
    cv::resize(mat_of(picture), part, {width, height}, 0, 0, cv::INTER_AREA);
    if (colour && part.channels() == 1) cv::cvtColor(part, part, cv::COLOR_GRAY2RGB);
  }
  Shape shape{height, std::accumulate(parts.begin(), parts.end(), 0,
                                      [](int sum, const cv::Mat& part) { return sum + part.cols; })};
  if (colour) shape.push_back(3);
  HostArray joined(DType::uint8, shape);
  cv::hconcat(parts, mat_of(joined));
  return joined;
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

#include "io/render.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <opticl/fail.hpp>
#include <opticl/integers.hpp>
#include <opticl/kinds.hpp>
#include <opticl/parameter.hpp>

#include "io/drawing.hpp"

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
  const std::vector<Colour> table = map_colours(colour_maps().at(detail::find_choice(colour_maps(), name)));
  const HostArray levels = stretched(floats, range);
  HostArray colours(DType::uint8, {floats.shape()[0], floats.shape()[1], floats.shape()[2], 3});
  const float* value = floats.values<float>().data();
  std::uint8_t* rgb = colours.values<std::uint8_t>().data();
  for (const std::uint8_t level : levels.values<std::uint8_t>()) {
    if (!std::isnan(*value++)) std::ranges::copy(table[level], rgb);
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

HostArray side_by_side(const HostArrays& parts) {
  const int height = parts.at(0).shape()[0];
  const auto width_of = [&](const HostArray& part) {
    return std::max(static_cast<int>(std::int64_t{part.shape()[1]} * height / part.shape()[0]), 1);
  };
  Shape shape{height, std::transform_reduce(parts.begin(), parts.end(), 0, std::plus(), width_of)};
  if (std::ranges::any_of(parts, [](const HostArray& each) { return each.spec().rank() == 3; })) shape.push_back(3);
  HostArray joined(DType::uint8, shape);
  for (int left = 0; const HostArray& part : parts) {
    paste(part, joined, {left, 0, width_of(part), height});
    left += width_of(part);
  }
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
  const int width = std::max(1, static_cast<int>(planes.shape()[2] * zoom));
  const int height = std::max(1, static_cast<int>(planes.shape()[1] * zoom));
  constexpr int gap = 4;
  const bool captioned = std::ssize(output.labels) == count && width >= 64;
  const int caption_height = captioned ? std::max(16, width / 14) : 0;
  const int across = width + gap;
  const int down = height + caption_height + gap;
  Shape shape{rows * down + gap, columns * across + gap};
  if (planes.spec().rank() == 4) shape.push_back(3);
  HostArray sheet(DType::uint8, shape);
  for (int i = 0; i < count; ++i) {
    const Box box{gap + i % columns * across, gap + i / columns * down, width, height};
    paste(planes.slice(i), sheet, box);
    if (captioned) write_caption(output.labels[i], sheet, {box.left, box.top + height, width, caption_height});
  }
  return sheet;
}

}  // namespace opticl::io

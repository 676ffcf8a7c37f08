#include "algorithms/lightfield/sensor.hpp"

#include <fmt/format.h>

#include <cmath>
#include <numbers>

#include "algorithms/common/frames.hpp"

namespace opticl {
namespace {

Lattice stated_lattice(const LensletOptions& options) {
  const Numbers& pitch = *options.pitch;
  const Numbers origin = options.origin.value_or(Numbers{(pitch.front() - 1) / 2, (pitch.back() - 1) / 2});
  if (pitch.size() > 2 || origin.size() != 2) refuse("`pitch` is one number or x,y, and `origin` is x,y");
  return {{origin[0], origin[1]}, pitch.front(), {0, pitch.back()}};
}

/// The level that a twentieth of the pixels exceed.
float bright_level(const HostArray& white) {
  std::vector<float> sample;
  const auto values = white.values<float>();
  for (std::size_t i = 0; i < values.size(); i += values.size() >> 17 | 1) {
    if (std::isfinite(values[i])) sample.push_back(values[i]);
  }
  std::ranges::sort(sample);
  if (sample.empty() || sample[sample.size() * 19 / 20] <= 0) refuse("`white` is no brighter than the dark frame");
  return sample[sample.size() * 19 / 20];
}

/// Beyond half a view step, or a hundredth of a pixel of pitch, the views at the sensor's edge mix with their
/// neighbours.
bool is_doubtful(const LatticeFit& fit) { return fit.scatter > 0.5 || fit.pitch_error > 0.005; }

/// `sense` is that of its rotation, 1 or -1.
Lattice nominal_lattice(const Numbers& array, const PictureShape& shape, double sense) {
  if (array.size() != 5 || !(std::min(array[0], array[1]) >= 2 && std::max(array[0], array[1]) <= 256))
    refuse("`nominal-array` is a pitch along x and y of 2 to 256 pixels, a rotation, and an offset along x and y");
  const Point turn = std::polar(1.0, sense * array[2]);
  return {{(shape.width - 1) / 2.0 + array[3], (shape.height - 1) / 2.0 + array[4]},
          array[0] * turn,
          Point(array[0] / 2, array[1] * std::numbers::sqrt3 / 2) * turn,
          true};
}

/// Nothing documents the sense of a camera's stated rotation, so the picture decides. Empty if it shows no lattice, and
/// one is stated.
std::optional<LatticeFit> fit_near_nominal(const Device& device, const DeviceArray& picture, const DeviceArray& dark,
                                           const LensletOptions& options) {
  if (!options.nominal_array) return fit_lenslet_lattice(device, picture, dark, options.fft);
  for (const double sense : {1, -1}) {
    const Lattice nominal = nominal_lattice(*options.nominal_array, PictureShape(picture.spec()), sense);
    try {
      return fit_lenslet_lattice(device, picture, dark, options.fft, nominal);
    } catch (const InputError&) {
      continue;
    }
  }
  return {};
}

std::optional<LatticeFit> fit_to_raw(const Device& device, const LensletOptions& options, const DeviceArray& dark) try {
  const bool as_it_is = size_of(options.like.dtype()) <= 2;
  return fit_near_nominal(device, device.put(as_it_is ? options.like : options.like.converted(DType::float32)), dark,
                          options);
} catch (const InputError& error) {
  refuse("{}; give a `white` picture, or the `pitch`", error.message());
}

/// The zoom moves the lenslets' pictures most, and so it goes before the focus.
const PictureLibrary::Picture& nearest_white(const LensletOptions& options, const PictureShape& shape) {
  if (!options.lens_steps || options.lens_steps->size() != 2)
    refuse(
        "choosing among the pictures in `white` needs the `lens-steps` of zoom and focus, which a camera's own files "
        "state");
  const auto distance = [&](const PictureLibrary::Picture& picture) {
    const std::string text = header_text(picture.cards, "LFSTEPS");
    if (text.empty() || picture.shape != Shape{shape.height, shape.width})
      return std::pair<double, double>(INFINITY, 0);
    const Numbers steps = parsed<Numbers>(text);
    return std::pair(std::abs(steps.at(0) - (*options.lens_steps)[0]),
                     std::abs(steps.at(1) - (*options.lens_steps)[1]));
  };
  // A camera keeps two exposures for each setting, of which the later is the brighter.
  const auto& pictures = options.whites.pictures;
  const auto nearest = std::ranges::min_element(pictures.rbegin(), pictures.rend(), {}, distance);
  if (std::isinf(distance(*nearest).first))
    refuse("`white` holds no picture of {} x {} with its zoom and focus", shape.width, shape.height);
  return *nearest;
}

std::array<double, 3> mosaic_means(const HostArray& white, Bayer bayer) {
  const int width = white.shape()[1], red = static_cast<int>(bayer);
  std::array<double, 3> sums{};
  for (int i = 0; const float value : white.values<float>()) {
    const int site = i / width % 2 * 2 + i % width % 2;
    const int colour = site == red ? 0 : site == 3 - red ? 2 : 1;
    if (std::isfinite(value)) sums[colour] += colour == 1 ? value / 2 : value;
    ++i;
  }
  const double brightest = std::ranges::max(sums);
  for (double& sum : sums) sum /= brightest;
  return sums;
}

/// Less the dark one, or empty.
HostArray white_picture(const HostArray& given, const HostArray& dark, const Frames& frames) {
  HostArray mean = master_frame(given, frames, "`white`");
  if (mean.empty() || dark.empty()) return mean;
  HostArray white(mean.spec());
  std::ranges::transform(mean.values<float>(), dark.values<float>(), white.values<float>().begin(), std::minus());
  return white;
}

HostArray dark_picture(const LensletOptions& options, const Frames& frames) {
  if (!options.dark.empty() || !options.black_level) return master_frame(options.dark, frames, "`dark`");
  HostArray dark(DType::float32, {frames.height, frames.width});
  std::ranges::fill(dark.values<float>(), *options.black_level);
  return dark;
}

}  // namespace

Sensor::Sensor(const Device& device, const ArraySpec& raw, const LensletOptions& options)
    : shape(raw), bayer(options.bayer), channels(bayer ? 3 : shape.channels) {
  const Frames frames({{}, {shape.height, shape.width}});
  const auto* chosen = options.whites.pictures.empty() ? nullptr : &nearest_white(options, shape);
  if (chosen) white_name = chosen->name;
  const HostArray black = dark_picture(options, frames);
  const HostArray bright = white_picture(chosen ? chosen->read() : options.white, black, frames);
  dark = device.put(black);
  const DeviceArray lit = device.put(bright);
  if (!bright.empty()) {
    peak = bright_level(bright);
    if (bayer) white_colour = mosaic_means(bright, *bayer);
    white = device.allocate(lit.spec());
  }
  if (!options.pitch && !bright.empty())
    fit = concerning("`white`", [&] { return fit_near_nominal(device, lit, {}, options); });
  if (!options.pitch && bright.empty() && !options.like.empty()) fit = fit_to_raw(device, options, dark);
  lattice = fit             ? fit->lattice
            : options.pitch ? stated_lattice(options)
                            : nominal_lattice(options.nominal_array.value(), shape, 1);
  if (!fit && !options.pitch)
    warnings.emplace_back(
        "the picture shows no lattice, so the camera's nominal one was taken unchecked; give a `white` picture");
  if (fit && is_doubtful(*fit))
    warnings.push_back(
        fmt::format("the lattice fits poorly: parts of the picture lie {:.2f} pixels off it, and its pitch is "
                    "uncertain by {:.3f}; give as `white` a picture of an even scene",
                    fit->scatter, 2 * fit->pitch_error));
  if (!white.empty())
    device.compute().launch(device.program("lightfield/lenslet.cl", macros(raw.dtype)).kernel("mark_dead", {32, 4}),
                            {shape.width, shape.height}, lit, shape.width, shape.height, peak, white);
}

Macros Sensor::macros(DType dtype) const {
  return {{"SOURCE", dtype},
          {"CHANNELS", channels},
          {"BAYER", bayer ? static_cast<int>(*bayer) : -1},
          {"DARK", !dark.empty()},
          {"WHITE", !white.empty()},
          {"MAY_LACK_VALUES", !is_integer(dtype) || !dark.empty() || !white.empty()},
          {"CORNERS", lattice.hexagonal ? 3 : 1}};
}

}  // namespace opticl

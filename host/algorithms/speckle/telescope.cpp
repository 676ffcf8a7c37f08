#include "algorithms/speckle/telescope.hpp"

#include <bit>
#include <numbers>

#include "algorithms/wavefront/zernike.hpp"

namespace opticl::speckle {
namespace {

PhaseScreens screens_for(const Device& device, int count, int span, int side, FftBackend backend) {
  return {device, count, span, std::max<int>(side, std::bit_ceil<unsigned>(span * 3 / 2)), backend};
}

/// How far each sample is open. The edges are soft by a sample.
HostArray pupil_of(double diameter, double obscuration) {
  const auto span = static_cast<int>(diameter) + 2;
  HostArray open(DType::float32, {span, span});
  int i = 0;
  for (float& share : open.values<float>()) {
    const auto [y, x] = std::div(i++, span);
    const double radius = std::hypot(x - (std::ceil(diameter) - 1) / 2, y - (std::ceil(diameter) - 1) / 2);
    share = static_cast<float>(std::clamp((diameter + 1) / 2 - radius, 0.0, 1.0) *
                               (obscuration > 0 ? std::clamp(radius - (obscuration * diameter - 1) / 2, 0.0, 1.0) : 1));
  }
  return open;
}

/// Zernike's modes from the second on, made orthonormal over this pupil: each one's efficiency times its values, and
/// its values times the samples' weights.
HostArray modes_over(const Device& device, const HostArray& open, double diameter, const Numbers& efficiencies) {
  const int span = open.shape()[0], count = static_cast<int>(efficiencies.size());
  if (count < 2) return {};
  const auto middle = static_cast<float>(std::ceil(diameter) - 1) / 2;
  const HostArray table =
      wavefront::tabulate_zernike(device, span, span, {middle, middle, static_cast<float>(diameter / 2), 1, 0}, count);
  const auto weights = open.values<float>();
  const auto dot = [&](const Numbers& a, const Numbers& b) {
    double sum = 0;
    for (std::size_t i = 0; i < a.size(); ++i) sum += weights[i] * a[i] * b[i];
    return sum;
  };
  std::vector<Numbers> basis;
  HostArray modes(DType::complex64, {count - 1, span * span});
  for (int j = 0; j < count; ++j) {
    Numbers mode(weights.size(), 1);
    for (std::size_t i = 0; j > 0 && i < mode.size(); ++i)
      mode[i] = table.values<float>()[4 * ((j - 1) * mode.size() + i) + 2];
    for (const Numbers& earlier : basis)
      std::ranges::transform(mode, earlier, mode.begin(),
                             [along = dot(mode, earlier)](double a, double b) { return a - along * b; });
    std::ranges::transform(mode, mode.begin(), [norm = std::sqrt(dot(mode, mode))](double a) { return a / norm; });
    for (std::size_t i = 0; j > 0 && i < mode.size(); ++i)
      modes.values<Complex>()[(j - 1) * mode.size() + i] =
          Complex(std::complex(efficiencies[j], double{weights[i]}) * mode[i]);
    basis.push_back(std::move(mode));
  }
  return modes;
}

}  // namespace

Numbers by_mode(const HostArray& table) {
  const HostArray doubles = table.converted(DType::float64);
  const auto values = doubles.values<double>();
  const Shape& shape = table.shape();
  if (std::ranges::count_if(shape, [](int side) { return side > 1; }) <= 1) return {values.begin(), values.end()};
  if (shape.size() != 2 || shape[1] != 2)
    refuse("`ao-efficiency` is a list, or rows of Noll's number and an efficiency, and this has the shape {}",
           to_string(shape));
  // A column from 0 counts rows.
  const double first = values[0] == 0 ? 0 : 1;
  Numbers efficiencies;
  for (std::size_t i = 0; i < values.size(); i += 2) {
    const double index = values[i] - first;
    if (index != std::floor(index) || index < static_cast<double>(efficiencies.size()) || index >= most_ao_modes)
      refuse("the first column of `ao-efficiency` has Noll's numbers, rising to {} at most, and not {}", most_ao_modes,
             values[i]);
    efficiencies.resize(static_cast<std::size_t>(index));
    efficiencies.push_back(values[i + 1]);
  }
  return efficiencies;
}

double cutoff_of(double diameter, double wavelength, double pixel_scale) {
  return diameter * (pixel_scale * std::numbers::pi / 180 / 3600) / (wavelength * 1e-9);
}

Telescope::Telescope(const Device& device, int count, int side, double diameter, double obscuration, int sweep,
                     FftBackend backend, const Numbers& efficiencies)
    : count_(count),
      side_(side),
      diameter_(diameter),
      turbulence_(screens_for(device, count, static_cast<int>(diameter) + 2 + sweep, side, backend)),
      fft_(plan_fft(device, {{side, side}, count}, backend)),
      input_(device.allocate(DType::complex64, {count, side, side})),
      output_(device.allocate(input_.spec())),
      open_(device.put(pupil_of(diameter, obscuration))),
      modes_(device.put(modes_over(device, pupil_of(diameter, obscuration), diameter, efficiencies))),
      coefficients_(device.allocate(DType::float32, {count, static_cast<int>(efficiencies.size()) + 1})),
      project_(device.program("speckle/telescope.cl").kernel("project_modes", {32})),
      pupil_waves_(device.program("speckle/telescope.cl").kernel("pupil_waves", {32, 4})),
      intensity_(device.program("speckle/telescope.cl").kernel("intensity", {256})) {}

const DeviceArray& Telescope::draw_screens(Queue& queue, int seed, int first) {
  return screens_ = turbulence_.enqueue(queue, seed, first);
}

const DeviceArray& Telescope::point_images(Queue& queue, double d_over_r0, double share, Bin place) const {
  const int values = count_ * side_ * side_, span = open_.shape()[0], modes = modes_.empty() ? 0 : modes_.shape()[0];
  queue.launch(project_, costing(15.0 * span * span, {modes, count_}), screens_, screens_.shape()[1], place, modes_,
               modes, span, coefficients_);
  queue.launch(pupil_waves_, costing(15.0 * modes, {side_, side_, count_}), screens_, screens_.shape()[1], place,
               static_cast<float>(std::pow(d_over_r0 / diameter_, 5.0 / 6)), open_, span, modes_, modes, coefficients_,
               static_cast<float>(share), side_, input_);
  fft_->enqueue(queue, input_, output_);
  queue.launch(intensity_, {values}, output_, values, input_);
  return input_;
}

const DeviceArray& Telescope::transfer_functions(Queue& queue, double d_over_r0, double share) const {
  fft_->enqueue(queue, point_images(queue, d_over_r0, share), output_);
  return output_;
}

}  // namespace opticl::speckle

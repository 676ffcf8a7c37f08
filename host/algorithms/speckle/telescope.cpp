#include "algorithms/speckle/telescope.hpp"

#include <bit>
#include <numbers>

namespace opticl::speckle {
namespace {

PhaseScreens screens_for(const Device& device, int count, int span, int side, FftBackend backend) {
  return {device, count, span, std::max<int>(side, std::bit_ceil<unsigned>(span * 3 / 2)), backend};
}

}  // namespace

double cutoff_of(double diameter, double wavelength, double pixel_scale) {
  return diameter * (pixel_scale * std::numbers::pi / 180 / 3600) / (wavelength * 1e-9);
}

Telescope::Telescope(const Device& device, int count, int side, double diameter, double obscuration, int sweep,
                     FftBackend backend)
    : count_(count),
      side_(side),
      diameter_(diameter),
      obscuration_(static_cast<float>(obscuration)),
      turbulence_(screens_for(device, count, static_cast<int>(diameter) + 2 + sweep, side, backend)),
      fft_(plan_fft(device, {{side, side}, count}, backend)),
      input_(device.allocate(DType::complex64, {count, side, side})),
      output_(device.allocate(input_.spec())),
      pupil_waves_(device.program("speckle/telescope.cl").kernel("pupil_waves", {32, 4})),
      intensity_(device.program("speckle/telescope.cl").kernel("intensity", {256})) {}

void Telescope::draw_screens(Queue& queue, int seed, int first) { screens_ = turbulence_.enqueue(queue, seed, first); }

const DeviceArray& Telescope::point_images(Queue& queue, double d_over_r0, Bin place) const {
  const int values = count_ * side_ * side_;
  queue.launch(pupil_waves_, {side_, side_, count_}, screens_, screens_.shape()[1], place,
               static_cast<float>(std::pow(d_over_r0 / diameter_, 5.0 / 6)), static_cast<float>(diameter_),
               obscuration_, side_, input_);
  fft_->enqueue(queue, input_, output_);
  queue.launch(intensity_, {values}, output_, values, input_);
  return input_;
}

const DeviceArray& Telescope::transfer_functions(Queue& queue, double d_over_r0) const {
  fft_->enqueue(queue, point_images(queue, d_over_r0), output_);
  return output_;
}

}  // namespace opticl::speckle

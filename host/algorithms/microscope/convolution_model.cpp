#include <cmath>
#include <opticl/fail.hpp>

#include "algorithms/microscope/solver.hpp"

namespace opticl::microscope {
namespace {

/// Along x and y: how far the response's light lies from its middle pixel, without the faintest twentieth.
std::array<int, 2> reach_of(const HostArray& psf) {
  constexpr double kept_share = 0.95;
  const std::array size{psf.shape()[2], psf.shape()[1]};
  std::array<int, 2> reach{};
  for (const int axis : {0, 1}) {
    Numbers light(size[axis] / 2 + 1);
    double total = 0;
    for (std::int64_t i = 0; const float value : psf.values<float>()) {
      const std::int64_t place = (axis ? i / size[0] : i) % size[axis];
      light[std::abs(place - size[axis] / 2)] += value > 0 ? value : 0;
      total += value > 0 ? value : 0;
      ++i;
    }
    if (!(total > 0 && std::isfinite(total))) refuse("`psf` holds no light");
    for (double sum = light[0]; sum < kept_share * total;) sum += light[++reach[axis]];
  }
  return reach;
}

/// Each plane sums to 1, and has its middle pixel first.
HostArray wrapped(const HostArray& psf, std::array<int, 2> padded) {
  const int height = psf.shape()[1], width = psf.shape()[2];
  HostArray planes(DType::float32, {psf.shape()[0], padded[1], padded[0]});
  for (int plane = 0; plane < psf.shape()[0]; ++plane) {
    const auto from = psf.slice(plane).values<float>(), to = planes.slice(plane).values<float>();
    double total = 0;
    for (const float value : from) total += value > 0 ? value : 0;
    for (int i = 0; i < height * width; ++i) {
      const int x = (i % width - width / 2 + padded[0]) % padded[0],
                y = (i / width - height / 2 + padded[1]) % padded[1];
      if (from[i] > 0) to[std::int64_t{y} * padded[0] + x] += static_cast<float>(from[i] / total);
    }
  }
  return planes;
}

class ConvolutionSolver : public Solver {
 public:
  ConvolutionSolver(const Device& device, const LightField& field, const HostArray& psf, GridSize plane,
                    const DeconvolveOptions& options)
      : size_{field.width, field.height},
        volume_size_{plane.columns, plane.rows},
        planes_(psf.shape()[0]),
        channels_(field.channels),
        iterations_(options.iterations),
        program_(device.program("microscope/convolution.cl", {{"SOURCE", field.dtype}, {"CHANNELS", channels_}})) {
    for (const int axis : {0, 1}) {
      corner_[axis] = size_[axis] / 2 - volume_size_[axis] / 2;
      // Light that leaves the sensor must not come round to its other side.
      padded_[axis] =
          quick_fft_length(options.fft, size_[axis] + std::max(psf.shape()[2 - axis] / 2 + 1 - corner_[axis], 0));
    }
    for (const bool inverse : {false, true}) {
      of_planes_[inverse] = plan_fft(device, {{padded_[1], padded_[0]}, planes_, inverse, true}, options.fft);
      of_picture_[inverse] = plan_fft(device, {{padded_[1], padded_[0]}, 1, inverse, true}, options.fft);
    }
    const FftProblem many{{padded_[1], padded_[0]}, planes_, false, true}, one{many.lengths, 1, false, true};
    for (DeviceArray* array : {&ahead_, &pulls_, &coverage_}) *array = device.allocate(many.input());
    for (DeviceArray* array : {&responses_, &spectra_}) *array = device.allocate(many.output());
    for (DeviceArray* array : {&explained_, &ratios_}) *array = device.allocate(one.input());
    spectrum_ = device.allocate(one.output());
    of_planes_[0]->enqueue(device.compute(), device.put(wrapped(psf, padded_).reshaped(many.input().shape)),
                           responses_);
    device.compute().fill(ahead_);
  }

  void enqueue(Queue& queue, const DeviceArray& views, const DeviceArray& volume) const override {
    const auto values = static_cast<int>(spectrum_.spec().count());
    for (int channel = 0; channel < channels_; ++channel) {
      const auto pull = [&](const DeviceArray& explained, int iteration, const DeviceArray& to) {
        queue.launch(program_.kernel("compare_pictures", {32, 4}), {padded_[0], padded_[1]}, views, size_, channel,
                     padded_, explained, least_explained_at(iteration), ratios_);
        of_picture_[0]->enqueue(queue, ratios_, spectrum_);
        queue.launch(program_.kernel("spread_spectrum", {256}), {values, planes_}, spectrum_, responses_, values,
                     spectra_);
        of_planes_[1]->enqueue(queue, spectra_, to);
      };
      const auto advance = [&](const DeviceArray& pulls, float momentum) {
        queue.launch(program_.kernel("advance_planes", {32, 4}), costing(150, {padded_[0], padded_[1], planes_}), pulls,
                     coverage_, padded_, corner_, volume_size_, channel, momentum, volume, ahead_);
      };
      pull({}, 0, coverage_);
      advance({}, 0);
      for (int i = 0; i < iterations_; ++i) {
        of_planes_[0]->enqueue(queue, ahead_, spectra_);
        queue.launch(program_.kernel("sum_spectra", {256}), costing(20.0 * planes_, {values}), spectra_, responses_,
                     values, planes_, spectrum_);
        of_picture_[1]->enqueue(queue, spectrum_, explained_);
        pull(explained_, std::max(i, 1), pulls_);
        advance(pulls_, momentum_at(i));
      }
    }
  }

 private:
  std::array<int, 2> size_, volume_size_, corner_{}, padded_{};
  int planes_, channels_, iterations_;
  Program program_;
  /// Forward and inverse.
  std::array<std::shared_ptr<const FftPlan>, 2> of_planes_, of_picture_;
  DeviceArray responses_, spectra_, spectrum_, ahead_, pulls_, coverage_, explained_, ratios_;
};

}  // namespace

Model convolution_model(const LightField& field, const DeconvolveOptions& options) {
  if (field.views() != 1) refuse("a `psf` of (P, h, w) goes with one picture, and this has {} views", field.views());
  const HostArray psf = options.psf.converted(DType::float32);
  if (psf.shape()[1] > 2 * field.height || psf.shape()[2] > 2 * field.width)
    refuse("`psf` is over twice as large as the picture");
  // Where the response has spots far apart, the field is what stays on the sensor in all of them.
  const auto side_of = [](int sensor, int reach) {
    return 8 * reach < sensor ? sensor : std::max(sensor - 2 * reach, sensor / 8 + 1);
  };
  const auto [across, down] = reach_of(psf);
  Model model{{side_of(field.height, down), side_of(field.width, across)}, 1, ViewMask(1, true)};
  model.plan = [=, plane = model.plane](const Device& device, const LightField& whole) {
    return std::make_unique<ConvolutionSolver>(device, whole, psf, plane, options);
  };
  return model;
}

}  // namespace opticl::microscope

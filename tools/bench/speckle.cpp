#include <fmt/format.h>

#include <cmath>
#include <opticl/speckle.hpp>

#include "bench/bench.hpp"

namespace opticl::bench {
namespace {

/// The Laplacian over two pixels, away from the borders. It is where the bispectrum gains on the aligned mean.
HostArray fine_detail(const HostArray& image) {
  constexpr int border = 10;
  const int width = image.shape()[1], inner = width - 2 * border;
  const auto values = image.values<float>();
  return array_of({image.shape()[0] - 2 * border, inner}, [&](int i) {
    const int at = (i / inner + border) * width + i % inner + border;
    return 4 * values[at] - values[at - 2] - values[at + 2] - values[at - 2 * width] - values[at + 2 * width];
  });
}

double standard_deviation(const HostArray& image) {
  double sum = 0, squares = 0;
  for (const double value : image.values<float>()) {
    sum += value;
    squares += value * value;
  }
  const auto count = static_cast<double>(image.spec().count());
  return std::sqrt(squares / count - std::pow(sum / count, 2));
}

std::vector<Measure> restoration_measures(const HostArray& truth, double d_over_r0) {
  const auto detail = [=](const Outcome& run) {
    return 1 - correlation(fine_detail(truth), fine_detail(run["image"]));
  };
  const auto contrast = [=](const Outcome& run) {
    return std::abs(standard_deviation(run["image"]) / standard_deviation(truth) - 1);
  };
  const auto seeing = [=](const Outcome& run) { return std::abs(run.figure("d_over_r0")[0] / d_over_r0 - 1); };
  return {{"fine detail", detail, 0.17}, {"contrast", contrast, 0.2}, {"r0", seeing, 0.15}};
}

}  // namespace

Workload speckle(const Device& device, Size size) {
  const bool tiny = size == Size::tiny;
  const GridSize frame{side_for(size, 96, 256, 1984), side_for(size, 96, 256, 2304)};
  const int frames = tiny ? 32 : 100, tile = tiny ? 64 : 128;
  const double d_over_r0 = tiny ? 8 : 10;
  const FftBackend backend = tiny ? FftBackend::pease : FftBackend::vkfft;
  const HostArrays scene =
      SpeckleScene(device, {.size = frame, .frames = frames, .d_over_r0 = d_over_r0, .fft = backend}).run({});
  return {.description = fmt::format("{} frames of {} x {}, 16 bit, {}-pixel tiles at half overlap", frames,
                                     frame.columns, frame.rows, tile),
          .plan = plan_of<Speckle>(
              scene[0].spec(), {.diameter = 1, .wavelength = 706, .pixel_scale = 0.051, .tile = tile, .fft = backend}),
          .inputs = {scene[0]},
          .error =
              [truth = scene[1]](const HostArrays& outputs) {
                const bool whole =
                    std::ranges::none_of(outputs[0].values<float>(), [](float value) { return std::isnan(value); });
                return whole ? 1 - correlation(truth, outputs[0]) : NAN;
              },
          .tolerance = tiny ? 0.055 : 0.04,
          .measures = restoration_measures(scene[1], d_over_r0)};
}

}  // namespace opticl::bench

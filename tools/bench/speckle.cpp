#include <fmt/format.h>

#include <opticl/speckle.hpp>

#include "bench/bench.hpp"

namespace opticl::bench {
namespace {

/// One less the correlation.
double unlikeness(const HostArray& truth, const HostArray& result) {
  const auto a = truth.values<float>(), b = result.values<float>();
  const auto count = static_cast<double>(a.size());
  double sum_a = 0, sum_b = 0, aa = 0, ab = 0, bb = 0;
  for (std::size_t i = 0; i < a.size(); ++i) {
    const double x = a[i], y = b[i];
    sum_a += x, sum_b += y, aa += x * x, ab += x * y, bb += y * y;
  }
  return 1 - (ab - sum_a * sum_b / count) / std::sqrt((aa - sum_a * sum_a / count) * (bb - sum_b * sum_b / count));
}

}  // namespace

Workload speckle(const Device& device, Size size) {
  const bool tiny = size == Size::tiny;
  const GridSize frame{side_for(size, 48, 256, 1984), side_for(size, 48, 256, 2304)};
  const int frames = tiny ? 12 : 100, tile = tiny ? 64 : 128;
  const FftBackend backend = tiny ? FftBackend::pease : FftBackend::vkfft;
  const HostArrays scene =
      SpeckleScene(device, {.size = frame, .frames = frames, .d_over_r0 = tiny ? 4.0 : 10.0, .fft = backend}).run({});
  return {fmt::format("{} frames of {} x {}, 16 bit, {}-pixel tiles at half overlap", frames, frame.columns, frame.rows,
                      tile),
          plan_of<Speckle>(scene[0].spec(),
                           {.diameter = 1, .wavelength = 706, .pixel_scale = 0.051, .tile = tile, .fft = backend}),
          {scene[0]},
          [truth = scene[1]](const HostArrays& outputs) { return unlikeness(truth, outputs[0]); },
          tiny ? 0.1 : 0.04};
}

}  // namespace opticl::bench

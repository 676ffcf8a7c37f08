#include <fmt/core.h>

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

Workload speckle(GridSize size, int frames, const Device& device, bool small) {
  if (small) size = {256, 256};
  const HostArrays scene = SpeckleScene(device, {.size = size, .frames = frames}).run({});
  return {fmt::format("{} frames of {} x {}, 16 bit, 128-pixel tiles at half overlap", frames, size.columns, size.rows),
          std::make_unique<Speckle>(device, scene[0].spec(), SpeckleOptions{1, 706, 0.051}),
          {scene[0]},
          [truth = scene[1]](const HostArrays& outputs) { return unlikeness(truth, outputs[0]); },
          0.04};
}

}  // namespace opticl::bench

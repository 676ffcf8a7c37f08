#include <fmt/format.h>

#include <cmath>
#include <opticl/discrete_line.hpp>
#include <opticl/lightfield.hpp>

#include "bench/bench.hpp"

namespace opticl::bench {
namespace {

/// The largest difference from the definition, over a scattered sample of the values.
double largest_error(const HostArray& light_field, const HostArray& stack) {
  const int n = light_field.shape()[0];
  const auto views = light_field.values<std::uint8_t>();
  const auto planes = stack.values<float>();
  if (std::any_of(planes.begin(), planes.end(), [](float value) { return std::isnan(value); })) return NAN;
  const std::int64_t side = stack.shape()[1];
  double worst = 0;
  for (std::int64_t i = 0; i < std::ssize(planes); i += side < 64 ? 7 : 997) {
    const int slope = static_cast<int>(i / (3 * side * side)) - (n - 1);
    double sum = 0;
    int count = 0;
    for (int view = 0; view < n * n; ++view) {
      const std::int64_t y = i / (3 * side) % side - afst_shift(n, slope, view / n);
      const std::int64_t x = i / 3 % side - afst_shift(n, slope, view % n);
      if (y < 0 || y >= side || x < 0 || x >= side) continue;
      sum += views[((view * side + y) * side + x) * 3 + i % 3];
      ++count;
    }
    worst = std::max(worst, std::abs(planes[i] - sum / count));
  }
  return worst;
}

}  // namespace

Workload focal_stack(int n, const Device& device, Size size) {
  const int side = side_for(size, 16, 64, 256);
  const HostArray views = LightFieldScene(device, {.views = {n, n}, .size = {side, side}, .noise = 2}).run({})[0];
  return {fmt::format("aFST, {0} x {0} views of {1} x {1} RGB bytes, {2} planes", n, side, 2 * n - 1),
          plan_of<FocalStack>(views.spec()),
          {views},
          [views](const HostArrays& outputs) { return largest_error(views, outputs[0]); },
          1e-4};
}

}  // namespace opticl::bench

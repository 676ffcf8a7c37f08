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
  const std::int64_t height = stack.shape()[1], width = stack.shape()[2];
  double worst = 0;
  for (std::int64_t i = 0; i < std::ssize(planes); i += height < 64 ? 7 : 997) {
    const int slope = static_cast<int>(i / (3 * height * width)) - (n - 1);
    double sum = 0;
    int count = 0;
    for (int view = 0; view < n * n; ++view) {
      const std::int64_t y = i / (3 * width) % height - afst_shift(n, slope, view / n);
      const std::int64_t x = i / 3 % width - afst_shift(n, slope, view % n);
      if (y < 0 || y >= height || x < 0 || x >= width) continue;
      sum += views[((view * height + y) * width + x) * 3 + i % 3];
      ++count;
    }
    worst = std::max(worst, std::abs(planes[i] - sum / count));
  }
  return worst;
}

/// The same for bilinear samples, at planes from -1 to 1.
double largest_bilinear_error(const HostArray& light_field, const HostArray& stack) {
  const int n = light_field.shape()[0], side = stack.shape()[1];
  const auto views = light_field.values<std::uint8_t>();
  const auto planes = stack.values<float>();
  if (std::any_of(planes.begin(), planes.end(), [](float value) { return std::isnan(value); })) return NAN;
  double worst = 0;
  for (int i = 0; i < std::ssize(planes); i += side < 64 ? 7 : 997) {
    const int slope = i / (3 * side * side) - (n - 1);
    const auto place = [&](int pixel, int view) { return pixel - slope * (view - (n - 1) / 2.0) / (n - 1); };
    double sum = 0, count = 0;
    for (int view = 0; view < n * n; ++view) {
      const double x = place(i / 3 % side, view % n), y = place(i / (3 * side) % side, view / n);
      if (std::min(x, y) < 0 || std::max(x, y) > side - 1) continue;
      const auto at = [&](double column, double row) {
        return views[static_cast<std::size_t>(((1.0 * view * side + row) * side + column) * 3) + i % 3];
      };
      const auto along = [&](double row) {
        return std::lerp(1.0 * at(std::floor(x), row), 1.0 * at(std::ceil(x), row), x - std::floor(x));
      };
      sum += std::lerp(along(std::floor(y)), along(std::ceil(y)), y - std::floor(y)), ++count;
    }
    worst = std::max(worst, std::abs(planes[i] - sum / count));
  }
  return worst;
}

HostArray noisy_views(const Device& device, int n, GridSize size) {
  return LightFieldScene(device, {.views = {n, n}, .size = size, .noise = 2}).run({})[0];
}

}  // namespace

Workload focal_stack(int n, bool oblong, const Device& device, Size size) {
  // A Lytro Illum has 13 x 13 views of 434 x 625.
  const int height = side_for(size, 16, 64, oblong ? 434 : 256);
  const int width = oblong ? height * 625 / 434 : height;
  const HostArray views = noisy_views(device, n, {height, width});
  return {fmt::format("aFST, {0} x {0} views of {1} x {2} RGB bytes, {3} planes", n, height, width, 2 * n - 1),
          plan_of<FocalStack>(views.spec()),
          {views},
          [views](const HostArrays& outputs) { return largest_error(views, outputs[0]); },
          1e-4};
}

Workload shift_add(const Device& device, Size size) {
  const int n = size == Size::tiny ? 4 : 16, side = side_for(size, 16, 64, 256);
  const HostArray views = noisy_views(device, n, {side, side});
  return {fmt::format("bilinear, {0} x {0} views of {1} x {1} RGB bytes, {2} planes", n, side, 2 * n - 1),
          plan_of<FocalStack>(views.spec(), {FocalMethod::shift_add, Sweep{-1, 1, 2 * n - 1}}),
          {views},
          [views](const HostArrays& outputs) { return largest_bilinear_error(views, outputs[0]); },
          1e-3};
}

}  // namespace opticl::bench

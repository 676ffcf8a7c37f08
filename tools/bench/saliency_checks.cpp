#include <cmath>

#include "bench/bench.hpp"

namespace opticl::bench {
namespace {

/// The pixels from a map's peak to a place.
double peak_distance(const HostArray& map, int x, int y) {
  const auto values = map.values<float>();
  const auto [row, column] =
      std::div(static_cast<int>(std::ranges::max_element(values) - values.begin()), map.shape()[1]);
  return std::hypot(column - x, row - y);
}

/// The frames come one at a time, as a video's do.
Workload motion(const Device& /*device*/, Size /*size*/) {
  constexpr int height = 48, width = 64;
  const HostArray clip = array_of({2, height, width}, [](int i) {
    const int x = i % width, y = i / width % height, frame = i / width / height;
    return speck(x + (x / 16 == 2 && y / 16 == 1 ? -2 : 2) * frame + 8, y);
  });
  const auto plan = [first = clip.slice(0)](const Device& on) {
    auto planned = std::make_unique<Saliency>(on, first.spec(), SaliencyOptions{.weights = {0, 0, 0}, .motion = 1});
    planned->run({first});
    return planned;
  };
  return {"a patch that moves against the rest",
          plan,
          {clip.slice(1)},
          [](const HostArrays& outputs) { return peak_distance(outputs[0], 40, 24); },
          12};
}

Workload stripes(const Device& /*device*/, Size /*size*/) {
  constexpr int side = 128;
  const HostArray picture = array_of({side, side}, [](int i) -> double {
    const auto [y, x] = std::div(i, side);
    if (std::hypot(x - 32, y - 88) < 14) return NAN;
    return 128 + (std::hypot(x - 88, y - 48) < 20 ? 100 * std::sin(x * 0.4) : 0);
  });
  return {"a patch of stripes, and a hole that is no feature",
          plan_of<Saliency>(picture.spec(), {.weights = {0, 0, 1}}),
          {picture},
          [](const HostArrays& outputs) { return peak_distance(outputs[0], 88, 48); },
          16};
}

/// Its colour is far weaker than the picture's changes of brightness, until they are whitened.
Workload faint_tint(const Device& /*device*/, Size /*size*/) {
  constexpr int side = 128;
  const HostArray picture = array_of({side, side, 3}, [](int i) {
    const auto [y, x] = std::div(i / 3, side);
    const double tint = std::hypot(x - 88, y - 48) < 12 ? 5 * (1 - i % 3) : 0;
    const double lighter = std::hypot(x - 36, y - 84) < 12 ? 30 : 0;
    return 30 + 1.5 * x + lighter + tint;
  });
  return {"a faint tint on a ramp",
          plan_of<Saliency>(picture.spec(), {.model = SaliencyModel::bms}),
          {picture},
          [](const HostArrays& outputs) { return peak_distance(outputs[0], 88, 48); },
          12};
}

}  // namespace

std::vector<Case> saliency_checks() {
  return {{"saliency-motion", {"saliency"}, motion},
          {"saliency-orientation", {"saliency"}, stripes},
          {"saliency-tint", {"saliency"}, faint_tint}};
}

}  // namespace opticl::bench

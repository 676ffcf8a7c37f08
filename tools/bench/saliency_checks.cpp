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
  constexpr int height = 48, width = 96;
  const HostArray clip = array_of({2, height, width}, [](int i) {
    const int x = i % width, y = i / width % height, frame = i / width / height;
    return speck(x + (x / 16 == 2 && y / 16 == 1 ? 8 : 12) * frame + 8, y);
  });
  const auto plan = [first = clip.slice(0)](const Device& on) {
    auto planned = std::make_unique<Saliency>(on, first.spec(), SaliencyOptions{.weights = {0, 0, 0}, .motion = 1});
    planned->run({first});
    return planned;
  };
  return {"a patch that moves against a pan",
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

/// Six bars, of which the one furthest from the middle lies flat.
Workload odd_bar(const Device& /*device*/, Size /*size*/) {
  const HostArray picture = array_of({128, 192}, [](int i) {
    const auto [y, x] = std::div(i, 192);
    const int across = std::abs(x % 64 - 32), down = std::abs(y % 64 - 32);
    return (x < 64 && y < 64 ? across < 9 && down < 3 : across < 3 && down < 9) ? 20 : 200;
  });
  return {"one bar that is turned",
          plan_of<Saliency>(picture.spec()),
          {picture},
          [](const HostArrays& outputs) { return peak_distance(outputs[0], 32, 32); },
          10};
}

}  // namespace

std::vector<Case> saliency_checks() {
  return {{"saliency-motion", {"saliency"}, motion},
          {"saliency-orientation", {"saliency"}, stripes},
          {"saliency-rarity", {"saliency"}, odd_bar},
          {"saliency-tint", {"saliency"}, faint_tint}};
}

}  // namespace opticl::bench

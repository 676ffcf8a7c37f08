#include <fmt/format.h>

#include <cmath>

#include "bench/bench.hpp"

namespace opticl::bench {

Workload match(MatchMethod method, const Device& device, Size size) {
  const int side = side_for(size, 48, 400, 2850);
  const bool grow = method == MatchMethod::grow;
  const Interval range{0, size == Size::tiny ? 17 : size == Size::small ? 63 : 127.0};
  const HostArrays scene =
      StereoScene(device, {.size = {side, side}, .disparities = range, .smooth = grow || size == Size::tiny}).run({});
  MatchOptions options{{.method = method}, range};
  std::vector<double> seeds;
  for (const auto& [x, y] : {std::pair(2, 2), {1, 1}, {3, 1}, {1, 3}, {3, 3}}) {
    const int column = x * side / 4, row = y * side / 4;
    seeds.insert(seeds.end(),
                 {1.0 * column, 1.0 * row, 1.0 * column - scene[2].values<float>()[row * side + column], 1.0 * row});
  }
  // Verifying also finds seeds, refines and fills.
  if (size == Size::tiny)
    options.window = 9, options.step = 8, options.speckle = 20, options.least_squares = true, options.fill = grow;
  if (grow && size != Size::tiny) options.seeds = HostArray::of(seeds, {5, 4});
  return {fmt::format("{0} x {0} pair, {1}", side,
                      grow ? "5 seeds, step 4, template 11, 25 x 25 positions"
                           : fmt::format("{} disparities, 8 paths", range.high + 1)),
          [options, spec = scene[0].spec()](const Device& on) {
            return std::make_unique<Match>(on, std::vector{spec, spec}, options);
          },
          {scene[0], scene[1]},
          [truth = scene[2]](const HostArrays& outputs) { return share_wrong(truth, outputs[0], 1); },
          size == Size::tiny ? 0.2 : 0.04};
}

/// A pole three pixels wide stands far before a wall.
static Workload pole_before_wall() {
  constexpr int width = 360, height = 32, pole = 320, near = 270, far = 6;
  const auto picture = [](int right) {
    return array_of({height, width}, [=](int i) {
      const auto [y, x] = std::div(i, width);
      const int on_pole = x + right * near - pole;
      return on_pole >= 0 && on_pole < 3 ? speck(on_pole + 900, y) : 96 + speck((x + right * far) / 2, y / 2) / 4;
    });
  };
  const HostArray truth = array_of({height, width}, [](int i) {
    return i % width == pole + 1 ? near : i % width > 80 && i % width < 300 ? double{far} : NAN;
  });
  const HostArray on_pole = array_of({height, width}, [](int i) { return i % width == pole + 1 ? double{near} : NAN; });
  return {
      .description = "a thin pole far before a wall",
      .plan =
          [spec = truth.spec()](const Device& on) {
            return std::make_unique<Match>(on, std::vector{spec, spec},
                                           MatchOptions{{.speckle = 20, .p2 = 40}, Interval{0, 299}});
          },
      .inputs = {picture(0), picture(1)},
      .error = [=](const HostArrays& outputs) { return share_wrong(truth, outputs[0], 1); },
      .tolerance = 0.02,
      .measures = {{"the pole", [=](const Outcome& run) { return share_wrong(on_pole, run["disparity"], 1); }, 0.3}}};
}

Workload wide_match(const Device& device, Size size) {
  if (size == Size::tiny) return pole_before_wall();
  const int side = side_for(size, 0, 1024, 2850);
  const Interval range{0, size == Size::small ? 383 : 1023.0};
  const HostArrays scene = StereoScene(device, {.size = {side, side}, .disparities = range}).run({});
  return {fmt::format("{0} x {0} pair, {1} disparities from coarse to fine, 8 paths", side, range.high + 1),
          [options = MatchOptions{{}, range}, spec = scene[0].spec()](const Device& on) {
            return std::make_unique<Match>(on, std::vector{spec, spec}, options);
          },
          {scene[0], scene[1]},
          [truth = scene[2]](const HostArrays& outputs) { return share_wrong(truth, outputs[0], 1); },
          0.04};
}

Workload road(const Device& device, Size size) {
  const int width = side_for(size, 100, 1242, 1242), height = width * 375 / 1242;
  const Interval range{0, size == Size::tiny ? 17 : 127.0};
  const HostArrays scene =
      StereoScene(device, {.size = {height, width}, .disparities = range, .smooth = size == Size::tiny}).run({});
  return {fmt::format("{} x {} pair, {} disparities, 8 paths", width, height, range.high + 1),
          [options = MatchOptions{{}, range}, spec = scene[0].spec()](const Device& on) {
            return std::make_unique<Match>(on, std::vector{spec, spec}, options);
          },
          {scene[0], scene[1]},
          [truth = scene[2]](const HostArrays& outputs) { return share_wrong(truth, outputs[0], 1); },
          size == Size::tiny ? 0.2 : 0.04};
}

}  // namespace opticl::bench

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

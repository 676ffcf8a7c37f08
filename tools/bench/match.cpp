#include <fmt/format.h>

#include <cmath>

#include "bench/bench.hpp"

namespace opticl::bench {

double share_wrong(const HostArray& truth, const HostArray& result, double tolerance) {
  const auto expected = truth.values<float>(), found = result.values<float>();
  double visible = 0, wrong = 0;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    if (!std::isnan(expected[i])) ++visible, wrong += !(std::abs(found[i] - expected[i]) <= tolerance);
  }
  return wrong / visible;
}

Workload match(MatchMethod method, const Device& device, bool small) {
  const int side = small ? 400 : 2850;
  const bool grow = method == MatchMethod::grow;
  const Interval range{0, small ? 63.0 : 127.0};
  const HostArrays scene = StereoScene(device, {.size = {side, side}, .disparities = range, .smooth = grow}).run({});
  MatchOptions options{{.method = method}, range};
  std::vector<double> seeds;
  for (const auto& [x, y] : {std::pair(2, 2), {1, 1}, {3, 1}, {1, 3}, {3, 3}}) {
    const int column = x * side / 4, row = y * side / 4;
    seeds.insert(seeds.end(),
                 {1.0 * column, 1.0 * row, 1.0 * column - scene[2].values<float>()[row * side + column], 1.0 * row});
  }
  if (grow) options.seeds = HostArray::of(seeds, {5, 4});
  return {fmt::format("{0} x {0} pair, {1}", side,
                      grow ? "5 seeds, step 4, template 11, 25 x 25 positions"
                           : fmt::format("{} disparities, 8 paths", range.high + 1)),
          std::make_unique<Match>(device, std::vector{scene[0].spec(), scene[1].spec()}, options),
          {scene[0], scene[1]},
          [truth = scene[2]](const HostArrays& outputs) { return share_wrong(truth, outputs[0], 1); },
          0.04};
}

}  // namespace opticl::bench

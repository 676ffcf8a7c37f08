#include <fmt/format.h>

#include <opticl/lightfield.hpp>

#include "bench/bench.hpp"

namespace opticl::bench {

Workload depth(const Device& device, bool small) {
  const int side = small ? 128 : 512;
  const HostArrays scene =
      LightFieldScene(device, {.size = {side, side}, .max_disparity = small ? 1 : 1.8, .noise = 2}).run({});
  return {fmt::format("sweep, 9 x 9 views of {0} x {0} RGB, disparities -2..2", side),
          std::make_unique<Depth>(device, scene[0].spec(), DepthOptions{.disparities = Interval{-2, 2}}),
          {scene[0]},
          [truth = scene[1]](const HostArrays& outputs) { return share_wrong(truth, outputs[0], 0.07); },
          small ? 0.1 : 0.03};
}

}  // namespace opticl::bench

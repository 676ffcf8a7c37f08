#include <fmt/format.h>

#include <opticl/lightfield.hpp>

#include "bench/bench.hpp"

namespace opticl::bench {

Workload depth(const Device& device, Size size) {
  const int side = side_for(size, 24, 128, 512), views = size == Size::tiny ? 3 : 9;
  const bool small = size < Size::full;
  const HostArrays scene =
      LightFieldScene(device,
                      {.views = {views, views}, .size = {side, side}, .max_disparity = small ? 1 : 1.8, .noise = 2})
          .run({});
  return {fmt::format("sweep, {1} x {1} views of {0} x {0} RGB, disparities -2..2", side, views),
          plan_of<Depth>(scene[0].spec(), DepthOptions{.disparities = Interval{-2, 2}}),
          {scene[0]},
          [truth = scene[1], views](const HostArrays& outputs) {
            return share_wrong(truth, outputs[0], 0.56 / (views - 1));
          },
          size == Size::tiny ? 0.25
          : small            ? 0.1
                             : 0.03};
}

}  // namespace opticl::bench

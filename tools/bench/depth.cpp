#include <fmt/format.h>

#include <opticl/lightfield.hpp>
#include <opticl/pipeline.hpp>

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

Workload lenslet_depth(const Device& device, Size size) {
  const int height = side_for(size, 24, 96, 434), width = height * 625 / 434, views = size == Size::tiny ? 3 : 13;
  const HostArrays scene =
      LightFieldScene(device, {.views = {views, views}, .size = {height, width}, .noise = 2}).run({});
  const HostArray raw = scene[0].transposed({2, 0, 3, 1, 4}).reshaped({height * views, width * views, 3});
  const Planner planner =
      Pipeline::from_chain(fmt::format("lenslet pitch={} ! depth", views)).entry().configure({}, {});
  return {fmt::format("a raw frame of {1} x {2} lenslets of {0} x {0} RGB bytes, to disparities", views, height, width),
          [=](const Device& on) { return planner(on, {raw.spec()}, {}); },
          {raw},
          [truth = scene[1], views](const HostArrays& outputs) {
            return share_wrong(truth, outputs[0], views < 9 ? 0.28 : 0.07);
          },
          size == Size::tiny    ? 0.25
          : size == Size::small ? 0.1
                                : 0.03};
}

}  // namespace opticl::bench

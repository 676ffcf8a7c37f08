#include <fmt/format.h>

#include <opticl/hull.hpp>

#include "bench/bench.hpp"

namespace opticl::bench {

Workload forest(const Device& device, Size size) {
  const int side = side_for(size, 32, 500, 6000), trees = size == Size::tiny ? 9 : 100;
  const HostArrays scene = LandScene(device, {{side, side}, 4}).run({});
  // One label in twenty is wrong, as in the field. That grows trees as deep as real ones.
  const HostArray labels = scene[size == Size::tiny ? 1 : 2].converted(DType::int32);
  for (std::size_t i = 0; i < labels.values<int>().size(); i += 20) {
    if (int& label = labels.values<int>()[i]; label > 0) label = label % 4 + 1;
  }
  const Training training = [&](const auto&...) { return Labels{Raster::of(labels)}; };
  Classify trained(device, scene[0].spec(),
                   {.training = training, .method = ClassMethod::forest, .trees = trees, .samples = 5000});
  trained.run({scene[0]});
  return {fmt::format("{0} x {0} x 4 bytes, {1} trees", side, trees),
          plan_of<Classify>(scene[0].spec(), {.model = trained.model()}),
          {scene[0]},
          [truth = scene[1]](const HostArrays& outputs) { return share_wrong(truth, outputs[0], 0); },
          size == Size::tiny ? 0.06 : 0.02};
}

}  // namespace opticl::bench

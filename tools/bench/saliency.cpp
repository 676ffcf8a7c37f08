#include <fmt/format.h>

#include <cmath>
#include <opticl/saliency.hpp>

#include "bench/bench.hpp"

namespace opticl::bench {

Workload saliency(SaliencyModel model, int frames, const Device& device, Size size) {
  const bool itti = model == SaliencyModel::itti;
  const int height = side_for(size, 192, 480, 480), width = height * 4 / 3;
  HostArray clip(DType::uint8, {frames, height, width, 3});
  std::vector<Numbers> targets;
  for (int frame = 0; frame < frames; ++frame) {
    PopOutScene scene(device, {!itti                ? PopOut::colour
                               : size == Size::tiny ? PopOut::intensity
                                                    : PopOut::orientation,
                               {height, width},
                               frame + 1});
    scene.run({}, {clip.slice(frame)});
    targets.push_back(std::get<Numbers>(scene.report()[0].second));
  }
  if (frames == 1) clip = clip.slice(0);
  // The pixels from the peak of the worst map to its odd bar.
  const auto error = [=](const HostArrays& outputs) {
    double worst = 0;
    for (int frame = 0; frame < frames; ++frame) {
      const auto map = outputs[0].reshaped({frames, height * width}).slice(frame).values<float>();
      if (!std::ranges::all_of(map, [](float value) { return value >= 0 && value <= 1; })) return double{NAN};
      const auto [y, x] = std::div(static_cast<int>(std::ranges::max_element(map) - map.begin()), width);
      worst = std::max(worst, std::hypot(x - targets[frame][0], y - targets[frame][1]));
    }
    return worst;
  };
  return {fmt::format("{} frame(s) of {} x {} RGB, {}", frames, width, height,
                      itti ? "all 42 feature maps" : "192 Boolean maps"),
          plan_of<Saliency>(clip.spec(), {.model = model}),
          {clip},
          error,
          std::min(height, 480) / 12.0,
          true};
}

}  // namespace opticl::bench

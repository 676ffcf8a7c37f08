#include "algorithms/lightfield/depth_estimator.hpp"

namespace opticl {

Winners::Winners(const Device& device, int width, int height, Sweep planes)
    : planes_(planes),
      colours_(device.allocate(DType::float32, {height, width, 4})),
      guide_(device.allocate(DType::uint8, {height, width})),
      picks_(device.allocate(DType::float32, {height, width, 2})),
      volume_(device, width, height, planes.count, 8) {
  const Program program = device.program("lightfield/winners.cl", volume_.macros());
  pick_ = program.kernel("pick_levels"), smooth_ = program.kernel("smooth_disparity", {32, 4});
  device.compute().fill(colours_), device.compute().fill(guide_);
}

void Winners::enqueue(Queue& queue, const std::function<void(const Rect&, const DeviceArray&)>& fill_costs,
                      const DepthMaps& maps) const {
  constexpr Penalties penalties{8, 64, 4};
  // A rival is further from the best level than this.
  const int apart = std::clamp(planes_.count / 4, 1, 4);
  const int height = guide_.shape()[0], width = guide_.shape()[1];
  for (const auto& [tile, core] : volume_.tiles()) {
    fill_costs(tile, volume_.costs());
    const PathVolumes& paths = volume_.enqueue(queue, tile, guide_, penalties);
    launch_on_paths(queue, pick_,
                    costing(volume_.search_cost() / volume_.lanes(), {volume_.items_for(core.width), core.height}),
                    paths, volume_.chunks(), tile, core, width, static_cast<float>(planes_.first), step_of(planes_),
                    planes_.count, apart, picks_);
  }
  queue.launch(smooth_, costing(10'000, {width, height}), picks_, colours_, width, height, step_of(planes_),
               maps.disparity, maps.confidence);
}

}  // namespace opticl

#include "algorithms/terrain/orthophoto.hpp"

#include <set>

namespace opticl::stereo {
namespace {

/// In the block's order.
std::set<const View*> views_for(const TileFrame& tile, const std::vector<const View*>& matched, double height) {
  constexpr int side = 9;
  std::set<const View*> near, views(matched.begin(), matched.end());
  for (const Pair& pair : tile.block.pairs()) {
    if (!tile.box.within(pair.ground).empty()) near.insert({&pair.view(0), &pair.view(1)});
  }
  for (int i = 0; i < side * side; ++i) {
    const auto [row, column] = std::div(i, side);
    const auto [x, y] = tile.box.at(column / (side - 1.0), row / (side - 1.0));
    const Vector3d point = tile.ground.cartesian({x, y, height});
    const auto steepness = [&](const View* view) {
      return view->sees(point) ? (view->camera->viewpoint(point) - point).normalized().z() : 0;
    };
    if (const View* best = std::ranges::max(near, {}, steepness); best->sees(point)) views.insert(best);
  }
  return views;
}

}  // namespace

HostArray make_orthophoto(const TileFrame& tile, Projections& projections, const std::vector<const View*>& matched,
                          const DeviceArray& heights) {
  const std::string file = "terrain/orthophoto.cl";
  const Terrain& terrain = tile.terrain;
  ArraySpec spec = terrain.ortho;
  const Mosaic mosaic{.width = tile.size[1] * terrain.zoom,
                      .height = tile.size[0] * terrain.zoom,
                      .bands = spec.rank() == 3 ? spec.shape[2] : 1,
                      .first = tile.margin,
                      .zoom = terrain.zoom,
                      .highest = static_cast<float>(projections.heights().high),
                      .tolerance = static_cast<float>(terrain.tolerance + tile.grid.run)};
  spec.shape[0] = mosaic.height;
  spec.shape[1] = mosaic.width;
  const DeviceArray best = tile.device.allocate(DType::float32, {mosaic.height, mosaic.width, 2});
  const DeviceArray sums = tile.device.allocate(DType::float32, spec.shape);
  tile.queue.fill(best);
  tile.queue.fill(sums);
  for (const View* view : views_for(tile, matched, projections.like().typical_height)) {
    const Sampled& places = projections.of(*view);
    const Sight sight = projections.sight_of(*view);
    const auto held = tile.workspace.pictures.hold(*view, places.reach, sight.span);
    if (!held) continue;
    const double sampling =
        sample_cost * std::pow(1.0 * sight.span / held->window.stride + 1, 2) * (mosaic.bands + 2) / 3;
    tile.queue.launch(photograph_program(tile.device, file, held->values.spec()).kernel("add_to_ortho", {32, 8}),
                      costing(sampling + 4000, {mosaic.width, mosaic.height}), held->values, held->window, places.nodes,
                      places.lookup, tile.grid, heights, mosaic, sight, terrain.balances.at(view), best, sums);
  }
  const DeviceArray ortho = tile.device.allocate(spec);
  const int pixels = mosaic.width * mosaic.height;
  tile.queue.launch(photograph_program(tile.device, file, spec).kernel("finish_ortho"),
                    costing(20.0 * mosaic.bands, {pixels}), best, sums, pixels, ortho);
  return tile.queue.fetch(ortho);
}

}  // namespace opticl::stereo

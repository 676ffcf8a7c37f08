#include "algorithms/terrain/canopy.hpp"

#include <opticl/integers.hpp>

#include "algorithms/terrain/fusion.hpp"

namespace opticl::stereo {
namespace {

/// The photographs' pixels along a box.
constexpr double box_pixels = 8;
constexpr int most_box_levels = 256;
/// In boxes, from a sure height.
constexpr int furthest_spread = 13;

Boxes boxes_for(const TileFrame& tile, const Pair& like, Interval heights) {
  const int side = std::max(static_cast<int>(std::lround(box_pixels * like.ground_pixel / tile.grid.run)), 1);
  const double step = std::max(
      {1.0 * side * tile.grid.run, tile.terrain.tolerance, (heights.high - heights.low) / (most_box_levels - 1)});
  return {divide_up(tile.grid.columns, side),
          divide_up(tile.grid.rows, side),
          static_cast<int>((heights.high - heights.low) / step) + 1,
          side,
          static_cast<float>(heights.low),
          static_cast<float>(step)};
}

}  // namespace

Canopy::Canopy(const TileFrame& tile, const Pair& like, Interval heights, const DeviceArray& measured)
    : tile_(tile),
      heights_(heights),
      boxes_(boxes_for(tile, like, heights)),
      program_(tile.device.program("terrain/canopy.cl", {{"MOST_LEVELS", most_box_levels}})),
      measured_(measured),
      votes_(tile.device.allocate(DType::uint32, {boxes_.rows, boxes_.columns, boxes_.levels})) {
  tile.queue.fill(votes_);
}

void Canopy::vote(const Pair& pair, const Epipolar& epipolar, const Matches& matches, const Sampled& points) const {
  const Picking picking = picking_of(epipolar, 1, tile_.options.min_confidence, heights_);
  const double side = pair.ground_pixel * epipolar.reduction() / (1.0 * boxes_.side * tile_.grid.run);
  tile_.queue.launch(program_.kernel("cast_votes", {32, 8}), costing(200, extent_of(picking)), points.nodes,
                     points.lookup, picking, matches.disparity, matches.confidence, tile_.grid, boxes_,
                     static_cast<float>(side * side), measured_, votes_);
}

DeviceArray Canopy::elect(const DeviceArray& confidence) const {
  DeviceArray elected = tile_.device.allocate(DType::float32, {boxes_.rows, boxes_.columns, 2});
  DeviceArray heights = tile_.device.allocate(measured_.spec());
  tile_.queue.launch(program_.kernel("elect_heights", {8, 8}),
                     costing(3000.0 * boxes_.levels + 30'000, {boxes_.columns, boxes_.rows}), votes_, boxes_,
                     tile_.grid, measured_, elected);
  DeviceArray before = tile_.device.allocate(elected.spec());
  const Kernel spread = program_.kernel("spread_sureness", {32, 8});
  for (int pass = 0; pass < furthest_spread; ++pass) {
    std::swap(before, elected);
    tile_.queue.launch(spread, costing(200, {boxes_.columns, boxes_.rows}), before, boxes_, elected);
  }
  tile_.queue.launch(program_.kernel("take_elected", {32, 8}), costing(800, tile_.cells()), elected, boxes_, tile_.grid,
                     measured_, heights, confidence);
  return heights;
}

}  // namespace opticl::stereo

#include "algorithms/terrain/fusion.hpp"
#include "data/median.hpp"

namespace opticl::stereo {

Picking picking_of(const Epipolar& epipolar, int stride, double least_confidence, Interval heights) {
  return {epipolar.width(),
          epipolar.height(),
          stride,
          static_cast<float>(least_confidence),
          static_cast<float>(heights.low),
          static_cast<float>(heights.high)};
}

Fusion::Fusion(const TileFrame& tile)
    : tile_(tile),
      program_(tile.device.program("terrain/fusion.cl")),
      sums_(tile.device.allocate(DType::uint32, {tile.grid.rows, tile.grid.columns, 4})),
      fused_(allocate_records<Cell>(tile.device, tile.cells().count())) {
  tile.queue.fill(fused_);
}

/// Photographs that share a bit are far apart.
int Fusion::bit_of(const View& view) const { return 1 << (std::ranges::find(views_, &view) - views_.begin()) % 31; }

double Fusion::add(const Pair& pair, const Epipolar& epipolar, const Matches& matches, const Sampled& points,
                   Interval allowed) {
  const bool is_first = views_.empty();
  for (const int side : {0, 1}) {
    if (!std::ranges::count(views_, &pair.view(side))) views_.push_back(&pair.view(side));
  }
  const double cell = tile_.grid.cell, tolerance = tile_.terrain.tolerance;
  const double pixel = pair.ground_pixel * epipolar.reduction() * tile_.ground.stretch();
  const double rise = pair.height_pixel * epipolar.reduction();
  // At most 32 x 32 points to a cell, so that the sums cannot overflow.
  const Picking picking =
      picking_of(epipolar, std::max(1, static_cast<int>(cell / pixel / 16)), tile_.options.min_confidence, allowed);
  const double radius = std::max(0.75, 1.5 * pixel / cell);
  const double full_weight = 255 * std::pow(radius * cell / (pixel * picking.stride), 2);
  Layer layer{.base = static_cast<float>(allowed.low),
              .quantum = static_cast<float>(std::max(rise / 128, (allowed.high - allowed.low) / (1 << 23))),
              .radius = static_cast<float>(radius),
              .least_weight = static_cast<float>(0.1 * full_weight),
              .pair_weight = static_cast<float>(std::pow(tolerance / rise, 2)),
              .tolerance = static_cast<float>(std::max(tolerance, 2 * rise)),
              .views = bit_of(pair.view(0)) | bit_of(pair.view(1))};
  tile_.queue.fill(sums_);
  tile_.queue.launch(program_.kernel("scatter_points", {32, 8}),
                     costing(60 * std::pow(2 * radius + 1, 2), extent_of(picking)), points.nodes, points.lookup,
                     picking, matches.disparity, matches.confidence, matches.parallax, tile_.grid, layer, sums_);
  // A satellite's error of pointing along the base shows only as a pair's level.
  const double step = epipolar.is_central() || is_first ? 0 : step_above_fused(layer);
  layer.base -= static_cast<float>(step);
  const auto count = static_cast<int>(tile_.cells().count());
  tile_.queue.launch(program_.kernel("fuse_layer", {256}), {count}, sums_, count, layer, fused_);
  return step;
}

double Fusion::step_above_fused(const Layer& layer) const {
  const int stride = static_cast<int>(tile_.cells().count() / 20'000) | 1;
  const int count = static_cast<int>(tile_.cells().count()) / stride;
  const DeviceArray steps = tile_.device.allocate(DType::float32, {count});
  tile_.queue.launch(program_.kernel("sample_steps"), {count}, sums_, layer, fused_, stride, count, steps);
  const auto values = fetch_records<float>(tile_.queue, steps);
  const double step = median_of({values.begin(), values.end()});
  return std::isnan(step) ? 0 : step;
}

void Fusion::contest(const View& view, Projections& projections) const {
  const Sampled& pixels = projections.of(view);
  const Box shown = pixels.reach.within({0, 1.0 * view.width(), 0, 1.0 * view.height()});
  if (shown.empty()) return;
  const double side = std::max(1.5 * tile_.grid.run / projections.like().ground_pixel, 2.0);
  const Squares squares{static_cast<int>((shown.right - shown.left) / side) + 1,
                        static_cast<int>((shown.high - shown.low) / side) + 1, static_cast<float>(shown.left),
                        static_cast<float>(shown.low), static_cast<float>(side)};
  const DeviceArray claims = tile_.device.allocate(DType::int32, {squares.rows, squares.columns});
  const auto lowest = static_cast<float>(projections.heights().low);
  const auto quantum = static_cast<float>(tile_.terrain.tolerance + tile_.grid.run);
  tile_.queue.fill(claims);
  tile_.queue.launch(program_.kernel("claim_pixels", {32, 8}), costing(200, tile_.cells()), pixels.nodes, pixels.lookup,
                     squares, bit_of(view), tile_.grid, fused_, lowest, quantum, claims);
  tile_.queue.launch(program_.kernel("contest_pixels", {32, 8}), costing(200, tile_.cells()), pixels.nodes,
                     pixels.lookup, squares, bit_of(view), tile_.grid, claims, lowest, quantum, fused_);
}

void Fusion::finish(Projections& projections, const DeviceArray& heights, const DeviceArray& confidence) const {
  // A false patch is some twenty pixels across, and a cell's neighbours are sought so many apart.
  constexpr double neighbours_apart = 4;
  if (views_.size() > 2) {
    for (const View* view : views_) contest(*view, projections);
  }
  const auto spacing = std::lround(neighbours_apart * projections.like().ground_pixel / tile_.grid.run);
  tile_.queue.launch(program_.kernel("reject_blunders", {32, 8}), costing(3000, tile_.cells()), fused_, tile_.grid,
                     static_cast<float>(tile_.terrain.tolerance), std::max(static_cast<int>(spacing), 1),
                     int{tile_.terrain.oversampled}, heights, confidence);
}

}  // namespace opticl::stereo

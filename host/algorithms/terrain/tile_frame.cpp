#include "algorithms/terrain/tile_frame.hpp"

namespace opticl::stereo {
namespace {

/// A photograph's weight halves over so many of its pixels from a seam, or at least over this change of its tangent.
constexpr double blend_pixels = 4, least_blend = 0.004;
/// The heights lie on the rays of a satellite pair's left picture, and another's pointing may be off by pixels.
constexpr double pointing_handicap = 2;

}  // namespace

TileFrame::TileFrame(const Block& survey, const Terrain& whole, const DemOptions& chosen, Workspace& lent, int index)
    : block(survey),
      ground(survey.ground()),
      terrain(whole),
      options(chosen),
      workspace(lent),
      device(lent.pictures.device()),
      queue(device.compute()),
      corner(whole.corner_of(index)),
      size(whole.size_of(index)),
      margin(std::max(whole.side / 32, 4)) {
  const double cell = terrain.place.transform[1];
  const double west = terrain.place.transform[0] + (corner[1] - margin) * cell;
  const double north = terrain.place.transform[3] - (corner[0] - margin) * cell;
  grid = {.cell = static_cast<float>(cell),
          .run = static_cast<float>(cell / ground.stretch()),
          .columns = size[1] + 2 * margin,
          .rows = size[0] + 2 * margin};
  box = {west, west + grid.columns * cell, north - grid.rows * cell, north};
}

HostArray TileFrame::core_of(const DeviceArray& values) const {
  if (values.empty()) return {};
  const HostArray whole = queue.fetch(values);
  HostArray core(values.dtype(), {size[0], size[1]});
  const std::int64_t cell = size_of(values.dtype());
  for (std::int64_t row = 0; row < size[0]; ++row)
    std::copy_n(&whole.bytes()[((margin + row) * grid.columns + margin) * cell], size[1] * cell,
                &core.bytes()[row * size[1] * cell]);
  return core;
}

Vector3d TileFrame::point_at(Xy cell, double height) const {
  const double side = terrain.place.transform[1];
  return ground.cartesian({box.left + (cell[0] + 0.5) * side, box.high - (cell[1] + 0.5) * side, height});
}

Sampled TileFrame::points_of(const Epipolar& epipolar) const {
  const auto point_of = [&](Xy pixel, double disparity) {
    return Vector3d(ground.map(epipolar.point_of(pixel, disparity)) - Vector3d(box.left, box.high, 0));
  };
  const double spacing = std::max(epipolar.width(), epipolar.height()) / 5.9;
  return {device, epipolar.width(), epipolar.height(), spacing, point_of, epipolar.search_range(), epipolar.levels()};
}

const Sampled& Projections::of(const View& view) {
  if (const auto found = sampled_.find(&view); found != sampled_.end()) return found->second;
  const Grid& grid = tile_.grid;
  const double focal_length = like_.epipolar.own_focal_length();
  const double depth = focal_length * like_.ground_pixel;
  // The place in a picture follows the inverse of the depth, within a tenth of a pixel over so many levels.
  const int levels =
      std::clamp(static_cast<int>((heights_.high - heights_.low) / depth * std::sqrt(2.5 * focal_length)) + 2, 2, 32);
  const double spacing = std::max(1.4 * lens_spacing(focal_length) * like_.ground_pixel / grid.run, 1.0);
  const auto pixel_of = [&](Xy cell, double height) {
    const auto [x, y] = view.camera->pixel_of(tile_.point_at(cell, height));
    return Vector3d(x, y, 0);
  };
  return sampled_.try_emplace(&view, tile_.device, grid.columns, grid.rows, spacing, pixel_of, heights_, levels)
      .first->second;
}

Sight Projections::sight_of(const View& view) const {
  // A far viewpoint is brought nearer along its ray, to where the map still holds.
  const Vector3d middle = tile_.point_at({tile_.grid.columns / 2.0, tile_.grid.rows / 2.0}, heights_.low);
  const Vector3d towards = view.camera->viewpoint(middle) - middle;
  const double share = std::min(1000 * like_.ground_pixel / towards.norm(), 1.0);
  const Vector3d map = tile_.ground.map(middle);
  const Vector3d eye = map + (tile_.ground.map(middle + share * towards) - map) / share;
  return {
      .column = static_cast<float>((eye.x() - tile_.box.left) / tile_.grid.cell - 0.5),
      .row = static_cast<float>((tile_.box.high - eye.y()) / tile_.grid.cell - 0.5),
      .height = static_cast<float>(eye.z()),
      .handicap = static_cast<float>(like_.epipolar.is_central() || &view == &like_.view(0) ? 0 : pointing_handicap),
      .blend = static_cast<float>(std::max(2 * blend_pixels / like_.epipolar.own_focal_length(), least_blend)),
      .span = static_cast<float>(std::min(tile_.grid.run / like_.ground_pixel / tile_.terrain.zoom, 256.0)),
      .border = tile_.options.border};
}

}  // namespace opticl::stereo

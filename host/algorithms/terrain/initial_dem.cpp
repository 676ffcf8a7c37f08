#include "algorithms/terrain/initial_dem.hpp"

#include <opticl/fail.hpp>
#include <opticl/georeference.hpp>

#include "algorithms/terrain/pair.hpp"

namespace opticl::stereo {
namespace {

constexpr int samples_a_side = 192;
/// In m: how far the ground may lie under the model, and a roof over it.
constexpr double deepest = 100, tallest = 300;

/// All that a satellite may see; of other cameras, the survey's surroundings.
Box footprint_of(const std::vector<View>& views, const Ground& ground) {
  Box box;
  for (const View& view : views) {
    const auto heights = view.camera->valid_heights();
    for (int k = 0; k < 8 && heights; ++k) {
      const Xy corner = view.pixel_at(k % 2, k % 4 > 1);
      const Vector3d point = ground.map(view.camera->point_at(corner, k < 4 ? heights->low : heights->high));
      box.add({point.x(), point.y()});
    }
  }
  return box.empty() ? ground.region() : box;
}

/// Those of the nearest cells, or NaN. Each row is read once.
Numbers values_at(const Raster& raster, const Georeference& place, const std::vector<Xy>& places) {
  const auto& t = place.transform;
  const double area = t[1] * t[5] - t[2] * t[4];
  std::map<int, std::vector<std::pair<std::size_t, int>>> by_row;
  for (std::size_t i = 0; i < places.size(); ++i) {
    const double x = places[i][0] - t[0], y = places[i][1] - t[3];
    const double column = (t[5] * x - t[2] * y) / area, row = (t[1] * y - t[4] * x) / area;
    if (column >= 0 && row >= 0 && column < raster.spec.shape[1] && row < raster.spec.shape[0])
      by_row[static_cast<int>(row)].emplace_back(i, static_cast<int>(column));
  }
  const Band band = raster.metadata.bands.empty() ? Band() : raster.metadata.bands[0];
  const HostArray line(DType::float64, {1, raster.spec.shape[1], 1});
  Numbers values(places.size(), NAN);
  for (const auto& [row, wanted] : by_row) {
    raster.read(row, line);
    for (const auto& [index, column] : wanted) {
      const double value = line.values<double>()[column];
      if (value != band.nodata) values[index] = value * band.scale + band.offset;
    }
  }
  return values;
}

}  // namespace

InitialDem::InitialDem(const Raster& raster, const Ground& ground, const Geodesy& geodesy,
                       const std::vector<View>& views)
    : below_(deepest / ground.height_unit()), above_(tallest / ground.height_unit()) {
  const std::optional<Georeference>& place = raster.metadata.place;
  if (!place || place->crs.empty() || ground.crs().empty() || !geodesy.convert)
    refuse("both it and the survey need a coordinate system");
  if (raster.spec.shape.at(2) != 1) refuse("it has {} bands, and heights are one", raster.spec.shape[2]);
  const Box box = footprint_of(views, ground);
  spacing_ = std::max(box.right - box.left, box.high - box.low) / (samples_a_side - 1);
  std::vector<Xy> places;
  for (int i = 0; i < samples_a_side * samples_a_side; ++i) {
    const auto [row, column] = std::div(i, samples_a_side);
    places.push_back(box.at(column / (samples_a_side - 1.0), row / (samples_a_side - 1.0)));
  }
  const std::vector<Xy> geographic = geodesy.convert(ground.crs(), places, true, true);
  const Numbers heights = values_at(raster, *place, geodesy.convert(place->crs, geographic, false, true));
  const std::optional<VerticalSystem> own = geodesy.vertical(place->crs);
  // As in CARS, a model that does not say otherwise is above the geoid.
  const bool is_ellipsoidal = raster.metadata.vertical_datum.starts_with("ellipsoidal");
  const Xy middle = box.at(0.5, 0.5);
  double shift = is_ellipsoidal ? -ground.undulation(middle) : 0;
  if (!is_ellipsoidal && ground.datum().starts_with("ellipsoidal"))
    shift = geodesy.undulations("egm96", {geographic[geographic.size() / 2]})[0];
  for (std::size_t i = 0; i < places.size(); ++i) {
    const double metres = heights[i] * (own ? own->unit : 1) + shift;
    if (std::isfinite(metres)) samples_.emplace_back(places[i][0], places[i][1], metres / ground.height_unit());
  }
  if (samples_.empty()) refuse("it has no heights where the photographs are");
}

std::optional<Interval> InitialDem::heights_within(const Box& part) const {
  std::vector<Vector3d> near;
  const Box around = part.widened(spacing_);
  std::ranges::copy_if(samples_, std::back_inserter(near),
                       [&](const Vector3d& sample) { return around.holds(sample); });
  if (near.empty()) return {};
  const Interval heights = heights_of(near);
  return Interval{heights.low - below_, heights.high + above_};
}

}  // namespace opticl::stereo

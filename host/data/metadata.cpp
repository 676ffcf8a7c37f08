#include <cmath>
#include <opticl/metadata.hpp>

#include "data/world_coordinates.hpp"

namespace opticl {
namespace {

Georeference regridded(Georeference place, const Regridding& grid) {
  const auto [east, north] = place.ground(grid.origin[0] - 0.5, grid.origin[1] - 0.5);
  const auto [across, down] = grid.step;
  const std::array<double, 6> old = place.transform;
  place.transform = {east, old[1] * across, old[2] * down, north, old[4] * across, old[5] * down};
  return place;
}

Rpc regridded(Rpc rpc, const Regridding& grid) {
  for (const int axis : {0, 1}) {
    rpc.offsets[axis] = (rpc.offsets[axis] + 0.5 - grid.origin[axis]) / grid.step[axis] - 0.5;
    rpc.scales[axis] /= grid.step[axis];
  }
  return rpc;
}

}  // namespace

bool ends_in_channels(const ArraySpec& spec, std::optional<LastAxis> stated) {
  return spec.rank() > 2 && (stated ? stated == LastAxis::channels : spec.shape.back() <= 4);
}

Band Metadata::band(std::size_t index) const {
  if (bands.size() == 1) return bands[0];
  return index < bands.size() ? bands[index] : Band();
}

bool Metadata::has_nodata() const {
  return std::ranges::any_of(bands, [](const Band& each) { return each.nodata.has_value(); });
}

bool Metadata::needs_scaling() const { return !as_stored && std::ranges::any_of(bands, &Band::is_scaled); }

void Metadata::forget_nodata() {
  for (Band& each : bands) each.nodata.reset();
}

void Metadata::declare_nodata(double value) {
  if (bands.empty()) bands.emplace_back();
  for (Band& each : bands) each.nodata = each.nodata.value_or(value);
}

Metadata place_of(const Metadata& metadata) {
  return {.place = metadata.place,
          .rpc = metadata.rpc,
          .voxel = metadata.voxel,
          .pixel_aspect = metadata.pixel_aspect,
          .times = metadata.times,
          .cards = world_coordinates_in(metadata.cards)};
}

Metadata regridded(Metadata metadata, const Regridding& grid) {
  if (grid.origin == Regridding().origin && grid.step == Regridding().step) return metadata;
  metadata.cards = regridded(metadata.cards, grid);
  if (metadata.place) metadata.place = regridded(*metadata.place, grid);
  if (metadata.rpc) metadata.rpc = regridded(*metadata.rpc, grid);
  if (metadata.voxel) {
    for (const int axis : {0, 1}) metadata.voxel->size[axis] *= grid.step[axis];
  }
  // Rounding a scaled picture's sides to whole pixels is no reason to call its pixels oblong.
  constexpr double least_stretch = 0.02;
  const double stretch = grid.step[0] / grid.step[1];
  if (std::abs(stretch - 1) > least_stretch && metadata.pixel_aspect != 1) metadata.pixel_aspect *= stretch;
  return metadata;
}

Metadata sliced(Metadata metadata, int rank, int index) {
  metadata.cards = sliced(metadata.cards, rank, index);
  if (metadata.voxel && metadata.times.empty()) metadata.voxel->first_depth += index * metadata.voxel->size[2];
  if (index < std::ssize(metadata.times)) metadata.times = {metadata.times[index]};
  return metadata;
}

}  // namespace opticl

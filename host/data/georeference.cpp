#include <cmath>
#include <opticl/fail.hpp>
#include <opticl/georeference.hpp>

namespace opticl {
namespace {

CrsComparison compare_systems = nullptr;

}  // namespace

void compare_systems_by(CrsComparison comparison) { compare_systems = comparison; }

void check_same_ground(const std::optional<Georeference>& raster, const std::optional<Georeference>& other,
                       const ArraySpec& spec) {
  if (!raster || !other) return;
  const double half_pixel = std::hypot(other->transform[1], other->transform[4]) / 2;
  std::vector<Xy> corners;
  for (const auto& [x, y] : {std::pair(0, 0), {spec.shape[1], 0}, {0, spec.shape[0]}}) {
    const Xy here = corners.emplace_back(raster->ground(x, y));
    const Xy there = other->ground(x, y);
    if (!(std::hypot(here[0] - there[0], here[1] - there[1]) <= half_pixel))
      refuse("it covers other ground than the raster");
  }
  if (!compare_systems || raster->crs.empty() || other->crs.empty() || raster->crs == other->crs) return;
  if (const auto names = compare_systems(raster->crs, other->crs, corners, half_pixel))
    refuse("it covers other ground than the raster: it is in {}, and the raster in {}", (*names)[0], (*names)[1]);
}

}  // namespace opticl

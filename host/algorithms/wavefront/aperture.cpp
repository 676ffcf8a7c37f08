#include "algorithms/wavefront/aperture.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>

#include "algorithms/common/lattice.hpp"

namespace opticl::wavefront {
namespace {

/// A cell that is filled up to this share may have no spot.
constexpr double unseen_share = 0.4;
/// A cell that is further than this from the model is behind a spider or the like.
constexpr double usual_misfit = 0.12;
constexpr double finest_step = 0.004;

struct Cell {
  Point place;
  /// Of a full cell's light; NaN if it is unlit.
  double share;
};

/// Of a cell, on the inner side of a circle that is taken as straight across it.
double share_inside(Point away, double radius) {
  const double distance = std::max(std::abs(away), 1e-9), depth = std::abs(radius - distance);
  const double wide = std::max({std::abs(away.real()) / distance, std::abs(away.imag()) / distance, 0.5});
  const double narrow = std::min(std::abs(away.real()), std::abs(away.imag())) / distance;
  const double corner = std::max((wide + narrow) / 2 - depth, 0.0);
  const double most =
      corner >= narrow && corner > 0 ? 0.5 + depth / wide : 1 - corner * corner / std::max(2 * wide * narrow, 1e-9);
  return radius > distance ? most : 1 - most;
}

double cost_of(const Cell& cell, double model) {
  const double misfit =
      (std::isnan(cell.share) ? std::max(model - unseen_share, 0.0) : cell.share - model) / usual_misfit;
  return misfit * misfit / (1 + misfit * misfit);
}

double cost_of(const std::vector<Cell>& cells, const std::function<double(Point)>& model) {
  double cost = 0;
  for (const Cell& cell : cells) cost += cost_of(cell, model(cell.place));
  return cost;
}

/// The median of the cells around that have all their neighbours, so that a beam may fade towards its rim.
double full_flux(const FluxMap& map, const Pupil& pupil, int x, int y) {
  std::vector<float> inner;
  for (int i = 0; i < 49; ++i) {
    const int u = x + i % 7 - 3, v = y + i / 7 - 3;
    if (pupil.has(u, v) && pupil.has(u - 1, v) && pupil.has(u + 1, v) && pupil.has(u, v - 1) && pupil.has(u, v + 1))
      inner.push_back(map.fluxes[v * map.width + u]);
  }
  if (inner.empty()) return NAN;
  std::ranges::nth_element(inner, inner.begin() + std::ssize(inner) / 2);
  return inner[inner.size() / 2];
}

/// Those between two radii, with a ring beyond the grid, since that ends at the last lit cell.
std::vector<Cell> cells_between(const FluxMap& map, const Pupil& pupil, Point centre, double inner, double outer) {
  std::vector<Cell> cells;
  for (int y = -1; y <= map.height; ++y) {
    for (int x = -1; x <= map.width; ++x) {
      const double distance = std::abs(Point(x, y) - centre);
      if (distance < inner || distance > outer) continue;
      const double share = pupil.has(x, y) ? map.fluxes[y * map.width + x] / full_flux(map, pupil, x, y) : NAN;
      if (!pupil.has(x, y) || !std::isnan(share)) cells.push_back({Point(x, y), share});
    }
  }
  return cells;
}

/// Steps along each figure in turn, ever more finely.
template <std::size_t count>
std::array<double, count> least(std::array<double, count> best,
                                const std::function<double(const std::array<double, count>&)>& cost) {
  double lowest = cost(best);
  for (double step = 0.25; step > finest_step;) {
    const double before = lowest;
    for (std::size_t i = 0; i < 2 * count; ++i) {
      std::array<double, count> tried = best;
      tried[i / 2] += i % 2 ? step : -step;
      const double own = cost(tried);
      if (own < lowest) best = tried;
      lowest = std::min(lowest, own);
    }
    if (lowest == before) step /= 2;
  }
  return best;
}

double hole_in(const FluxMap& map, const Pupil& pupil, Point centre, double radius) {
  double nearest = 0;
  const auto is_mostly_dark = [&](double inner) {
    const std::vector<Cell> ring = cells_between(map, pupil, centre, inner, inner + 0.75);
    return 2 * std::ranges::count_if(ring, [](const Cell& cell) { return std::isnan(cell.share); }) > std::ssize(ring);
  };
  while (nearest < radius - 2 && is_mostly_dark(nearest)) nearest += 0.5;
  if (nearest == 0) return 0;
  const std::vector<Cell> cells = cells_between(map, pupil, centre, nearest - 1.5, std::min(nearest + 2, radius - 0.7));
  return least<1>({nearest + 0.4}, [&](const auto& hole) {
    return cost_of(cells, [&](Point place) { return 1 - share_inside(place - centre, hole[0]); });
  })[0];
}

}  // namespace

std::vector<std::uint8_t> FluxMap::lit() const {
  std::vector<std::uint8_t> flags;
  for (const float flux : fluxes) flags.push_back(!std::isnan(flux));
  return flags;
}

Aperture FluxMap::aperture() const {
  const std::vector<std::uint8_t> flags = lit();
  const Pupil pupil{flags, width, height};
  const Circle start = pupil.circle();
  std::vector<Cell> rim = cells_between(*this, pupil, {start.x, start.y}, start.radius - 1.5, start.radius + 1);
  const auto cost = [&](const std::array<double, 3>& circle) {
    return cost_of(rim, [&](Point place) { return share_inside(place - Point(circle[0], circle[1]), circle[2]); });
  };
  const auto [x, y, radius] = least<3>({start.x, start.y, start.radius - 0.1}, cost);
  std::erase_if(rim, [](const Cell& cell) { return std::isnan(cell.share); });
  const double if_full = cost_of(rim, [](Point) { return 1.0; });
  if (!(cost({x, y, radius}) < 0.7 * if_full && if_full > 0.1 * static_cast<double>(rim.size()))) return {};
  return {static_cast<float>(x), static_cast<float>(y), static_cast<float>(radius),
          static_cast<float>(hole_in(*this, pupil, {x, y}, radius))};
}

Aperture steadied(const Aperture& found, const Aperture& before) {
  constexpr float noise = 0.06F;
  return std::max({std::abs(found.x - before.x), std::abs(found.y - before.y), std::abs(found.radius - before.radius),
                   std::abs(found.hole - before.hole) / 3}) < noise
             ? before
             : found;
}

Header aperture_cards(const Aperture& aperture) {
  if (aperture.radius == 0) return {};
  return {{"ILLUMIN",
           fmt::format("{:.3f},{:.3f},{:.3f},{:.3f}", aperture.x, aperture.y, aperture.radius, aperture.hole),
           "x, y, radius and hole of the light"}};
}

}  // namespace opticl::wavefront

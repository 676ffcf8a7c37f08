#include "algorithms/terrain/search.hpp"

namespace opticl::stereo {
namespace {

/// Of the match that finds a tile's heights: its smallest island, and the least confidence that counts.
constexpr int scouting_speckle = 40;
constexpr double scouting_confidence = 0.3;
/// Ties start from a lattice of up to so many of its pixels, which is enough where one in a hundred matches.
constexpr int scouting_samples = 20'000;

bool sees(const Pair& pair, const Vector3d& point) { return pair.view(0).sees(point) && pair.view(1).sees(point); }

/// A longer base is more precise, until its pictures differ too much to match.
double merit_of(const Pair* pair) {
  constexpr double ample_base = 0.25;
  const double base = std::min(pair->ground_pixel / pair->height_pixel, ample_base);
  return base * std::min(pair->matched_share, 1.0) * std::sqrt(pair->shared_pixels);
}

/// Whether it sees a place that none of those does, or a fair part that too few do.
bool adds_to(const std::vector<const Pair*>& chosen, const TileFrame& tile, const Pair& pair, int redundancy) {
  constexpr int side = 13;
  const Box part = tile.box.within(pair.ground);
  int seen = 0, wanting = 0;
  for (int i = 0; i < side * side; ++i) {
    const auto [row, column] = std::div(i, side);
    const auto [x, y] = part.at(column / (side - 1.0), row / (side - 1.0));
    const Vector3d point = tile.ground.cartesian({x, y, pair.typical_height});
    if (!sees(pair, point)) continue;
    const auto others = std::ranges::count_if(chosen, [&](const Pair* other) { return sees(*other, point); });
    if (others == 0) return true;
    ++seen;
    wanting += others < redundancy;
  }
  return 5 * wanting >= seen;
}

}  // namespace

std::vector<const Pair*> pairs_for(const TileFrame& tile, int redundancy) {
  std::vector<const Pair*> candidates, chosen;
  for (const Pair& pair : tile.block.pairs()) {
    if (!tile.box.within(pair.ground).empty()) candidates.push_back(&pair);
  }
  if (tile.options.pairs || std::ssize(candidates) <= redundancy) return candidates;
  std::ranges::stable_sort(candidates, std::greater(), merit_of);
  for (const Pair* pair : candidates) {
    if (adds_to(chosen, tile, *pair, redundancy)) chosen.push_back(pair);
  }
  // In the block's order, neighbours share their photographs, and satellites keep the first pair's level.
  std::ranges::sort(chosen);
  return chosen;
}

std::optional<Epipolar> bounded(const TileFrame& tile, const Epipolar& epipolar, const Box& part, Interval heights,
                                double reduction) {
  constexpr double most_pixels = 24e6, bytes_per_pixel = 200;
  const std::optional<Epipolar> wanted =
      heights.low <= heights.high ? epipolar.over(part, heights, reduction) : std::nullopt;
  if (!wanted) return {};
  const double room = std::min(static_cast<double>(tile.device.info().memory_bytes) / bytes_per_pixel, most_pixels);
  const Interval range = wanted->search_range();
  const double excess = std::max({std::sqrt(1.0 * wanted->width() * wanted->height() / room),
                                  (range.high - range.low) / (0.7 * most_levels),
                                  std::max(wanted->width(), wanted->height()) / 30'000.0});
  return excess <= 1 ? wanted : epipolar.over(part, heights, reduction * excess);
}

std::optional<Scouted> scout(const TileFrame& tile, const Pair& pair) {
  Scouted scouted{tile.box.within(pair.ground)};
  scouted.possible = tile.block.heights_within(scouted.part, pair);
  const auto epipolar =
      bounded(tile, pair.epipolar, scouted.part, scouted.possible, std::clamp(pair.epipolar.reduction() / 2, 2.0, 4.0));
  if (!epipolar) return {};
  const Rectified coarse(tile.workspace, *epipolar, tile.options.border);
  const Matches matches = coarse.match({.speckle = scouting_speckle}, {.rough = true});
  const auto point_of = [&](const Tie& match) {
    return epipolar->point_of({1.0 * match.x, 1.0 * match.y}, match.disparity);
  };
  // A cheap stand-in for the heights of all: those of the extremes of each small square.
  constexpr int square = 24;
  const Box around = scouted.part.widened(square * epipolar->reduction() * pair.ground_pixel * tile.ground.stretch());
  std::vector<Vector3d> extremes;
  for (const Tie& match : coarse.extremes(matches, scouting_confidence, square)) {
    if (const Vector3d map = tile.ground.map(point_of(match)); around.holds(map)) extremes.push_back(map);
  }
  const Interval found = extremes.empty() ? pair.heights : heights_of(extremes);
  const double margin = 3 * epipolar->reduction() * pair.height_pixel;
  scouted.heights = tile.options.heights.value_or(common({found.low - margin, found.high + margin}, scouted.possible));
  const int apart = 1 + static_cast<int>(std::sqrt(1.0 * epipolar->width() * epipolar->height() / scouting_samples));
  for (const Tie& match : thinned(coarse.confident(matches, scouting_confidence, apart), 150))
    scouted.points.push_back(point_of(match));
  return scouted;
}

MatchJob seeds_for(const Epipolar& epipolar, const DemOptions& options) {
  const int left = epipolar.view(0).photograph.key, right = epipolar.view(1).photograph.key;
  MatchJob job{.seeds = seeds_of(options.seeds, {{left, right}})};
  for (const GroundPoint& point : options.project.points) {
    if (point.pixels.contains(left) && point.pixels.contains(right))
      job.seeds.push_back({point.pixels.at(left), point.pixels.at(right)});
  }
  for (Seed& seed : job.seeds) seed = {epipolar.rectified(0, seed.left), epipolar.rectified(1, seed.right)};
  std::erase_if(job.seeds, [&](const Seed& seed) {
    return !(seed.left[0] >= 0 && seed.left[1] >= 0 && seed.left[0] < epipolar.width() &&
             seed.left[1] < epipolar.height());
  });
  job.rise = options.seeds.empty() || job.seeds.empty() ? 2 : -1;
  return job;
}

}  // namespace opticl::stereo

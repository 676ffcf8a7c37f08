#include "algorithms/terrain/pair.hpp"

#include <cmath>

namespace opticl::stereo {
namespace {

constexpr double coarse_confidence = 0.4;
constexpr int coarse_speckle = 150;
constexpr std::size_t fewest_matches = 100, fewest_ties = 6;
/// Unrelated pictures match in a few patches, which are a small part of what they would share.
constexpr double least_matched_share = 0.08;
/// Under this, vertical parallax may be what keeps a pair from matching.
constexpr double doubtful_matched_share = 0.4;
/// A false match of crop rows may be sharp, but hardly correlates so well.
constexpr double sure_correlation = 0.8;
/// What stands on the ground reaches up to a share of the height of flight, or at most so many metres.
constexpr double tallest_share = 0.55, tallest_building = 250;

class Examination {
 public:
  Examination(const Ground& ground, std::optional<Interval> heights) : ground_(ground), heights_(heights) {}

  /// Straightens the pictures too.
  std::optional<Pair> of(Rectified& coarse, bool with_tones) const {
    const std::vector<Tie> matches =
        coarse.confident(coarse.match({.speckle = coarse_speckle}, {.rough = true}), coarse_confidence);
    if (matches.size() < fewest_matches) return {};
    const std::vector<Tie> ties = coarse.ties(thinned(matches, 250), 1, 2);
    coarse.straighten(ties, 2, 0.3);
    Pair pair{coarse.epipolar(), surest_points(coarse.epipolar(), ties)};
    if (pair.ties.size() < fewest_ties || !measure(pair, matches)) return {};
    if (with_tones) pair.tones = tones_of(coarse, ties);
    return pair;
  }

 private:
  std::vector<Vector3d> points_of(const Epipolar& epipolar, const std::vector<Tie>& matches) const {
    std::vector<Vector3d> points;
    for (const Tie& match : matches) {
      const Vector3d point = ground_.map(epipolar.point_of({1.0 * match.x, 1.0 * match.y}, match.disparity));
      const bool is_allowed = !heights_ || (point.z() >= heights_->low && point.z() <= heights_->high);
      if (point.allFinite() && is_allowed) points.push_back(point);
    }
    return points;
  }

  /// Without those that stand alone at their disparity.
  std::vector<Vector3d> surest_points(const Epipolar& epipolar, const std::vector<Tie>& ties) const {
    constexpr double like_disparity = 3;
    const auto is_sure = [](const Tie& tie) { return tie.correlation >= sure_correlation; };
    const bool has_enough = std::cmp_greater_equal(std::ranges::count_if(ties, is_sure), 3 * fewest_ties);
    std::vector<Tie> chosen;
    for (const Tie& tie : ties) {
      const auto is_alike = [&](const Tie& other) {
        return std::abs(other.disparity - tie.disparity) < like_disparity && (is_sure(other) || !has_enough);
      };
      if (is_alike(tie) && std::ranges::count_if(ties, is_alike) > 2) chosen.push_back(tie);
    }
    return points_of(epipolar, chosen);
  }

  /// Fills in the rest of a pair that has its ties. False if its photographs share no ground there.
  bool measure(Pair& pair, const std::vector<Tie>& matches) const {
    const Epipolar& coarse = pair.epipolar;
    std::ranges::sort(pair.ties, {}, [](const Vector3d& tie) { return tie.z(); });
    pair.typical_height = pair.ties[pair.ties.size() / 2].z();
    const Overlap typical(pair.view(0), pair.view(1), ground_, pair.typical_height);
    if (typical.share == 0) return false;
    const auto [x, y] = typical.ground.at(0.5, 0.5);
    const Vector3d middle = ground_.cartesian({x, y, pair.typical_height});
    pair.flying_height = (pair.view(0).camera->viewpoint(middle) - middle).z();
    pair.ground_pixel = coarse.ground_pixel(middle);
    pair.height_pixel = coarse.depth_pixel(middle);
    pair.shared_pixels = typical.share * pair.view(0).width() * pair.view(0).height();

    const std::vector<Tie> some = thinned(matches, coarse.is_central() ? 4000 : 1000);
    const Interval possible = pair.possible_heights(heights_of(pair.ties), ground_.height_unit());
    Numbers heights;
    for (const Vector3d& point : points_of(coarse, some)) {
      if (point.z() >= possible.low && point.z() <= possible.high) heights.push_back(point.z());
    }
    if (heights.size() < fewest_matches / 2 || !(pair.ground_pixel > 0)) return false;
    std::ranges::sort(heights);
    const std::size_t tail = heights.size() / 500;
    pair.heights = {heights[tail], heights[heights.size() - 1 - tail]};
    const double matched = static_cast<double>(matches.size() * heights.size()) / static_cast<double>(some.size());
    pair.matched_share = matched * std::pow(coarse.reduction(), 2) / pair.shared_pixels;
    for (const double height : {pair.heights.low, pair.typical_height, pair.heights.high}) {
      const Box shared = Overlap(pair.view(0), pair.view(1), ground_, height).ground;
      if (shared.empty()) continue;
      pair.ground.add(shared.at(0, 0));
      pair.ground.add(shared.at(1, 1));
    }
    return true;
  }

  /// A tie's patch lies within both pictures.
  static std::vector<Tone> tones_of(const Rectified& coarse, const std::vector<Tie>& ties) {
    constexpr int reach = 3, side = 2 * reach + 1;
    const Epipolar& epipolar = coarse.epipolar();
    std::vector<Tone> tones(ties.size());
    for (const int index : {0, 1}) {
      const HostArray colours = coarse.device().compute().fetch(coarse.colours(index));
      for (std::size_t i = 0; i < ties.size(); ++i) {
        const int x = ties[i].x - index * static_cast<int>(std::lround(ties[i].disparity));
        tones[i].pixels[index] = epipolar.source_of(index, {1.0 * x, 1.0 * ties[i].y});
        tones[i].colours[index].setZero();
        for (int k = 0; k < side * side; ++k) {
          const std::int64_t pixel =
              std::int64_t{ties[i].y + k / side - reach} * epipolar.width() + x + k % side - reach;
          tones[i].colours[index] +=
              Eigen::Vector3f(&colours.values<float>()[3 * pixel]).cast<double>() / (side * side);
        }
      }
    }
    return tones;
  }

  const Ground& ground_;
  std::optional<Interval> heights_;
};

/// Patches are sought everywhere, and the rows that most of them agree on are taken.
void find_rows(Rectified& coarse) {
  constexpr int across = 10;
  const Epipolar& epipolar = coarse.epipolar();
  const Interval range = epipolar.search_range();
  std::vector<Tie> ties =
      coarse.ties(even_guesses(epipolar.width(), epipolar.height(), 11, (range.low + range.high) / 2),
                  static_cast<int>(range.high - range.low) / 2, across);
  std::erase_if(ties, [](const Tie& tie) { return tie.correlation < sure_correlation; });
  coarse.straighten(ties, 0, 0.5);
}

}  // namespace

Interval Pair::possible_heights(Interval seen, double height_unit) const {
  const double above = flying_height + typical_height - seen.high;
  const double slack = 2 * epipolar.reduction() * height_pixel + 0.15 * (seen.high - seen.low);
  const double tallest = std::min(tallest_share * flying_height, tallest_building / height_unit);
  return {seen.low - slack - tallest / 8, seen.high + std::min(slack + tallest, tallest_share * above)};
}

Interval heights_of(const std::vector<Vector3d>& points) {
  Interval heights{INFINITY, -INFINITY};
  for (const Vector3d& point : points) heights = spanning(heights, {point.z(), point.z()});
  return heights;
}

std::optional<Pair> examine_pair(Workspace& workspace, const View& left, const View& right, const Ground& ground,
                                 std::optional<Interval> heights, const DemOptions& options) {
  const auto whole = Epipolar::whole(left, right, ground, coarse_pixels, heights);
  if (!whole) return {};
  const Examination examination(ground, heights);
  const bool with_tones = options.ortho && whole->is_central();
  const auto share_of = [](const std::optional<Pair>& pair) { return pair ? pair->matched_share : 0; };
  Rectified coarse(workspace, *whole, options.border);
  std::optional<Pair> best = examination.of(coarse, with_tones);
  if (share_of(best) < doubtful_matched_share) {
    Rectified moved(workspace, *whole, options.border);
    find_rows(moved);
    const auto other = moved.epipolar().parallax.empty() ? std::nullopt : examination.of(moved, with_tones);
    if (share_of(other) > share_of(best)) best = other;
  }
  return share_of(best) >= least_matched_share ? best : std::nullopt;
}

}  // namespace opticl::stereo

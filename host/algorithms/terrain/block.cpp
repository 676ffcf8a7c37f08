#include "algorithms/terrain/block.hpp"

#include <fmt/format.h>

#include <cmath>
#include <set>

namespace opticl::stereo {
namespace {

constexpr int coarse_pixels = 256;
constexpr double coarse_confidence = 0.4;
/// Unrelated pictures match in a few patches, which are a small part of what they would share.
constexpr double least_matched_share = 0.08;
/// Under this, vertical parallax may be what keeps a pair from matching.
constexpr double doubtful_matched_share = 0.4;
constexpr int most_partners = 4;
/// The cosine of the angle between two cameras' axes, beyond which they see walls and slopes too differently.
constexpr double least_alignment = 0.85;

Vector3d position_of(const View& view) { return view.camera->viewpoint(Vector3d::Zero()); }
double distance(const View& a, const View& b) { return (position_of(a) - position_of(b)).head<2>().norm(); }
Vector3d axis_of(const View& view) {
  return view.camera->direction_of(view.pixel_at(0.5, 0.5), position_of(view), 0).normalized();
}

}  // namespace

Block::Block(const Device& device, const DemOptions& options)
    : options_(options),
      chosen_(chosen_pairs(options)),
      views_(views_of(options, chosen_)),
      ground_(options.project, {options.crs, options.geoid, options.topocentric}, rpc_extent(views_)) {
  for (View& view : views_) view.camera = camera_of(view, ground_, options);
  const bool satellites = views_[0].photograph.rpc.has_value(), named = !chosen_.empty();
  if (!satellites && std::ranges::none_of(views_, [](const View& view) { return axis_of(view).z() < -0.3; }))
    refuse(
        "the photographs do not look down on the ground; check their angles, and that the model is georeferenced with "
        "z up");
  const auto index_of = [&](int key) {
    return static_cast<int>(std::ranges::find(views_, key, [](const View& view) { return view.photograph.key; }) -
                            views_.begin());
  };
  for (Indices& pair : chosen_) pair = {index_of(pair.first), index_of(pair.second)};
  Workspace workspace(device, cache_);
  if (!named) chosen_ = satellites ? satellite_pairs() : frame_pairs(ground_height(workspace));
  std::set<int> matched, unmatched;
  int done = 0;
  for (const Indices& indices : chosen_) {
    const auto& pair = examined(workspace, indices);
    if (pair) pairs_.push_back(*pair);
    if (!pair && (named || chosen_.size() == 1))
      refuse("nothing matched between {} and {}: they do not overlap, lack texture, or are wrongly oriented",
             views_[indices.first].name(), views_[indices.second].name());
    (pair ? matched : unmatched).insert({indices.first, indices.second});
    device.progress("pairs", ++done, std::ssize(chosen_));
  }
  if (pairs_.empty()) refuse("no two photographs overlap from far enough apart to give heights");
  std::vector<std::string> left_out;
  for (const int index : unmatched) {
    if (!matched.contains(index)) left_out.push_back(views_[index].name());
  }
  if (!left_out.empty())
    warnings_.push_back(
        fmt::format("nothing matched {}, which may lack texture or be wrongly oriented", joined(left_out)));
}

std::optional<Pair> Block::described(const Epipolar& coarse, const std::vector<Tie>& matches) const {
  constexpr std::size_t fewest_matches = 100;
  if (matches.size() < fewest_matches) return {};
  Numbers heights;
  for (const Tie& match : thinned(matches, coarse.is_central() ? 4000 : 1000))
    heights.push_back(ground_.map(coarse.point_of({1.0 * match.x, 1.0 * match.y}, match.disparity)).z());
  std::erase_if(heights, [&](double height) {
    return options_.heights ? !(height >= options_.heights->low && height <= options_.heights->high)
                            : std::isnan(height);
  });
  if (heights.size() < fewest_matches / 2) return {};
  std::ranges::sort(heights);
  const std::size_t tail = heights.size() / 500;
  Pair pair{coarse, {heights[tail], heights[heights.size() - 1 - tail]}, heights[heights.size() / 2]};
  const Overlap typical(pair.view(0), pair.view(1), ground_, pair.typical_height);
  if (typical.share == 0) return {};
  for (const double height : {pair.heights.low, pair.typical_height, pair.heights.high}) {
    const Box shared = Overlap(pair.view(0), pair.view(1), ground_, height).ground;
    if (!shared.empty()) pair.ground.add(shared.at(0, 0)), pair.ground.add(shared.at(1, 1));
  }
  const Tie middle = matches[matches.size() / 2];
  const Vector3d start = coarse.point_of({coarse.width() / 2.0, 1.0 * middle.y}, middle.disparity),
                 from = pair.view(0).camera->viewpoint(start);
  const Vector3d point = ground_.meet(from, start - from, pair.typical_height);
  pair.ground_pixel = coarse.ground_pixel(point), pair.height_pixel = coarse.depth_pixel(point);
  pair.shared_pixels = typical.share * pair.view(0).width() * pair.view(0).height();
  return pair.ground_pixel > 0 ? std::optional(pair) : std::nullopt;
}

const std::optional<Pair>& Block::examined(Workspace& workspace, Indices indices) {
  const auto [entry, is_new] = examined_.try_emplace(indices);
  const auto whole =
      is_new ? Epipolar::whole(views_[indices.first], views_[indices.second], ground_, coarse_pixels, options_.heights)
             : std::nullopt;
  if (!whole) return entry->second;
  const auto attempt = [&](Rectified& coarse) {
    std::vector<Tie> matches = coarse.confident(coarse.match({.speckle = 150}), coarse_confidence);
    coarse.straighten(coarse.ties(thinned(matches, 120), 1, 2), 2, 0.3);
    std::optional<Pair> pair = described(coarse.epipolar(), matches);
    return std::pair(
        pair, pair ? static_cast<double>(matches.size()) * std::pow(whole->reduction(), 2) / pair->shared_pixels : 0);
  };
  Rectified coarse(workspace, *whole, options_.border);
  auto best = attempt(coarse);
  if (best.second < doubtful_matched_share) {
    // Patches are sought everywhere, and the rows that most of them agree on are taken.
    constexpr int across = 10;
    const Interval range = whole->search_range();
    Rectified moved(workspace, *whole, options_.border);
    std::vector<Tie> ties = moved.ties(even_guesses(whole->width(), whole->height(), 11, (range.low + range.high) / 2),
                                       static_cast<int>(range.high - range.low) / 2, across);
    std::erase_if(ties, [](const Tie& tie) { return tie.correlation < 0.8; });
    moved.straighten(ties, 0, 0.5);
    if (!moved.epipolar().parallax.empty())
      best = std::max(best, attempt(moved), [](const auto& a, const auto& b) { return a.second < b.second; });
  }
  if (best.second >= least_matched_share) entry->second = best.first;
  return entry->second;
}

/// From the first of the nearest pairs that matches.
double Block::ground_height(Workspace& workspace) {
  std::set<Indices> nearest;
  for (int i = 0; i < std::ssize(views_); ++i) {
    const auto apart = [&](const View& other) {
      const double length = distance(views_[i], other);
      return length == 0 ? Box::none : axis_of(views_[i]).dot(axis_of(other)) < least_alignment ? 1e6 * length : length;
    };
    const int j = static_cast<int>(std::ranges::min_element(views_, {}, apart) - views_.begin());
    nearest.emplace(std::min(i, j), std::max(i, j));
  }
  if (std::ranges::all_of(views_, [&](const View& view) { return distance(view, views_[0]) == 0; }))
    refuse("all photographs were taken from one place, which gives no heights");
  bool overlap = false;
  for (const Indices& indices : nearest) {
    if (const auto& pair = examined(workspace, indices)) return pair->typical_height;
    constexpr double lowest_land = -450;
    overlap |= Overlap(views_[indices.first], views_[indices.second], ground_, lowest_land).share > 0;
  }
  if (!overlap) refuse("the photographs do not overlap; check their positions, the focal length and the pixel size");
  refuse("nothing matched: the photographs do not overlap, lack texture, or are wrongly oriented{}",
         options_.heights ? ", or the ground is not within `heights`" : "");
}

/// Each photograph's best few partners.
std::vector<Block::Indices> Block::frame_pairs(double height) const {
  // The base, over the height above the ground.
  constexpr double shortest_base = 0.02, longest_base = 3;
  // The shares of a photograph that its first two partners, and further ones, must see.
  constexpr double least_share = 0.03, least_further_share = 0.25;
  std::set<Indices> pairs;
  for (int i = 0; i < std::ssize(views_); ++i) {
    const double above = ground_.map(position_of(views_[i])).z() - height;
    std::vector<std::pair<double, int>> partners;
    for (int j = 0; j < std::ssize(views_); ++j) {
      const double apart = distance(views_[i], views_[j]);
      if (apart > shortest_base * above && apart < longest_base * above &&
          Epipolar::whole(views_[i], views_[j], ground_, coarse_pixels, {}))
        partners.emplace_back(Overlap(views_[i], views_[j], ground_, height).share *
                                  (axis_of(views_[i]).dot(axis_of(views_[j])) < least_alignment ? 0.2 : 1),
                              j);
    }
    std::ranges::sort(partners, std::greater());
    for (int k = 0; k < std::min<int>(most_partners, partners.size()) &&
                    partners[k].first > (k < 2 ? least_share : least_further_share);
         ++k) {
      // A sliver from two exposures further on adds nothing to the pairs between.
      if (k == 0 || partners[k].first > 0.4 * partners[0].first)
        pairs.emplace(std::min(i, partners[k].second), std::max(i, partners[k].second));
    }
  }
  return {pairs.begin(), pairs.end()};
}

/// Each picture goes with the most nearly vertical one that it shares ground with. Pairs with the same left picture
/// differ only in their level.
std::vector<Block::Indices> Block::satellite_pairs() const {
  // Of the angle between two views: one degree.
  constexpr double least_angle = 0.017;
  std::vector<std::pair<Vector3d, int>> by_steepness;
  for (int i = 0; i < std::ssize(views_); ++i) {
    const Vector3d centre =
        views_[i].camera->point_at(views_[i].pixel_at(0.5, 0.5), views_[i].photograph.rpc->offsets[4]);
    by_steepness.emplace_back((views_[i].camera->viewpoint(centre) - centre).normalized(), i);
  }
  if (views_.size() > 2)
    std::ranges::stable_sort(by_steepness, std::greater(), [](const auto& each) { return each.first.z(); });
  std::vector<Indices> pairs;
  bool differ = false;
  for (std::size_t right = 1; right < views_.size(); ++right) {
    for (std::size_t left = 0; left < right; ++left) {
      if ((by_steepness[left].first - by_steepness[right].first).norm() < least_angle) continue;
      differ = true;
      const Indices pair(by_steepness[left].second, by_steepness[right].second);
      if (!Epipolar::whole(views_[pair.first], views_[pair.second], ground_, coarse_pixels, options_.heights)) continue;
      pairs.push_back(pair);
      break;
    }
  }
  if (!differ) refuse("the pictures look at the ground from one direction, which gives no heights");
  if (pairs.empty()) refuse("the pictures do not overlap{}", options_.heights ? " within those `heights`" : "");
  return pairs;
}

}  // namespace opticl::stereo

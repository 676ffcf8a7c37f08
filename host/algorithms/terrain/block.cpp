#include "algorithms/terrain/block.hpp"

#include <fmt/format.h>

#include <cmath>
#include <set>

namespace opticl::stereo {
namespace {

constexpr Box everywhere{-Box::none, Box::none, -Box::none, Box::none};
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
  if (options.initial_dem)
    concerning("`initial-dem`",
               [&] { initial_dem_.emplace(*options.initial_dem, ground_, options.project.geodesy, views_); });
  const auto index_of = [&](int key) {
    return static_cast<int>(std::ranges::find(views_, key, [](const View& view) { return view.photograph.key; }) -
                            views_.begin());
  };
  for (Indices& pair : chosen_) pair = {index_of(pair.first), index_of(pair.second)};
  Workspace workspace(device, cache_);
  if (!named) chosen_ = satellites ? satellite_pairs() : frame_pairs(ground_height(workspace));
  std::set<int> matched, unmatched;
  std::vector<std::string> failures;
  const bool all_are_needed = named || chosen_.size() == 1;
  const char* within = allowed_heights(everywhere) ? " at those heights" : "";
  int done = 0;
  for (const Indices& indices : chosen_) {
    read_ahead(std::span(chosen_).subspan(done));
    const auto& pair = examined(workspace, indices);
    if (pair) pairs_.push_back(*pair);
    if (!pair && all_are_needed)
      failures.push_back(
          fmt::format("nothing matched between {} and {}: they do not overlap{}, lack texture, or are wrongly oriented",
                      views_[indices.first].name(), views_[indices.second].name(), within));
    (pair ? matched : unmatched).insert({indices.first, indices.second});
    device.progress("pairs", ++done, std::ssize(chosen_));
  }
  if (pairs_.empty())
    refuse("{}", failures.empty() ? "no two photographs overlap from far enough apart to give heights" : failures[0]);
  drop_strays();
  warnings_ = failures;
  std::erase_if(unmatched, [&](int index) { return matched.contains(index); });
  std::vector<std::string> left_out;
  for (const int index : unmatched) left_out.push_back(views_[index].name());
  if (!left_out.empty() && failures.empty())
    warnings_.push_back(
        fmt::format("nothing matched {}, which may lack texture or be wrongly oriented", joined(left_out)));
}

void Block::read_ahead(std::span<const Indices> pairs) const {
  constexpr std::size_t pairs_ahead = 24;
  std::vector<const View*> views;
  for (const auto& [left, right] : pairs.first(std::min(pairs.size(), pairs_ahead)))
    views.insert(views.end(), {&views_[left], &views_[right]});
  cache_.read_ahead(views);
}

const std::optional<Pair>& Block::examined(Workspace& workspace, Indices indices) {
  const auto [entry, is_new] = examined_.try_emplace(indices);
  if (is_new)
    entry->second = examine_pair(workspace, views_[indices.first], views_[indices.second], ground_,
                                 allowed_heights(everywhere), options_);
  return entry->second;
}

std::optional<Interval> Block::allowed_heights(const Box& part) const {
  const std::optional<Interval> known = initial_dem_ ? initial_dem_->heights_within(part) : std::nullopt;
  return options_.heights ? options_.heights : known;
}

/// A regular pattern, such as an orchard, can match a period off, and then lies far from what its photographs' other
/// pairs show.
void Block::drop_strays() {
  std::map<const View*, std::vector<const Pair*>> by_view;
  for (const Pair& pair : pairs_) {
    for (const int side : {0, 1}) by_view[&pair.view(side)].push_back(&pair);
  }
  std::vector<Pair> kept;
  for (const Pair& pair : pairs_) {
    int agreeing = 0, disagreeing = 0;
    for (const int side : {0, 1}) {
      for (const Pair* other : by_view[&pair.view(side)]) {
        const Interval both = common(pair.heights, other->possible_heights(other->heights, ground_.height_unit()));
        if (other != &pair) ++(both.low <= both.high ? agreeing : disagreeing);
      }
    }
    if (agreeing > 0 || disagreeing < 2) kept.push_back(pair);
  }
  if (!kept.empty()) pairs_ = std::move(kept);
}

Interval Block::heights_within(const Box& part, const Pair& pair) const {
  // Fewer may all lie on one side of a valley.
  constexpr std::size_t fewest_local_ties = 30;
  if (options_.heights) return *options_.heights;
  Interval heights = pair.possible_heights(pair.heights, ground_.height_unit());
  const Box around = part.widened(std::max(part.right - part.left, part.high - part.low) / 2);
  std::vector<Vector3d> ties;
  for (const Pair& other : pairs_) {
    if (!around.within(other.ground).empty())
      std::ranges::copy_if(other.ties, std::back_inserter(ties),
                           [&](const Vector3d& tie) { return around.holds(tie); });
  }
  if (ties.size() >= fewest_local_ties) {
    const Interval tied = heights_of(ties);
    const double slack = (tied.high - tied.low) / 2;
    heights = common(heights, pair.possible_heights({tied.low - slack, tied.high}, ground_.height_unit()));
  }
  return common(heights, allowed_heights(part).value_or(heights));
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
         allowed_heights(everywhere) ? ", or the ground is not where `heights` or `initial-dem` has it" : "");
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
    const Vector3d centre = views_[i].camera->point_at(views_[i].pixel_at(0.5, 0.5),
                                                       views_[i].photograph.rpc->offsets[4] / ground_.height_unit());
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
      if (!Epipolar::whole(views_[pair.first], views_[pair.second], ground_, coarse_pixels,
                           allowed_heights(everywhere)))
        continue;
      pairs.push_back(pair);
      break;
    }
  }
  if (!differ) refuse("the pictures look at the ground from one direction, which gives no heights");
  if (pairs.empty()) refuse("the pictures do not overlap{}", options_.heights ? " within those `heights`" : "");
  return pairs;
}

}  // namespace opticl::stereo

#include "algorithms/stereo/block.hpp"

#include <fmt/format.h>

#include <cmath>
#include <set>

namespace opticl::stereo {
namespace {

constexpr int coarse_pixels = 256;
constexpr float coarse_confidence = 0.4F;
constexpr int most_partners = 4;

double distance(const View& a, const View& b) {
  return std::hypot(a.camera.position[0] - b.camera.position[0], a.camera.position[1] - b.camera.position[1]);
}

}  // namespace

Block::Block(Device device, const DemOptions& options) : device_(std::move(device)), options_(options) {
  std::vector<std::pair<int, int>> chosen = chosen_pairs(options);
  views_ = load_views(options, chosen);
  origin_ = {std::round(views_[0].camera.position[0]), std::round(views_[0].camera.position[1])};
  const auto index_of = [&](int key) {
    return static_cast<int>(std::ranges::find(views_, key, &View::key) - views_.begin());
  };
  for (auto& pair : chosen) pair = {index_of(pair.first), index_of(pair.second)};
  const bool named = !chosen.empty();
  for (const auto& [left, right] : named ? chosen : overlapping(ground_height())) {
    if (const auto& pair = examined(left, right)) {
      pairs_.push_back(*pair);
      continue;
    }
    const std::string complaint =
        fmt::format("nothing matched between {} and {}", views_[left].name, views_[right].name);
    if (named) refuse("{}: they do not overlap, lack texture, or are wrongly oriented", complaint);
    warnings_.push_back(complaint + ", so that pair is left out");
  }
  if (pairs_.empty()) refuse("no two photographs overlap from far enough apart to give heights");
}

DeviceArray Block::on_device(const View& view) const {
  const auto kept = std::ranges::find(uploaded_, &view, &Upload::first);
  if (kept != uploaded_.end()) return kept->second;
  const std::int64_t room = device_.info().memory_bytes / 16 / view.picture.spec().bytes();
  DeviceArray copy = device_.put(view.picture);
  uploaded_.emplace_back(&view, copy);
  while (std::ssize(uploaded_) > room) uploaded_.pop_front();
  return copy;
}

Program Block::program_for(const View& view) const {
  const DType dtype = view.picture.dtype();
  return device_.program("stereo/photographs.cl", {{"SOURCE", dtype},
                                                   {"CONVERT", "convert_" + Macro(dtype).text},
                                                   {"CHANNELS", PictureShape(view.picture.spec()).channels},
                                                   {"BRIGHTEST", dtype == DType::uint8    ? 255
                                                                 : dtype == DType::uint16 ? 65535
                                                                                          : 0}});
}

Matches Block::match(const View& left, const View& right, const Epipolar& epipolar, const MatcherOptions& options,
                     MatchJob job) const {
  Queue& queue = device_.compute();
  const ArraySpec spec{DType::float32, {epipolar.height(), epipolar.width()}};
  const Epipolar::OnDevice pair = epipolar.on_device(origin_);
  const auto rectified = [&](const View& view, float first_u) {
    DeviceArray grey = device_.allocate(spec);
    queue.launch(program_for(view).kernel("rectify", {32, 8}),
                 costing(sample_cost * std::pow(epipolar.reduction() + 1, 2), {pair.width, pair.height}),
                 on_device(view), DeviceCamera(view, origin_), pair, first_u,
                 static_cast<int>(epipolar.reduction() + 0.25), options_.border, grey);
    return grey;
  };
  job.left = job.right = spec;
  job.lowest = static_cast<int>(std::floor(epipolar.search_range().low));
  job.highest = static_cast<int>(std::ceil(epipolar.search_range().high));
  const DeviceArray first = rectified(left, pair.left_u), second = rectified(right, pair.right_u);
  Matches matches{device_.allocate(spec), device_.allocate(spec),
                  options.method == MatchMethod::grow ? device_.allocate(spec) : DeviceArray()};
  const auto matcher = plan_matcher(device_, job, options);
  matcher->enqueue(queue, first, second, matches);
  queue.finish();
  return matches;
}

const std::optional<Pair>& Block::examined(int left, int right) {
  const auto [entry, is_new] = examined_.try_emplace({left, right});
  const auto coarse = is_new && distance(views_[left], views_[right]) > 0
                          ? Epipolar::whole(views_[left], views_[right], coarse_pixels)
                          : std::nullopt;
  if (!coarse) return entry->second;
  const Matches matches = match(views_[left], views_[right], *coarse, {.speckle = 150}, {});
  const HostArray disparity = device_.compute().fetch(matches.disparity),
                  confidence = device_.compute().fetch(matches.confidence);
  std::vector<double> ds, heights;
  const auto values = disparity.values<float>(), trust = confidence.values<float>();
  for (int i = 0; i < std::ssize(values); ++i) {
    if (std::isnan(values[i]) || trust[i] < coarse_confidence) continue;
    const auto [row, column] = std::div(i, coarse->width());
    ds.push_back(values[i] + coarse->shift());
    heights.push_back(coarse->ground({1.0 * column, 1.0 * row}, values[i])[2]);
  }
  if (ds.size() < 100) return entry->second;
  std::ranges::sort(ds);
  std::ranges::sort(heights);
  const std::size_t tail = ds.size() / 500, last = ds.size() - 1 - tail;
  const double typical = heights[ds.size() / 2];
  // Unrelated pictures match in a few patches, which are a small part of what they would share.
  if (1.0 * ds.size() < 0.08 * Overlap(views_[left], views_[right], typical).share * std::ssize(values))
    return entry->second;
  Interval range{ds[tail], ds[last]};
  const double margin = 1.5 + 0.15 * (range.high - range.low);
  for (const GroundPoint& point : options_.project.points) {
    if (!point.position || !point.pixels.contains(views_[left].key) || !point.pixels.contains(views_[right].key))
      continue;
    const double d = coarse->d_of(*point.position);
    if (d > 0.8 * ds[tail] && d < 1.25 * ds[last]) range = {std::min(range.low, d), std::max(range.high, d)};
  }
  entry->second = {&views_[left],
                   &views_[right],
                   coarse->narrowed({range.low - margin, range.high + margin}),
                   {heights[tail], heights[last]},
                   typical};
  return entry->second;
}

/// From the first of the nearest pairs that matches.
double Block::ground_height() {
  std::set<std::pair<int, int>> nearest;
  for (int i = 0; i < std::ssize(views_); ++i) {
    const auto apart = [&](const View& other) {
      return distance(views_[i], other) > 0 ? distance(views_[i], other) : Box::none;
    };
    const int j = static_cast<int>(std::ranges::min_element(views_, {}, apart) - views_.begin());
    nearest.emplace(std::min(i, j), std::max(i, j));
  }
  bool overlap = false;
  for (const auto& [left, right] : nearest) {
    if (const auto& pair = examined(left, right)) return pair->typical_height;
    constexpr double lowest_land = -450;
    overlap |= Overlap(views_[left], views_[right], lowest_land).share > 0;
  }
  if (std::ranges::all_of(views_, [&](const View& view) { return distance(view, views_[0]) == 0; }))
    refuse("all photographs were taken from one place, which gives no heights");
  if (!overlap) refuse("the photographs do not overlap; check their positions, the focal length and the pixel size");
  refuse("nothing matched: the photographs do not overlap, lack texture, or are wrongly oriented");
}

/// Each photograph's best few partners.
std::vector<std::pair<int, int>> Block::overlapping(double height) const {
  std::set<std::pair<int, int>> pairs;
  for (int i = 0; i < std::ssize(views_); ++i) {
    const double above = views_[i].camera.position[2] - height;
    std::vector<std::pair<double, int>> partners;
    for (int j = 0; j < std::ssize(views_); ++j) {
      const double apart = distance(views_[i], views_[j]);
      if (apart > 0.02 * above && apart < 3 * above)
        partners.emplace_back(Overlap(views_[i], views_[j], height).share, j);
    }
    std::ranges::sort(partners, std::greater());
    for (int k = 0; k < std::min<int>(most_partners, partners.size()) && partners[k].first > (k < 2 ? 0.03 : 0.25);
         ++k) {
      // A sliver from two exposures further on adds nothing to the pairs between.
      if (k == 0 || partners[k].first > 0.4 * partners[0].first)
        pairs.emplace(std::min(i, partners[k].second), std::max(i, partners[k].second));
    }
  }
  return {pairs.begin(), pairs.end()};
}

}  // namespace opticl::stereo

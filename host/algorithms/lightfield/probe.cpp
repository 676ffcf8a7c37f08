#include "algorithms/lightfield/probe.hpp"

#include <cmath>

#include "algorithms/common/records.hpp"

namespace opticl {
namespace {

/// In pixels per view step.
constexpr float probe_step = 0.25;
constexpr int furthest_probed = 32, smallest_probed_side = 24;

constexpr int furthest_for_order = 8, fewest_patches = 96;

/// What pick_patches finds: along the grid's rows and columns, and then the same with the picture's axes exchanged.
struct Pick {
  std::array<float, 4> disparities, costs;
  float has_texture;

  /// `way` is 0, or 2 for the exchanged axes; `sign` is 1, or -1 for one axis that runs backwards.
  bool agrees(int way, float sign) const {
    const float size = std::min(std::abs(disparities[way]), std::abs(disparities[way + 1]));
    return std::abs(disparities[way] - sign * disparities[way + 1]) < 0.2F + 0.2F * size;
  }
  bool speaks_for(int way) const {
    constexpr float clear_lead = 0.7F;
    return agrees(way, 1) != agrees(way, -1) &&
           costs[way] + costs[way + 1] < clear_lead * (costs[2 - way] + costs[3 - way]);
  }
};

/// For each axis: the views two and one steps before the reference and after it, with those steps or 0 for none.
std::vector<std::array<int, 2>> partners_of(const LightField& field, const ViewMask& used, const GridOrder& order,
                                            int reference) {
  std::map<std::array<double, 2>, int> by_place;
  for (int view = 0; view < field.views(); ++view) {
    if (used[view]) by_place[field.place_of(view, order)] = view;
  }
  std::vector<std::array<int, 2>> partners;
  for (const int axis : {0, 1}) {
    for (const int steps : {-2, -1, 1, 2}) {
      std::array place = field.place_of(reference, order);
      place[axis] += steps;
      partners.push_back(by_place.contains(place) ? std::array{by_place[place], steps} : std::array{0, 0});
    }
  }
  return partners;
}

}  // namespace

Probe::Probe(const Device& device, const LightField& field, const ViewMask& used, const GridOrder& order,
             bool only_for_order)
    : field_(field) {
  const int side = std::min(field.width, field.height);
  if (side < smallest_probed_side) return;
  const auto radius = [&](int view) { return std::hypot(field.place_of(view)[0], field.place_of(view)[1]); };
  for (int view = 0; view < field.views(); ++view) {
    if (used[view] && (reference_ < 0 || radius(view) < radius(reference_))) reference_ = view;
  }
  partners_ = put_records(device, partners_of(field, used, order, reference_));
  const int patches =
      only_for_order ? fewest_patches : std::clamp(field.width * field.height / 400, fewest_patches, 640);
  const int furthest = std::min(only_for_order ? furthest_for_order : furthest_probed, side / 4);
  costs_ = device.allocate(DType::float32, {patches, 4, 2 * static_cast<int>(furthest / probe_step) + 1});
  picks_ = allocate_records<Pick>(device, patches);
  const Program program =
      device.program("lightfield/probe.cl", {{"SOURCE", field.dtype}, {"CHANNELS", field.channels}});
  compare_ = program.kernel("compare_patches", {32});
  pick_ = program.kernel("pick_patches", {32});
}

Probe::Findings Probe::run(Queue& queue, const DeviceArray& views) const {
  if (costs_.empty()) return {};
  const int patches = costs_.shape()[0], levels = costs_.shape()[2];
  queue.launch(compare_, costing(5000, {levels, 4, patches}), views, field_.width, field_.height, reference_, partners_,
               levels, probe_step, costs_);
  queue.launch(pick_, costing(20.0 * levels, {std::int64_t{4} * patches}), views, field_.width, field_.height,
               reference_, costs_, patches, levels, probe_step, picks_);
  const bool one_line = std::min(field_.grid_rows, field_.grid_columns) == 1;
  Findings found;
  int alike = 0, opposite = 0, textured = 0, matched = 0, straight = 0, crossed = 0;
  for (const Pick& pick : fetch_records<Pick>(queue, picks_)) {
    const bool same = pick.agrees(0, 1), mirrored = pick.agrees(0, -1);
    const float only = one_line ? std::fmin(pick.disparities[0], pick.disparities[1]) : NAN;
    if (same || !std::isnan(only))
      found.disparities.push_back(same ? (pick.disparities[0] + pick.disparities[1]) / 2 : only);
    alike += same && !mirrored;
    opposite += mirrored && !same;
    straight += pick.speaks_for(0);
    crossed += pick.speaks_for(2);
    textured += pick.has_texture != 0;
    matched += pick.has_texture != 0 && (same || mirrored || !std::isnan(only));
  }
  std::ranges::sort(found.disparities);
  found.exchanged = crossed >= 3 && crossed > 3 * straight;
  found.signs_disagree = opposite >= 3 && opposite > 2 * alike;
  found.views_disagree =
      textured >= patches / 4 && 50 * std::max<std::int64_t>(matched, std::ssize(found.disparities)) < textured;
  return found;
}

std::optional<std::string> Probe::Findings::warning(const GridOrder& given, const GridOrder& used) const {
  if (signs_disagree && given.flip)
    return "the rows and the columns of views disagree in the sign of disparity; check `flip`";
  if (signs_disagree)
    return "the rows and the columns of views disagree in the sign of disparity, so one of them runs backwards; `flip` "
           "rows or columns, whichever makes near things positive";
  if (given == used) return {};
  return given.transposed
             ? "the views show that the grid's rows and columns are not exchanged, so `transpose` was passed over"
             : "the grid's rows and columns of views are exchanged, and were taken so; `transpose` states that";
}

std::optional<Interval> Probe::Findings::range() const {
  const std::size_t chance = 1 + disparities.size() / 200;
  if (disparities.size() <= 2 * chance) return {};
  return Interval{disparities[chance], disparities[disparities.size() - 1 - chance]};
}

}  // namespace opticl

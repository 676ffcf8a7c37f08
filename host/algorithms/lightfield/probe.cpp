#include "algorithms/lightfield/probe.hpp"

#include <cmath>

#include "algorithms/common/records.hpp"

namespace opticl {
namespace {

/// In pixels per view step.
constexpr float probe_step = 0.25;
constexpr int furthest_probed = 32, smallest_probed_side = 24;

}  // namespace

Probe::Probe(const Device& device, const LightField& field, const ViewMask& used, std::optional<Flip> flip)
    : field_(field) {
  const int side = std::min(field.width, field.height);
  if (side < smallest_probed_side) return;
  const auto radius = [&](int view) { return std::hypot(field.place_of(view)[0], field.place_of(view)[1]); };
  for (int view = 0; view < field.views(); ++view) {
    if (used[view] && (reference_ < 0 || radius(view) < radius(reference_))) reference_ = view;
  }
  std::vector<std::array<int, 2>> partners;
  for (const Flip axis : {Flip::columns, Flip::rows}) {
    for (const int steps : {-2, -1, 1, 2}) {
      const int u = reference_ % field.grid_columns + (axis == Flip::columns ? steps : 0),
                v = reference_ / field.grid_columns + (axis == Flip::rows ? steps : 0),
                view = v * field.grid_columns + u;
      const bool there = u >= 0 && v >= 0 && u < field.grid_columns && v < field.grid_rows && used[view];
      partners.push_back({view, !there ? 0 : flip == axis ? -steps : steps});
    }
  }
  partners_ = put_records(device, partners);
  const int patches = std::clamp(field.width * field.height / 400, 96, 640),
            levels = 2 * static_cast<int>(std::min(furthest_probed, side / 4) / probe_step) + 1;
  costs_ = device.allocate(DType::float32, {patches, 2, levels}),
  picks_ = device.allocate(DType::float32, {patches, 3});
  const Program program =
      device.program("lightfield/probe.cl", {{"SOURCE", field.dtype}, {"CHANNELS", field.channels}});
  compare_ = program.kernel("compare_patches", {32}), pick_ = program.kernel("pick_patches", {32});
}

Probe::Findings Probe::run(Queue& queue, const DeviceArray& views) const {
  if (costs_.empty()) return {};
  const int patches = costs_.shape()[0], levels = costs_.shape()[2];
  queue.launch(compare_, costing(5000, {levels, 2, patches}), views, field_.width, field_.height, reference_, partners_,
               levels, probe_step, costs_);
  queue.launch(pick_, costing(20.0 * levels, {std::int64_t{2} * patches}), views, field_.width, field_.height,
               reference_, costs_, patches, levels, probe_step, picks_);
  const bool one_line = std::min(field_.grid_rows, field_.grid_columns) == 1;
  Findings found;
  int alike = 0, opposite = 0, textured = 0, matched = 0;
  for (const auto& [across, down, has_texture] : fetch_records<std::array<float, 3>>(queue, picks_)) {
    const float size = std::min(std::abs(across), std::abs(down)), slack = 0.1F + 0.1F * size;
    const bool same = std::abs(across - down) < 2 * slack, mirrored = std::abs(across + down) < 2 * slack;
    if (same) found.disparities.push_back((across + down) / 2);
    if (one_line && !std::isnan(std::fmin(across, down))) found.disparities.push_back(std::fmin(across, down));
    alike += same && !mirrored, opposite += mirrored && !same;
    if (has_texture != 0) ++textured, matched += same || mirrored || (one_line && !std::isnan(std::fmin(across, down)));
  }
  std::ranges::sort(found.disparities);
  found.signs_disagree = opposite >= 3 && opposite > 2 * alike;
  found.views_disagree =
      textured >= patches / 4 && 50 * std::max<std::int64_t>(matched, std::ssize(found.disparities)) < textured;
  return found;
}

std::optional<Interval> Probe::Findings::range() const {
  const std::size_t chance = 1 + disparities.size() / 200;
  if (disparities.size() <= 2 * chance) return {};
  return Interval{disparities[chance], disparities[disparities.size() - 1 - chance]};
}

}  // namespace opticl

#include "algorithms/lightfield/upscaler.hpp"

#include <cmath>

#include "algorithms/common/records.hpp"

namespace opticl {
namespace {

/// An even number, so that the last lands where the first began.
constexpr int back_projections = 16;
constexpr float back_projection_momentum = 0.6F;

/// Those nearest the middle, whose places an error of disparity moves least.
std::vector<PlacedView> nearest_views(const LightField& field, const ViewMask& used, const GridOrder& order) {
  constexpr std::size_t most = 81;
  std::vector<PlacedView> views;
  for (int view = 0; view < field.views(); ++view) {
    const auto [u, v] = field.place_of(view, order);
    if (used[view]) views.push_back({view, static_cast<float>(u), static_cast<float>(v)});
  }
  std::ranges::stable_sort(views, {}, [](const PlacedView& view) { return std::hypot(view.u, view.v); });
  views.resize(std::min(views.size(), most));
  return views;
}

}  // namespace

Upscaler::Upscaler(const Device& device, const LightField& field, const ViewMask& used, const GridOrder& order,
                   int factor)
    : field_(field),
      factor_(factor),
      program_(device.program("lightfield/upscale.cl", {{"SOURCE", field.dtype}, {"CHANNELS", field.channels}})),
      placed_(put_records(device, nearest_views(field, used, order))),
      keys_(device.allocate(DType::uint32, {placed_.shape()[0], field.height, field.width})),
      seen_(device.allocate(DType::float32, keys_.shape())),
      misfits_(device.allocate(DType::float32, {placed_.shape()[0], field.height, field.width, field.channels + 1})),
      means_(device.allocate(DType::float32, {factor * field.height, factor * field.width, field.channels})),
      spare_(device.allocate(means_.spec())) {}

void Upscaler::enqueue(Queue& queue, const DeviceArray& views, const DeviceArray& disparity, const DeviceArray& picture,
                       const DeviceArray& fine) const {
  const int count = placed_.shape()[0];
  const std::array size{field_.width, field_.height};
  const Extent all{size[0], size[1], count}, pixels{means_.shape()[1], means_.shape()[0]};
  const auto kernel = [&](const char* name) { return program_.kernel(name, {32, 4}); };
  queue.fill(keys_);
  queue.launch(kernel("splat_disparity"), all, disparity, size, placed_, keys_);
  queue.launch(kernel("find_seen_disparities"), costing(600, all), disparity, size, placed_, keys_, seen_);
  queue.launch(kernel("enlarge_picture"), costing(500.0 * field_.channels, pixels), picture, size, factor_, fine);
  for (int pass = 0; pass < back_projections; ++pass) {
    const DeviceArray &from = pass % 2 ? spare_ : fine, &to = pass % 2 ? fine : spare_;
    queue.launch(kernel("average_squares"), costing(30.0 * factor_ * factor_ * field_.channels, pixels), from, size,
                 factor_, means_);
    queue.launch(kernel("find_misfits"), costing(700.0 * field_.channels, all), views, placed_, seen_, means_, size,
                 factor_, misfits_);
    queue.launch(kernel("project_back"), costing(count * (200.0 + 40 * field_.channels), pixels), misfits_, placed_,
                 count, seen_, disparity, size, factor_, from, pass > 0 ? back_projection_momentum : 0, to);
  }
}

}  // namespace opticl

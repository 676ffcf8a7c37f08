#include "algorithms/lightfield/patches.hpp"

#include "algorithms/common/records.hpp"

namespace opticl {
namespace {

constexpr int patch_views = 5;
/// Of the patches that are tried.
constexpr int levels_per_pixel = 2;
/// In pixels: the least that is worth rendering.
constexpr double smallest_patch = 1.5;
/// Of the pitch: the largest patch, and the radius of a lenslet's picture that the views' middles span.
constexpr double largest_patch = 0.5, viewed_radius = 0.4;

Program patch_program(const Device& device, const Sensor& sensor, DType dtype) {
  Macros macros = sensor.macros(dtype);
  macros.emplace("LEVELS_PER_PIXEL", levels_per_pixel);
  return device.program("lightfield/focused.cl", macros);
}

}  // namespace

Patches::Patches(const Device& device, const Sensor& sensor, const Cells& cells, const LensletBlock& block, DType dtype,
                 const HostArray& sample)
    : sensor_(sensor),
      cells_(cells),
      block_(block),
      program_(patch_program(device, sensor, dtype)),
      grey_(device.allocate(DType::float32, {cells.height, cells.width})),
      costs_(device.allocate(
          DType::float32,
          {cells.count(), 2 * static_cast<int>(largest_patch * sensor.lattice.pitch() * levels_per_pixel) + 1})),
      patches_(device.allocate(DType::float32, {cells.count()})) {
  if (sample.empty()) refuse("`focused` needs a raw picture as `like`, to find the patches in");
  measure(device.compute(), device.put(sample.converted(dtype)));
  std::vector<float> found = fetch_records<float>(device.compute(), patches_);
  std::erase_if(found, [](float patch) { return std::isnan(patch); });
  std::ranges::sort(found);
  if (20 * std::ssize(found) < std::int64_t{block.columns} * block.rows ||
      std::abs(found[found.size() / 2]) < smallest_patch)
    refuse("its lenslets show no pictures that overlap with their neighbours', as a `focused` camera's do");
  usual_ = found[found.size() / 2];
}

Shape Patches::shape() const {
  const double scale = std::round(std::abs(usual_));
  return {patch_views, patch_views, static_cast<int>((block_.rows - 1) * scale) + 1,
          static_cast<int>((block_.columns - 1) * scale) + 1};
}

void Patches::measure(Queue& queue, const DeviceArray& raw) const {
  const int levels = costs_.shape()[1];
  queue.launch(program_.kernel("flatten_sensor", {32, 4}), costing(2000, {cells_.width, cells_.height}), raw,
               sensor_.dark, sensor_.white, sensor_.peak, cells_.width, cells_.height, grey_);
  queue.launch(program_.kernel("compare_neighbours", {32}), costing(30'000, {levels, cells_.count()}), grey_, cells_,
               levels, costs_);
  queue.launch(program_.kernel("pick_patch_sizes"), costing(400.0 * levels, {cells_.count()}), costs_, cells_, levels,
               usual_, patches_);
}

void Patches::enqueue(Queue& queue, const DeviceArray& raw, const DeviceArray& views) const {
  measure(queue, raw);
  // The corner views' patches must stay within the lenslets' pictures.
  const double room = (viewed_radius * sensor_.lattice.pitch() - 0.7 * std::abs(usual_)) / std::sqrt(2);
  const auto view_step = static_cast<float>(std::max(room, 1.0) / ((patch_views - 1) / 2.0));
  const std::array size{shape()[3], shape()[2]};
  queue.launch(program_.kernel("render_patches", {32, 4}),
               costing(6000, {size[0], size[1], std::int64_t{patch_views} * patch_views}), raw, sensor_.dark,
               sensor_.white, sensor_.peak, cells_, patches_, usual_, Complex(block_.first), Complex(block_.down),
               std::round(std::abs(usual_)), patch_views, view_step, size, views);
}

}  // namespace opticl

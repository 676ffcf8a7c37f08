#include "algorithms/saliency/rarity.hpp"

namespace opticl::saliency {
namespace {

/// As rarity.cl has it.
constexpr int feature_count = 12;

}  // namespace

Rarity::Rarity(const Device& device, const Frames& frames, Size size, Size points)
    : size_(size),
      points_(points),
      frames_(frames.count),
      program_(device.program("saliency/rarity.cl", {{"GROUP", device.group_size("rarity.group")}})),
      along_rows_(frames.floats(device, points.count(), 16)),
      features_(frames.floats(device, points.count(), 16)),
      products_(frames.floats(device, feature_count, 16)),
      distances_(frames.floats(device, points.count(), 1)),
      map_(frames.floats(device, points.count(), 1)) {}

void Rarity::enqueue(Queue& queue, const DeviceArray& pixels) const {
  const int count = points_.count();
  const Extent all = costing(4000, {points_.width, points_.height, frames_});
  const Kernel blur = program_.kernel("blur_features", {32, 4}), multiply = program_.kernel("multiply_features"),
               weigh = program_.kernel("weigh_rarity");
  queue.launch(program_.kernel("describe_points", {32, 4}), all, pixels, size_, points_, features_);
  queue.launch(blur, all, features_, points_, 0, along_rows_);
  queue.launch(blur, all, along_rows_, points_, 1, features_);
  queue.launch(multiply, multiply.groups({feature_count, frames_}, 120.0 * count + 1e5), features_, count, products_);
  queue.launch(program_.kernel("measure_rarity"), costing(2000, {count, frames_}), features_, count, products_,
               distances_);
  queue.launch(program_.kernel("blur_rarity", {32, 4}), all, distances_, points_, map_);
  queue.launch(weigh, weigh.groups({frames_}, 120.0 * count + 1e5), map_, points_);
}

}  // namespace opticl::saliency

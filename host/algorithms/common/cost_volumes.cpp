#include "algorithms/common/cost_volumes.hpp"

namespace opticl {
namespace {

std::int64_t most_volume_bytes(const Device& device) {
  return std::int64_t{device.tuned("sgm.mebibytes", 16384)} << 20;
}

/// The least of `most`, its half, its quarter and so on that has so many pixels.
int room_for(int pixels, std::int64_t most) {
  while (most / 2 >= pixels) most /= 2;
  return static_cast<int>(most);
}

}  // namespace

std::int64_t CostVolumes::ample_memory(const Device& device) { return most_volume_bytes(device) / 2 * 3; }

CostVolumes CostVolumes::allocate(const Device& device, int pixels, int levels, int paths) {
  return {device.allocate(DType::uint8, {pixels, levels}), device.allocate(DType::uint8, {paths, pixels, levels})};
}

std::int64_t SharedVolumes::available(const Device& device) const {
  return (fixed_ ? 0 : device.free_memory()) + held_.costs.spec().bytes() + held_.paths.spec().bytes();
}

std::int64_t SharedVolumes::memory(const Device& device) const {
  return std::min(available(device), most_volume_bytes(device));
}

std::int64_t SharedVolumes::most_pixels(const Device& device, int levels, int paths) const {
  return std::min(memory(device) / (paths + 1), device.info().max_buffer_bytes / paths) / levels;
}

CostVolumes SharedVolumes::lend(const Device& device, int pixels, int levels, int paths) {
  const bool ample =
      device.info().memory_bytes >= CostVolumes::ample_memory(device) && available(device) > most_volume_bytes(device);
  if (!fixed_ && !ample) {
    held_ = {};
    return CostVolumes::allocate(device, pixels, levels, paths);
  }
  const ArraySpec costs{DType::uint8, {pixels, levels}}, sums{DType::uint8, {paths, pixels, levels}};
  if (held_.costs.spec().bytes() < costs.bytes() || held_.paths.spec().bytes() < sums.bytes()) {
    const int room = room_for(pixels, most_pixels(device, levels, paths));
    held_ = {};
    held_ = CostVolumes::allocate(device, room, levels, paths);
  }
  return {held_.costs.viewed_as(costs), held_.paths.viewed_as(sums)};
}

}  // namespace opticl

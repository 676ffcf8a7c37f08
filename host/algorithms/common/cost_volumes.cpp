#include "algorithms/common/cost_volumes.hpp"

namespace opticl {
namespace {

std::int64_t most_volume_bytes(const Device& device) {
  return std::int64_t{device.tuned("sgm.mebibytes", 16384)} << 20;
}

/// The least of `most`, its half, its quarter and so on that has so many bytes.
std::int64_t room_for(std::int64_t bytes, std::int64_t most) {
  while (most / 2 >= bytes) most /= 2;
  return most;
}

}  // namespace

std::int64_t CostVolumes::ample_memory(const Device& device) { return most_volume_bytes(device) / 2 * 3; }

CostVolumes CostVolumes::allocate(const Device& device, int pixels, int levels, int paths) {
  CostVolumes volumes{device.allocate(DType::uint8, {pixels, levels})};
  for (int path = 0; path < paths; ++path) volumes.paths.at(path) = device.allocate(volumes.costs.spec());
  return volumes;
}

std::int64_t SharedVolumes::available(const Device& device) const {
  return (fixed_ ? 0 : device.free_memory()) + held_.costs.spec().bytes() * (held_.path_count() + 1);
}

std::int64_t SharedVolumes::memory(const Device& device) const {
  return std::min(available(device), most_volume_bytes(device));
}

std::int64_t SharedVolumes::most_pixels(const Device& device, int levels, int paths) const {
  return std::min(memory(device) / (paths + 1), device.info().max_buffer_bytes) / levels;
}

CostVolumes SharedVolumes::lend(const Device& device, int pixels, int levels, int paths) {
  const bool ample =
      device.info().memory_bytes >= CostVolumes::ample_memory(device) && available(device) > most_volume_bytes(device);
  if (!fixed_ && !ample) {
    held_ = {};
    return CostVolumes::allocate(device, pixels, levels, paths);
  }
  const ArraySpec costs{DType::uint8, {pixels, levels}};
  if (held_.costs.spec().bytes() < costs.bytes() || held_.path_count() < paths) {
    // In whole rows of one length, so that the largest volumes hold all others.
    constexpr int row = 1024;
    const std::int64_t rows =
        std::max(room_for(costs.bytes(), most_pixels(device, 1, paths)), costs.bytes() + row - 1) / row;
    held_ = {};
    // Work that is still queued would keep the old ones.
    device.compute().finish();
    held_ = CostVolumes::allocate(device, static_cast<int>(rows), row, paths);
  }
  CostVolumes lent{held_.costs.viewed_as(costs)};
  for (int path = 0; path < paths; ++path) lent.paths.at(path) = held_.paths.at(path).viewed_as(costs);
  return lent;
}

}  // namespace opticl

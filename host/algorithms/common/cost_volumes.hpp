#pragma once

#include <algorithm>
#include <opticl/device.hpp>

namespace opticl {

/// Each path has a buffer of its own, since a device may allow one buffer only a quarter of its memory. Those that are
/// not used are empty.
using PathVolumes = std::array<DeviceArray, 8>;

/// Launches a kernel whose first parameters are PATH_VOLUMES.
template <class... Arguments>
void launch_on_paths(Queue& queue, const Kernel& kernel, Extent work, const PathVolumes& paths,
                     const Arguments&... rest) {
  std::apply([&](const auto&... each) { queue.launch(kernel, work, each..., rest...); }, paths);
}

/// Bytes (pixels, levels): the costs, and each path's sums.
struct CostVolumes {
  DeviceArray costs;
  PathVolumes paths;

  int path_count() const { return static_cast<int>(std::ranges::find_if(paths, &DeviceArray::empty) - paths.begin()); }

  /// With this much, a device holds the largest volumes that are ever made, and all that goes with them.
  static std::int64_t ample_memory(const Device& device);
  static CostVolumes allocate(const Device& device, int pixels, int levels, int paths);
};

/// Gigabytes are slow to allocate, so where memory is ample, volumes of changing shapes that are used one after another
/// share the same.
class SharedVolumes {
 public:
  SharedVolumes() = default;
  /// Lends these, and never allocates.
  explicit SharedVolumes(CostVolumes volumes) : held_(std::move(volumes)), fixed_(true) {}

  /// What volumes may take of the device's memory, with that which is already held here.
  std::int64_t memory(const Device& device) const;
  std::int64_t most_pixels(const Device& device, int levels, int paths) const;
  CostVolumes lend(const Device& device, int pixels, int levels, int paths);

 private:
  std::int64_t available(const Device& device) const;

  CostVolumes held_;
  bool fixed_ = false;
};

}  // namespace opticl

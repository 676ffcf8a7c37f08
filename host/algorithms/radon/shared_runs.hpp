#pragma once

#include <opticl/device.hpp>

namespace opticl {

/// A work-item of the 2D transform has so many offsets, each `offset_lanes` from the last on a GPU.
constexpr int offsets_each = 8, offset_lanes = 32;

/// What the kernels of the 2D transform need to share out the offsets.
Macros offset_macros(const Device& device);

/// The first stage of a 2D transform whose side has a large prime factor. Its lines share the sums of short runs.
class SharedRuns {
 public:
  /// Whether that is quicker than adding row by row, and the device has room. `sums` is (quadrants, N, 2N - 1).
  static bool suit(const Device& device, const ArraySpec& sums, int base);

  SharedRuns(const Device& device, const ArraySpec& sums, int base);

  void enqueue(Queue& queue, const DeviceArray& from, bool adjoint, const DeviceArray& to) const;

 private:
  int base_;
  DeviceArray shapes_, lines_, runs_;
  Kernel sum_, join_;
};

}  // namespace opticl

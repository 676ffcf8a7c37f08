#pragma once

#include <opticl/device.hpp>

namespace opticl {

/// Adds what common/vendor.cl needs. A tuning value of 2 chooses a fast path, and 1 its portable twin.
inline Macros with_vendor_macros(const Device& device, Macros macros) {
  macros.emplace("NVIDIA_DP4A", int{device.tuned("vendor.dp4a", 1) == 2});
  macros.emplace("NVIDIA_HALVES", int{device.tuned("vendor.halves", 1) == 2});
  macros.emplace("WHOLE_WORD_LOADS", int{device.tuned("vendor.loads", 1) == 2});
  return macros;
}

}  // namespace opticl

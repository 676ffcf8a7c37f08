#pragma once

#include <opticl/device.hpp>

namespace opticl {

/// The kernel file that has the vendors' fast paths, each beside its portable twin.
constexpr std::string_view fast_path_file = "common/vendor.cl";

/// The macros that choose that file's fast paths for what the device can do. A tuning value of 1 turns one off.
Macros fast_paths(const Device& device);
/// The same macros, with all inline assembly off.
Macros portable_twins(const Device& device);

/// Whether arithmetic is faster on pairs of 16-bit numbers. Of GPUs, only NVIDIA's older ones lack it.
bool gains_from_pairs(const Device& device);

}  // namespace opticl

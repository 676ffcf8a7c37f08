#include "runtime/fast_paths.hpp"

namespace opticl {
namespace {

// The compute capabilities that brought these instructions.
constexpr int dp4a_capability = 61;
constexpr int min_f16x2_capability = 80;

constexpr int chosen = 2;

bool has_paired_minimum(const Device& device) {
  return device.info().compute_capability >= min_f16x2_capability && device.tuned("vendor.halves", chosen) == chosen;
}

}  // namespace

bool gains_from_pairs(const Device& device) {
  return device.info().compute_capability > 0 ? has_paired_minimum(device) : device.info().type == DeviceType::gpu;
}

Macros portable_twins(const Device& device) {
  return {{"NVIDIA_DP4A", 0}, {"NVIDIA_HALVES", 0}, {"WHOLE_WORD_LOADS", device.tuned("vendor.loads", 1) == chosen}};
}

Macros fast_paths(const Device& device) {
  const int capability = device.info().compute_capability;
  Macros macros = portable_twins(device);
  macros.at("NVIDIA_DP4A") = capability >= dp4a_capability && device.tuned("vendor.dp4a", chosen) == chosen;
  macros.at("NVIDIA_HALVES") = has_paired_minimum(device) ? capability : 0;
  return macros;
}

}  // namespace opticl

#include "runtime/vendors.hpp"

#include <CL/cl_ext.h>
#include <fmt/format.h>

#include <opticl/integers.hpp>
#include <opticl/text.hpp>

namespace opticl {
namespace {

/// Zeros if the driver does not know the property.
template <class T>
T vendor_property(const DeviceInfo& info, cl_device_info property) {
  T value{};
  const cl_int status =
      clGetDeviceInfo(static_cast<cl_device_id>(info.handle), property, sizeof value, &value, nullptr);
  return status == CL_SUCCESS ? value : T{};
}

int compute_capability(const DeviceInfo& info) {
  const auto major = vendor_property<cl_uint>(info, CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV);
  const auto minor = vendor_property<cl_uint>(info, CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV);
  return static_cast<int>(10 * major + minor);
}

/// AMD's own driver names a card by its architecture. That stays in the name, for the tables that were stored under it.
std::string name_with_board(const DeviceInfo& info) {
  const auto text = vendor_property<std::array<char, 256>>(info, CL_DEVICE_BOARD_NAME_AMD);
  const std::string_view board = trimmed({text.begin(), std::ranges::find(text, '\0')});
  return board.empty() || board == info.name ? info.name : fmt::format("{} ({})", board, info.name);
}

/// Intel's own driver counts execution units of eight lanes. AMD's counts pairs on RDNA, which is gfx10 and later.
int comparable_compute_units(const DeviceInfo& info) {
  constexpr int execution_units_in_64_lanes = 8;
  if (info.type != DeviceType::gpu) return info.compute_units;
  if (info.platform.starts_with("Intel")) return divide_up(info.compute_units, execution_units_in_64_lanes);
  return info.name.starts_with("gfx1") ? 2 * info.compute_units : info.compute_units;
}

}  // namespace

void add_vendor_facts(DeviceInfo& info, std::string_view extensions) {
  const auto has = [&](std::string_view extension) { return extensions.find(extension) != extensions.npos; };
  info.compute_units = comparable_compute_units(info);
  info.name = name_with_board(info);
  if (has("cl_nv_device_attribute_query")) info.compute_capability = compute_capability(info);
  info.forces_host_memory = has("cl_intel_mem_force_host_memory");
}

}  // namespace opticl

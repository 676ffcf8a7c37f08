#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace opticl {

enum class DeviceType { gpu, cpu, accelerator };

std::string_view name_of(DeviceType type);

struct DeviceInfo {
  int index = 0;
  DeviceType type = DeviceType::cpu;
  std::string name;
  std::string vendor;
  std::string platform;
  std::string platform_version;
  std::string driver_version;
  std::string opencl_version;
  /// On a GPU each has at least 64 lanes, whatever its driver counts.
  int compute_units = 0;
  int clock_mhz = 0;
  std::int64_t memory_bytes = 0;
  std::int64_t max_buffer_bytes = 0;
  std::int64_t local_memory_bytes = 0;
  int max_group_size = 0;
  std::array<int, 3> max_group_extent{};
  bool fp64 = false;
  bool shares_host_memory = false;
  bool rounds_division = false;
  /// NVIDIA's, as 61 for 6.1; 0 for other devices.
  int compute_capability = 0;
  /// Pinned memory has to be asked to stay on the host, as on Intel's Arc.
  bool forces_host_memory = false;
  /// The cl_device_id.
  void* handle = nullptr;
  /// Longer launches run in pieces, so that no watchdog stops them.
  double max_launch_operations = 1e300;
};

/// A rough peak, from its compute units and its clock.
double operations_per_second(const DeviceInfo& device);

struct Discovery {
  std::vector<DeviceInfo> devices;
  /// Why a platform or a device is missing from the list, and what to do about it.
  std::vector<std::string> advice;
  /// A GPU driver is installed but hidden from OpenCL; the first advice says how to register it.
  bool unregistered_gpu = false;

  /// Throws, with the advice, if there is none.
  void require_device() const;
  /// The devices that an index, `gpu`, `cpu`, part of a name, a comma list or `all` stands for. Where one word fits
  /// several, it means the fastest; `all` sorts them by speed. An empty choice is `OPTICL_DEVICE`, or else `all`.
  std::vector<DeviceInfo> select(std::string_view choice = {}) const;
};

/// Lists the usable devices of all platforms without opening any.
Discovery discover_devices();

/// For a program that uses the GPU through opticl alone, before it starts a thread. It asks drivers, through the
/// environment, to leave out what opticl does not need, so that a device opens sooner.
void prefer_quick_start();

}  // namespace opticl

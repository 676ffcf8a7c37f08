#define CL_HPP_TARGET_OPENCL_VERSION 120
#define CL_HPP_MINIMUM_OPENCL_VERSION 120
#include <fmt/format.h>
#include <CL/opencl.hpp>

#include <algorithm>
#include <opticl/discovery.hpp>
#include <opticl/fail.hpp>
#include <opticl/signals.hpp>
#include <opticl/text.hpp>

#include "platform/libraries.hpp"
#include "runtime/driver_advice.hpp"
#include "runtime/opencl.hpp"
#include "runtime/vendors.hpp"
#include "runtime/workarounds.hpp"

namespace opticl {
namespace {

template <cl_uint name, class Object>
auto query(const Object& object, std::string_view subject) {
  cl_int status = CL_SUCCESS;
  auto value = object.template getInfo<name>(&status);
  check(status, subject, "asking for its properties");
  if constexpr (std::is_same_v<decltype(value), std::string>) value = std::string(trimmed(value));
  return value;
}

DeviceInfo describe(const cl::Platform& platform, const std::string& platform_name, const cl::Device& device) {
  const std::string name = query<CL_DEVICE_NAME>(device, "a device of " + platform_name);
  if (!query<CL_DEVICE_AVAILABLE>(device, name)) fail("{}: the driver marks it as not available", name);
  if (!query<CL_DEVICE_COMPILER_AVAILABLE>(device, name)) fail("{}: its driver has no compiler", name);
  if (!query<CL_DEVICE_ENDIAN_LITTLE>(device, name)) fail("{}: it is big-endian", name);
  const std::string version = query<CL_DEVICE_VERSION>(device, name);
  if (version < "OpenCL 1.2") fail("{}: it has {}, and 1.2 is needed; install a newer driver", name, version);

  const auto type = query<CL_DEVICE_TYPE>(device, name);
  const std::string extensions = query<CL_DEVICE_EXTENSIONS>(device, name);
  DeviceInfo info{
      .type = type & CL_DEVICE_TYPE_CPU   ? DeviceType::cpu
              : type & CL_DEVICE_TYPE_GPU ? DeviceType::gpu
                                          : DeviceType::accelerator,
      .name = name,
      .vendor = query<CL_DEVICE_VENDOR>(device, name),
      .platform = platform_name,
      .platform_version = query<CL_PLATFORM_VERSION>(platform, name),
      .driver_version = query<CL_DRIVER_VERSION>(device, name),
      .opencl_version = version,
      .compute_units = static_cast<int>(query<CL_DEVICE_MAX_COMPUTE_UNITS>(device, name)),
      .clock_mhz = static_cast<int>(query<CL_DEVICE_MAX_CLOCK_FREQUENCY>(device, name)),
      .memory_bytes = static_cast<std::int64_t>(query<CL_DEVICE_GLOBAL_MEM_SIZE>(device, name)),
      .max_buffer_bytes = static_cast<std::int64_t>(query<CL_DEVICE_MAX_MEM_ALLOC_SIZE>(device, name)),
      .local_memory_bytes = static_cast<std::int64_t>(query<CL_DEVICE_LOCAL_MEM_SIZE>(device, name)),
      .max_group_size = static_cast<int>(query<CL_DEVICE_MAX_WORK_GROUP_SIZE>(device, name)),
      .fp64 = extensions.find("cl_khr_fp64") != std::string::npos,
      .shares_host_memory = query<CL_DEVICE_HOST_UNIFIED_MEMORY>(device, name) != 0,
      .rounds_division = (query<CL_DEVICE_SINGLE_FP_CONFIG>(device, name) & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) != 0,
      .handle = device(),
  };
  add_vendor_facts(info, extensions);
  // Kernels reach about a quarter of the peak, and Intel's driver, the least patient, waits 0.64 s.
  constexpr double launch_seconds = 0.1;
  info.max_launch_operations = launch_seconds * operations_per_second(info);
  auto extents = query<CL_DEVICE_MAX_WORK_ITEM_SIZES>(device, name);
  extents.resize(3, 1);
  std::copy(extents.begin(), extents.end(), info.max_group_extent.begin());
  return info;
}

void add_platform(const cl::Platform& platform, Discovery& found) {
  const std::string name = query<CL_PLATFORM_NAME>(platform, "an OpenCL platform");
  std::vector<cl::Device> devices;
  const cl_int status = platform.getDevices(CL_DEVICE_TYPE_ALL, &devices);
  if (status != CL_DEVICE_NOT_FOUND) check(status, name, "listing its devices");
  if (devices.empty()) {
    found.advice.push_back(fmt::format("The platform {} has no devices: {}.", name,
                                       name == "rusticl" ? "RUSTICL_ENABLE turns them on (radeonsi, iris or llvmpipe)"
                                                         : "its hardware is absent, or you may not open it"));
  }
  for (const cl::Device& device : devices) {
    try {
      DeviceInfo info = describe(platform, name, device);
      info.index = static_cast<int>(found.devices.size());
      workarounds::choose_pocl_method(info);
      found.devices.push_back(std::move(info));
    } catch (const Error& error) {
      found.advice.push_back(fmt::format("Left out {}.", error.what()));
    }
  }
}

}  // namespace

std::string_view name_of(DeviceType type) {
  return type == DeviceType::gpu ? "gpu" : type == DeviceType::cpu ? "cpu" : "accelerator";
}

void prefer_quick_start() { suggest_environment("CUDA_DEVICE_MAX_CONNECTIONS", "2"); }

Discovery discover_devices() {
  workarounds::give_pocl_a_cache();
  const signals::KeptHandlers kept;
  Discovery found;
  std::vector<cl::Platform> platforms;
  if (cl::Platform::get(&platforms) != CL_SUCCESS) platforms.clear();
  bool has_nvidia_platform = false;
  for (const cl::Platform& platform : platforms) {
    try {
      has_nvidia_platform |= platform.getInfo<CL_PLATFORM_NAME>().find("NVIDIA") != std::string::npos;
      add_platform(platform, found);
    } catch (const Error& error) {
      found.advice.push_back(fmt::format("Left out {}.", error.what()));
    }
  }
  if (!has_nvidia_platform && platform::has_library("libnvidia-opencl.so.1")) {
    found.unregistered_gpu = true;
    found.advice.insert(found.advice.begin(),
                        "NVIDIA's OpenCL library is installed, but no ICD file registers it, as is common in "
                        "containers. As root: mkdir -p /etc/OpenCL/vendors && echo libnvidia-opencl.so.1 > "
                        "/etc/OpenCL/vendors/nvidia.icd (or put that file in a folder named by OCL_ICD_VENDORS). "
                        "If the file is there, check the driver with nvidia-smi.");
  }
  if (found.devices.empty()) std::ranges::move(driver_advice(graphics_vendors()), std::back_inserter(found.advice));
  return found;
}

}  // namespace opticl

// Stands between a program and its OpenCL driver, by LD_PRELOAD. These variables steer it:
//   MEDDLER_POSE      the card that each device poses as: p100, rtx3060, radeon or arc
//   MEDDLER_LOG       a file that gets a line for each kernel launched, as FILE:KERNEL, and for each pinned buffer
//   MEDDLER_DISABLE   a kernel, as FILE:KERNEL, whose launches do nothing
#include <CL/cl_ext.h>
#include <dlfcn.h>

#include <cstdlib>
#include <cstring>
#include <fstream>
#include <map>
#include <string>

#define DRIVER(function) reinterpret_cast<decltype(&(function))>(dlsym(RTLD_NEXT, #function))

namespace {

/// The bytes that answer each query.
using Answers = std::map<cl_uint, std::string>;

std::string setting(const char* name) {
  const char* value = std::getenv(name);
  return value ? value : "";
}

std::string text(const std::string& value) { return value + '\0'; }

template <class T>
std::string number(T value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

Answers gpu(const std::string& platform, const std::string& name, cl_uint units, const std::string& extensions) {
  return {{CL_PLATFORM_NAME, text(platform)},
          {CL_DEVICE_VENDOR, text(platform)},
          {CL_DEVICE_NAME, text(name)},
          {CL_DEVICE_TYPE, number<cl_device_type>(CL_DEVICE_TYPE_GPU)},
          {CL_DEVICE_HOST_UNIFIED_MEMORY, number<cl_bool>(CL_FALSE)},
          {CL_DEVICE_MAX_COMPUTE_UNITS, number(units)},
          {CL_DEVICE_EXTENSIONS, text(extensions)}};
}

Answers nvidia(const std::string& name, cl_uint units, cl_uint major, cl_uint minor) {
  Answers answers = gpu("NVIDIA CUDA", name, units, "cl_nv_device_attribute_query");
  answers[CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV] = number(major);
  answers[CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV] = number(minor);
  return answers;
}

Answers pose() {
  const std::string card = setting("MEDDLER_POSE");
  if (card == "p100") return nvidia("Tesla P100-PCIE-16GB", 56, 6, 0);
  if (card == "rtx3060") return nvidia("NVIDIA GeForce RTX 3060", 28, 8, 6);
  if (card == "arc")
    return gpu("Intel(R) OpenCL Graphics", "Intel(R) Arc(TM) A770", 512, "cl_intel_mem_force_host_memory");
  if (card != "radeon") return {};
  Answers answers = gpu("AMD Accelerated Parallel Processing", "gfx1100", 48, "cl_amd_device_attribute_query");
  answers[CL_DEVICE_BOARD_NAME_AMD] = text("Radeon RX 7900 XTX");
  return answers;
}

bool answer_in_pose(cl_uint query, size_t room, void* out, size_t* size) {
  static const Answers answers = pose();
  const auto found = answers.find(query);
  if (found == answers.end()) return false;
  if (out) std::memcpy(out, found->second.data(), std::min(room, found->second.size()));
  if (size) *size = found->second.size();
  return true;
}

void log_line(const std::string& line) { std::ofstream(setting("MEDDLER_LOG"), std::ios::app) << line + '\n'; }

/// The file is the first that the source names. Libraries' kernels, and programs from binaries, have none.
std::string full_name(cl_kernel kernel) {
  std::string name(256, '\0');
  clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, name.size(), name.data(), nullptr);
  name.resize(name.find('\0'));
  cl_program program = nullptr;
  clGetKernelInfo(kernel, CL_KERNEL_PROGRAM, sizeof(void*), &program, nullptr);
  size_t size = 0;
  clGetProgramInfo(program, CL_PROGRAM_SOURCE, 0, nullptr, &size);
  std::string source(size, '\0');
  clGetProgramInfo(program, CL_PROGRAM_SOURCE, size, source.data(), nullptr);
  const std::string marker = "#line 1 \"";
  if (source.find(marker) == source.npos) return "library:" + name;
  const size_t start = source.find(marker) + marker.size();
  return source.substr(start, source.find('"', start) - start) + ':' + name;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
cl_int clGetPlatformInfo(cl_platform_id platform, cl_platform_info query, size_t room, void* out, size_t* size) {
  if (answer_in_pose(query, room, out, size)) return CL_SUCCESS;
  return DRIVER(clGetPlatformInfo)(platform, query, room, out, size);
}

cl_int clGetDeviceInfo(cl_device_id device, cl_device_info query, size_t room, void* out, size_t* size) {
  if (answer_in_pose(query, room, out, size)) return CL_SUCCESS;
  return DRIVER(clGetDeviceInfo)(device, query, room, out, size);
}

cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, size_t size, void* host, cl_int* status) {
  constexpr cl_mem_flags force_host_memory = 1 << 20;
  if (flags & CL_MEM_ALLOC_HOST_PTR) log_line(flags & force_host_memory ? "pinned on the host" : "pinned");
  return DRIVER(clCreateBuffer)(context, flags & ~force_host_memory, size, host, status);
}

cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint axes, const size_t* offset,
                              const size_t* work, const size_t* group, cl_uint count, const cl_event* after,
                              cl_event* event) {
  const std::string name = full_name(kernel);
  log_line(name);
  if (name == setting("MEDDLER_DISABLE")) return clEnqueueMarkerWithWaitList(queue, count, after, event);
  return DRIVER(clEnqueueNDRangeKernel)(queue, kernel, axes, offset, work, group, count, after, event);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

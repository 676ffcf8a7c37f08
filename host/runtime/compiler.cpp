#include "runtime/compiler.hpp"

#include <fmt/format.h>

#include <opticl/fail.hpp>
#include <opticl/signals.hpp>
#include <opticl/text.hpp>
#include <opticl/timeline.hpp>

#include "platform/host_memory.hpp"
#include "platform/system.hpp"
#include "runtime/copies.hpp"
#include "runtime/disk_cache.hpp"
#include "runtime/fast_paths.hpp"
#include "runtime/opencl.hpp"
#include "runtime/source.hpp"
#include "runtime/workarounds.hpp"

namespace opticl {
namespace {

/// Null if the driver will not take the binary.
std::shared_ptr<void> load(cl_context context, cl_device_id device, const std::string& binary,
                           const std::string& options) {
  const auto* bytes = reinterpret_cast<const unsigned char*>(binary.data());
  const std::size_t size = binary.size();
  cl_program program = clCreateProgramWithBinary(context, 1, &device, &size, &bytes, nullptr, nullptr);
  auto owner = owned(program, clReleaseProgram);
  if (!program || clBuildProgram(program, 1, &device, options.c_str(), nullptr, nullptr) != CL_SUCCESS) return {};
  return owner;
}

std::string build_log(cl_program program, cl_device_id device) {
  std::size_t size = 0;
  clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, 0, nullptr, &size);
  std::string log(size, '\0');
  clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, size, log.data(), nullptr);
  return std::string(trimmed(log));
}

/// Empty if the driver has none to give.
std::string binary_of(cl_program program) {
  std::size_t size = 0;
  if (clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, nullptr) != CL_SUCCESS) return {};
  std::string binary(size, '\0');
  char* bytes = binary.data();
  if (clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof bytes, &bytes, nullptr) != CL_SUCCESS) return {};
  return binary;
}

/// The driver's compiler turned the source down.
struct CompileError : Error {
  using Error::Error;
};

std::shared_ptr<void> compile(const Device& device, const std::string& name, const std::string& source,
                              const std::string& options) {
  const DeviceInfo& info = device.info();
  auto* const id = static_cast<cl_device_id>(info.handle);
  const char* text = source.c_str();
  cl_int status = CL_SUCCESS;
  cl_program program = clCreateProgramWithSource(static_cast<cl_context>(device.context()), 1, &text, nullptr, &status);
  auto owner = owned(program, clReleaseProgram);
  check(status, info.name, "loading " + name);
  if (clBuildProgram(program, 1, &id, options.c_str(), nullptr, nullptr) != CL_SUCCESS) {
    throw CompileError(fmt::format("{}: {} does not compile; `device` chooses another device.\n{}", info.name, name,
                                   with_true_lines(build_log(program, id), source)));
  }
  return owner;
}

Macros together(Macros macros, const Macros& more) {
  macros.insert(more.begin(), more.end());
  return macros;
}

}  // namespace

std::shared_ptr<void> build_source(const Device& device, const std::string& name, const std::string& source,
                                   const std::string& options) {
  const DeviceInfo& info = device.info();
  auto* const context = static_cast<cl_context>(device.context());
  auto* const id = static_cast<cl_device_id>(info.handle);
  check_address_space(0);
  const signals::KeptHandlers kept;
  const DiskCache cache = DiskCache::standard();
  const std::string key = driver_key(info) + options + '\n' + source;
  if (const auto binary = cache.load(key)) {
    const Timeline::Scope scope(device.timeline(), name, "cache");
    if (auto program = load(context, id, *binary, options)) return program;
  }

  device.note(fmt::format("compiling kernels for {}; later runs reuse them", info.name));
  CompilerTurn turn(device);
  const Timeline::Scope scope(device.timeline(), turn.is_own() ? name : name + ", in a copy", "compile");
  if (const std::string binary = turn.binary_from_copy(source, options); !binary.empty()) {
    cache.store(key, binary);
    if (auto program = load(context, id, binary, options)) return program;
  }
  auto owner = compile(device, name, source, options);
  // To give a binary, PoCL compiles every kernel once more than a run needs.
  if (environment("OPTICL_KEEP_BINARIES") == "off") return owner;
  if (const std::string binary = binary_of(static_cast<cl_program>(owner.get())); !binary.empty())
    cache.store(key, binary);
  return owner;
}

std::string compiled_binary(const Device& device, const std::string& source, const std::string& options) try {
  return binary_of(static_cast<cl_program>(compile(device, "a program", source, options).get()));
} catch (const CompileError&) {
  return {};
}

Program::Built build_program(const Device& device, const std::string& file, const Macros& macros) {
  const DeviceInfo& info = device.info();
  std::string options = "-cl-std=CL1.2";
  if (macros.contains("ROUNDED_DIVISION") && info.rounds_division) options += " -cl-fp32-correctly-rounded-divide-sqrt";
  const auto build = [&](const std::string& source) {
    return Program::Built{info, build_source(device, file, source, options), is_divisible(source)};
  };
  if (!includes_file(file, fast_path_file)) return build(assemble_source(file, macros));

  const std::string fast = assemble_source(file, together(macros, fast_paths(device)));
  const std::string portable = assemble_source(file, together(macros, portable_twins(device)));
  // The failure is remembered, so that only one run waits for it.
  const DiskCache cache = DiskCache::standard();
  const std::string failure_key = "does not compile\n" + driver_key(info) + fast;
  if (fast == portable || cache.load(failure_key)) return build(portable);
  try {
    return build(fast);
  } catch (const CompileError&) {
    Program::Built twin = build(portable);
    device.note(fmt::format("the driver of {} cannot compile a fast path, so portable kernels stand in", info.name));
    cache.store(failure_key, "");
    return twin;
  }
}

Kernel::Built build_kernel(const Program::Built& program, const std::string& name, Extent group) {
  const DeviceInfo& device = program.device;
  cl_int status = CL_SUCCESS;
  cl_kernel kernel = clCreateKernel(static_cast<cl_program>(program.handle.get()), name.c_str(), &status);
  auto owner = owned(kernel, clReleaseKernel);
  check(status, device.name, name);
  const auto query = [&](cl_kernel_work_group_info property, auto value) {
    auto* const id = static_cast<cl_device_id>(device.handle);
    check(clGetKernelWorkGroupInfo(kernel, id, property, sizeof value, &value, nullptr), device.name, name);
    return value;
  };

  if (const auto bytes = workarounds::true_local_bytes(device, query(CL_KERNEL_LOCAL_MEM_SIZE, std::int64_t{}));
      bytes > device.local_memory_bytes) {
    fail("{}: {} needs {} of local memory, and the device has {}", device.name, name, format_bytes(bytes),
         format_bytes(device.local_memory_bytes));
  }
  if (const auto fixed = query(CL_KERNEL_COMPILE_WORK_GROUP_SIZE, std::array<std::int64_t, 3>{}); fixed[0] > 0) {
    group = {fixed[0], fixed[1], fixed[2]};
    if (group.count() > device.max_group_size) {
      fail("{}: {} needs {} work-items in a group, and the device allows {}", device.name, name, group.count(),
           device.max_group_size);
    }
    return {name, group, owner, program.divisible};
  }

  const auto limit = std::min<std::int64_t>(query(CL_KERNEL_WORK_GROUP_SIZE, std::int64_t{}), device.max_group_size);
  const std::array axes{&group.x, &group.y, &group.z};
  for (int i = 0; i < 3; ++i) *axes[i] = std::min<std::int64_t>(*axes[i], device.max_group_extent[i]);
  // The first axis shrinks last, because it is the one along memory.
  for (int i = 2; i >= 0; --i) {
    while (group.count() > limit && *axes[i] > 1) *axes[i] /= 2;
  }
  return {name, group, owner, program.divisible};
}

}  // namespace opticl

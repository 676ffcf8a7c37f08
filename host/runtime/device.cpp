#include <fmt/format.h>

#include <bit>
#include <deque>
#include <mutex>
#include <opticl/device.hpp>
#include <opticl/fail.hpp>
#include <opticl/signals.hpp>
#include <opticl/text.hpp>
#include <opticl/timeline.hpp>
#include <opticl/tuning.hpp>

#include "platform/host_memory.hpp"
#include "platform/system.hpp"
#include "runtime/memory_pool.hpp"
#include "runtime/opencl.hpp"
#include "runtime/programs.hpp"

namespace opticl {
namespace {

constexpr std::size_t most_remembered = 16;
constexpr std::uint8_t all_bits = 0xff;
/// CL_MEM_FORCE_HOST_MEMORY_INTEL, which older headers lack.
constexpr cl_mem_flags force_host_memory_intel = 1 << 20;

DeviceInfo limited(DeviceInfo info, const DeviceOptions& options) {
  std::int64_t memory = info.memory_bytes;
  if (options.memory_limit) {
    memory = *options.memory_limit;
  } else if (const std::string text = environment("OPTICL_MEMORY"); !text.empty()) {
    memory = concerning("OPTICL_MEMORY", [&] { return parse_bytes(text); });
  }
  info.memory_bytes = std::min(info.memory_bytes, memory);
  if (info.shares_host_memory) info.memory_bytes = std::min(info.memory_bytes, host_memory_limit());
  info.max_buffer_bytes = std::min(info.max_buffer_bytes, options.max_buffer_bytes.value_or(info.max_buffer_bytes));
  info.max_group_size = std::min(info.max_group_size, options.max_group_size.value_or(info.max_group_size));
  info.max_launch_operations =
      std::min(info.max_launch_operations, options.max_launch_operations.value_or(info.max_launch_operations));
  return info;
}

std::shared_ptr<void> create_context(const DeviceInfo& info, const DeviceOptions& options) {
  if (auto* const given = static_cast<cl_context>(options.context)) {
    check(clRetainContext(given), info.name, "sharing a context");
    return owned(given, clReleaseContext);
  }
  const Timeline::Scope scope(options.timeline.get(), "open " + info.name, "setup");
  const signals::KeptHandlers kept;
  auto* const id = static_cast<cl_device_id>(info.handle);
  cl_int status = CL_SUCCESS;
  auto context = owned(clCreateContext(nullptr, 1, &id, nullptr, nullptr, &status), clReleaseContext);
  check(status, info.name, "opening it");
  return context;
}

/// A GPU's driver compiles on the host's cores. PoCL takes one program at a time, and gains nothing.
int compilers_for(const DeviceInfo& info, const Tuning& tuning) {
  const auto tuned = tuning.find("compile.threads");
  return tuned != tuning.end() ? tuned->second : info.type == DeviceType::gpu ? std::min(usable_cores(), 8) : 1;
}

}  // namespace

struct Device::State {
  DeviceOptions options;
  DeviceInfo info;
  std::shared_ptr<void> context = create_context(info, options);
  std::shared_ptr<MemoryPool> pool;
  /// Tells the queues of a divided device's parts apart.
  std::string suffix;
  std::shared_ptr<Programs> programs;
  /// Programs that compile together make their notes from several threads.
  std::mutex notes;
  std::deque<std::pair<std::string, std::shared_ptr<const void>>> remembered{};
  Queue compute{info, context.get(), "compute" + suffix, options.timeline, options.cancelled};
  Queue uploads{info, context.get(), "upload" + suffix, options.timeline};
  Queue downloads{info, context.get(), "download" + suffix, options.timeline, options.cancelled};

  State(const DeviceInfo& device, DeviceOptions chosen, const State* whole = nullptr, std::string part = "")
      : options(std::move(chosen)),
        info(limited(device, options)),
        pool(std::make_shared<MemoryPool>(info, context, whole ? whole->pool : nullptr)),
        suffix(std::move(part)) {
    options.tuning.merge(load_tuning(info));
    programs = whole ? whole->programs : std::make_shared<Programs>(compilers_for(info, options.tuning));
  }
};

Device::Device(const DeviceInfo& info, DeviceOptions options)
    : state_(std::make_shared<State>(info, std::move(options))) {}

Device Device::open(std::string_view choice, const DeviceOptions& options) {
  const Discovery found = [&] {
    const Timeline::Scope scope(options.timeline.get(), "find devices", "setup");
    return discover_devices();
  }();
  const std::vector<DeviceInfo> candidates = found.select(choice);
  if (found.unregistered_gpu && options.on_note) options.on_note(found.advice.front());
  for (std::size_t i = 0; i + 1 < candidates.size(); ++i) {
    try {
      return Device(candidates[i], options);
    } catch (const InputError&) {
      throw;
    } catch (const Error& error) {
      if (options.on_note) options.on_note(fmt::format("{}; trying {}", error.message(), candidates[i + 1].name));
    }
  }
  return Device(candidates.back(), options);
}

std::vector<Device> Device::divided(int parts) const {
  if (parts <= 1) return {*this};
  DeviceOptions options = state_->options;
  options.context = context(), options.memory_limit = (info().memory_bytes - memory_use().in_use) / parts;
  finish(), state_->pool->release_idle();
  std::vector<Device> devices;
  for (int part = 1; part <= parts; ++part)
    devices.push_back(Device(std::make_shared<State>(info(), options, state_.get(), fmt::format(" {}", part))));
  return devices;
}

Device Device::understudy() const {
  DeviceOptions options = state_->options;
  options.context = context();
  options.memory_limit = info().memory_bytes - memory_use().in_use;
  options.on_note = nullptr;
  options.on_progress = nullptr;
  options.cancelled = nullptr;
  Device quiet(std::make_shared<State>(info(), options, state_.get(), " ahead"));
  quiet.compute().forbid_launches();
  return quiet;
}

const DeviceInfo& Device::info() const { return state_->info; }
Queue& Device::compute() const { return state_->compute; }
Queue& Device::uploads() const { return state_->uploads; }
Queue& Device::downloads() const { return state_->downloads; }
Timeline* Device::timeline() const { return state_->options.timeline.get(); }
void* Device::context() const { return state_->context.get(); }
void Device::disown(const DeviceArray& array) const { state_->pool->disown(array); }
MemoryUse Device::memory_use() const { return state_->pool->use(); }
std::int64_t Device::free_memory() const { return info().memory_bytes / 8 * 7 - memory_use().in_use; }

void Device::finish() const {
  uploads().finish();
  compute().finish();
  downloads().finish();
}

DeviceArray Device::allocate(const ArraySpec& spec) const {
  if (spec.bytes() > free_memory()) state_->remembered.clear();
  const bool scarce = info().shares_host_memory && !spec.empty() && address_space_left();
  if (scarce) check_address_space(spec.bytes());
  DeviceArray array = state_->pool->allocate(spec, [this] { finish(); });
  // PoCL takes the memory at a buffer's first use, and aborts if there is none by then.
  if (scarce) uploads().fill(array.viewed_as({DType::uint8, {1}})), uploads().finish();
  if (state_->options.poison && !array.empty()) {
    uploads().fill(array, all_bits);
    uploads().finish();
  }
  return array;
}

DeviceArray Device::put(const HostArray& array) const {
  DeviceArray copy = allocate(array.spec());
  if (!array.empty()) uploads().wait(uploads().upload(array, copy));
  return copy;
}

DeviceArray Device::in_place(const HostArray& array) const {
  // Below this, making a buffer costs more than copying.
  constexpr std::int64_t least_bytes = 1 << 20;
  constexpr std::uintptr_t widest_vector = 128;
  const std::int64_t bytes = array.spec().bytes();
  const bool is_aligned = reinterpret_cast<std::uintptr_t>(array.bytes().data()) % widest_vector == 0;
  if (!info().shares_host_memory || !is_aligned || bytes < least_bytes || bytes > info().max_buffer_bytes) return {};
  cl_mem buffer = clCreateBuffer(static_cast<cl_context>(context()), CL_MEM_READ_WRITE | CL_MEM_USE_HOST_PTR, bytes,
                                 array.bytes().data(), nullptr);
  if (!buffer) return {};
  return {array.spec(), {buffer, [array](void* handle) { clReleaseMemObject(static_cast<cl_mem>(handle)); }}};
}

HostArray Device::pinned(const ArraySpec& spec) const {
  check_fits_host(spec);
  const std::int64_t bytes = spec.bytes();
  if (info().shares_host_memory || bytes == 0 || bytes > info().max_buffer_bytes) return HostArray(spec);
  const Timeline::Scope scope(timeline(), "pin memory", "setup");
  // A queue of its own, so that mapping waits for no transfer and the array may outlive the device.
  auto* const cl_context_handle = static_cast<cl_context>(context());
  cl_command_queue queue =
      clCreateCommandQueue(cl_context_handle, static_cast<cl_device_id>(info().handle), 0, nullptr);
  cl_mem_flags flags = CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR;
  if (info().forces_host_memory) flags |= force_host_memory_intel;
  cl_mem buffer = clCreateBuffer(cl_context_handle, flags, bytes, nullptr, nullptr);
  const auto owners = std::pair(owned(queue, clReleaseCommandQueue), owned(buffer, clReleaseMemObject));
  if (!queue || !buffer) return HostArray(spec);
  void* memory = clEnqueueMapBuffer(queue, buffer, CL_TRUE, CL_MAP_WRITE_INVALIDATE_REGION, 0, bytes, 0, nullptr,
                                    nullptr, nullptr);
  if (!memory) return HostArray(spec);
  return {spec, {static_cast<std::byte*>(memory), [owners, queue, buffer](std::byte* start) {
                   clEnqueueUnmapMemObject(queue, buffer, start, 0, nullptr, nullptr);
                   clFinish(queue);
                 }}};
}

Program Device::program(const std::string& file, const Macros& macros) const {
  return state_->programs->get(*this, file, macros);
}

std::shared_ptr<const void> Device::remembered(const std::string& key,
                                               const std::function<std::shared_ptr<const void>()>& make) const {
  auto& kept = state_->remembered;
  for (const auto& [name, object] : kept) {
    if (name == key) return object;
  }
  auto object = make();
  if (kept.size() == most_remembered) kept.pop_front();
  kept.emplace_back(key, object);
  return object;
}

int Device::tuned(const std::string& key, int fallback) const {
  const auto found = state_->options.tuning.find(key);
  return found == state_->options.tuning.end() ? fallback : found->second;
}

int Device::group_size(const std::string& key, int fallback) const {
  const unsigned size = std::min({tuned(key, fallback), info().max_group_size, info().max_group_extent[0]});
  return static_cast<int>(std::bit_floor(size));
}

void Device::note(const std::string& message) const {
  const std::lock_guard lock(state_->notes);
  if (state_->options.on_note) state_->options.on_note(message);
}

void Device::progress(const std::string& task, std::int64_t done, std::int64_t total) const {
  if (state_->options.cancelled && state_->options.cancelled()) throw Cancelled();
  if (state_->options.on_progress) state_->options.on_progress(task, done, total);
}

}  // namespace opticl

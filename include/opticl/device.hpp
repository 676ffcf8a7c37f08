#pragma once

#include <opticl/discovery.hpp>
#include <opticl/queue.hpp>
#include <optional>

namespace opticl {

struct DeviceOptions {
  /// Turns event profiling on, and receives the spans when a queue is finished.
  std::shared_ptr<Timeline> timeline;
  /// Lowers the memory that may be used. By default `OPTICL_MEMORY` does.
  std::optional<std::int64_t> memory_limit;
  /// Lower the device's other limits, to try what a smaller device would do.
  std::optional<std::int64_t> max_buffer_bytes;
  std::optional<int> max_group_size;
  /// Tuning values that go before those of any table.
  std::map<std::string, int> tuning;
  /// Hears of things that a person waiting would want to know; see `spelled`.
  std::function<void(const std::string& message)> on_note;
  std::function<void(const std::string& task, std::int64_t done, std::int64_t total)> on_progress;
  /// Lowers the bound on one launch's work.
  std::optional<double> max_launch_operations;
  /// Asked during long waits and at each step of progress. If it says so, they throw Cancelled.
  std::function<bool()> cancelled;
  /// Another library's cl_context to work in, so that the two can share buffers.
  void* context = nullptr;
  /// Sets every bit of each new array, so that no value that a kernel failed to write can pass for a right one.
  bool poison = false;
};

struct MemoryUse {
  std::int64_t in_use = 0;
  std::int64_t peak = 0;
  /// How often the driver, not the pool, supplied a buffer.
  std::int64_t allocations = 0;
};

/// An open device: its own context, three queues, a memory pool and its compiled programs.
/// Copies share all of these. Use one device from one thread at a time.
class Device {
 public:
  explicit Device(const DeviceInfo& info, DeviceOptions options = {});
  /// Opens the first device of the choice (see Discovery::select) that works.
  static Device open(std::string_view choice = {}, const DeviceOptions& options = {});

  /// Devices for as many threads. They work in this one's context, each with its own queues and an equal share of the
  /// free memory. What they use counts as this one's.
  std::vector<Device> divided(int parts) const;
  /// One that shares this one's programs, says nothing, and throws Cancelled at a launch. Planning on it compiles what
  /// the same plan will need here.
  Device understudy() const;

  /// The device's properties, with the limits that the options lowered.
  const DeviceInfo& info() const;

  Queue& compute() const;
  Queue& uploads() const;
  Queue& downloads() const;
  void finish() const;

  /// Uninitialised memory from the pool. Reusing a buffer waits for the queues, so allocate while planning.
  DeviceArray allocate(const ArraySpec& spec) const;
  DeviceArray allocate(DType dtype, Shape shape) const { return allocate(ArraySpec{dtype, std::move(shape)}); }
  /// A copy of the array, complete on return.
  DeviceArray put(const HostArray& array) const;
  /// Uninitialised host memory that the device transfers at full speed; ordinary memory where that is as fast or
  /// where the driver has no more.
  HostArray pinned(const ArraySpec& spec) const;
  /// The array's own memory, on a device that shares the host's. Empty where it must be copied instead, as a small or
  /// unaligned one is. Downloading this into the same array makes a kernel's results visible there, and copies nothing.
  DeviceArray in_place(const HostArray& array) const;
  /// Keeps the pool from ever reusing the array's buffer, so that another library may retain it.
  void disown(const DeviceArray& array) const;
  MemoryUse memory_use() const;
  /// What a plan may still allocate, leaving a margin for the driver.
  std::int64_t free_memory() const;

  /// An embedded .cl file with its includes and these macros, from memory, from the disk cache, or compiled now.
  /// The macro ROUNDED_DIVISION asks for correctly rounded division and square roots, where the device has them.
  Program program(const std::string& file, const Macros& macros = {}) const;
  /// This device's entry in the tuning tables.
  int tuned(const std::string& key, int fallback) const;
  /// A tuned work-group size, lowered to a power of two that the device allows.
  int group_size(const std::string& key, int fallback = 256) const;

  /// What `make` returned when this key was last asked for, if that is among the few kept. They are all forgotten
  /// when memory runs short. The object must not hold a Device, or neither would ever be freed.
  std::shared_ptr<const void> remembered(const std::string& key,
                                         const std::function<std::shared_ptr<const void>()>& make) const;

  Timeline* timeline() const;
  void note(const std::string& message) const;
  void progress(const std::string& task, std::int64_t done, std::int64_t total) const;
  /// The cl_context.
  void* context() const;

 private:
  struct State;
  explicit Device(std::shared_ptr<State> state) : state_(std::move(state)) {}

  std::shared_ptr<State> state_;
};

/// While `plan` runs, the programs that it asks a GPU for compile on other threads. It waits for one only to launch a
/// kernel of it, and all are done on return. Jobs plan in this way.
void compile_together(const std::function<void()>& plan);

/// Lets `compile_together` start copies of this program, where a driver compiles only one thing at a time in each
/// process. Call it at the start of `main`, with its arguments. In such a copy it never returns.
void compile_in_copies(int argc, char** argv);

}  // namespace opticl

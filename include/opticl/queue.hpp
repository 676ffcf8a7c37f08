#pragma once

#include <opticl/device_array.hpp>
#include <opticl/program.hpp>

namespace opticl {

class Timeline;

/// The completion of a command. An empty event is complete.
struct Event {
  /// The cl_event.
  std::shared_ptr<void> handle;
};

/// Rows to move between two stacks of pictures that differ only in height.
struct RowRange {
  int axis = 0;  ///< the axis of the rows
  int host_first = 0;
  int device_first = 0;
  int count = 0;
};

/// One piece of a kernel's work, as the driver gets it.
struct Launch {
  std::string kernel;
  double operations = 0;
};

/// Commands that a device runs in order. Only `wait`, `finish` and `fetch` block.
class Queue {
 public:
  Queue(const DeviceInfo& device, void* context, const std::string& name, std::shared_ptr<Timeline> timeline,
        std::function<bool()> cancelled = {});
  Queue(const Queue&) = delete;
  Queue& operator=(const Queue&) = delete;
  ~Queue();

  /// Runs at least `work` work-items: each axis is rounded up to whole groups, so kernels check their bounds.
  /// Work beyond the device's `max_launch_operations` runs in pieces of whole groups.
  /// Arguments are device arrays (an empty one is a null pointer) and plain values.
  template <class... Arguments>
  void launch(const Kernel& kernel, Extent work, const Arguments&... arguments) {
    launch_with(kernel, work, {argument(arguments)...});
  }

  /// The host array is kept alive until the transfer ends, and must not be touched until then.
  Event upload(const HostArray& from, const DeviceArray& to);
  Event upload(const HostArray& from, const DeviceArray& to, const RowRange& rows);
  Event download(const DeviceArray& from, const HostArray& to);
  Event download(const DeviceArray& from, const HostArray& to, const RowRange& rows);
  /// Waits for the queue's work and returns the array's values.
  HostArray fetch(const DeviceArray& array);
  void copy(const DeviceArray& from, const DeviceArray& to);
  void fill(const DeviceArray& array, std::uint8_t byte = 0);

  /// Completes when everything queued so far has.
  Event mark();
  /// Holds later commands back until an event of another queue is complete.
  void after(const Event& event);
  /// Sleeps through a long wait, where some drivers would keep a core busy.
  void wait(const Event& event);
  void finish();

  /// Runs `enqueue`, which hands work to another library, and shows that work in the timeline under one name.
  void record(const std::string& name, const std::function<void()>& enqueue);
  /// The launches that `enqueue` would make. None of its commands runs, and what it downloads is zero.
  std::vector<Launch> rehearse(const std::function<void()>& enqueue);
  /// From now on a launch throws Cancelled.
  void forbid_launches();

  /// The cl_command_queue.
  void* handle() const;

 private:
  struct Argument {
    const void* value = nullptr;  ///< null for a buffer
    std::size_t size = 0;
    void* buffer = nullptr;
  };

  static Argument argument(const DeviceArray& array) { return {nullptr, sizeof(void*), array.handle()}; }
  template <class T>
  static Argument argument(const T& value) {
    static_assert(std::is_trivially_copyable_v<T> && !std::is_pointer_v<T>, "pass a plain value or a DeviceArray");
    static_assert(!std::is_same_v<T, double> && !std::is_same_v<T, bool>, "kernels take float and int instead");
    return {&value, sizeof value};
  }
  void launch_with(const Kernel& entry, Extent work, std::initializer_list<Argument> arguments);

  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace opticl

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <opticl/fail.hpp>
#include <opticl/integers.hpp>
#include <opticl/queue.hpp>
#include <opticl/timeline.hpp>
#include <optional>
#include <thread>
#include <utility>

#include "runtime/opencl.hpp"

namespace opticl {
namespace {

cl_mem buffer_of(const DeviceArray& array) { return static_cast<cl_mem>(array.handle()); }
cl_event event_of(const Event& event) { return static_cast<cl_event>(event.handle.get()); }

/// A RowRange as OpenCL's rectangle: each picture's rows are one line of it.
struct Rectangle {
  std::array<std::size_t, 3> device_origin{};
  std::array<std::size_t, 3> host_origin{};
  std::array<std::size_t, 3> region{};
  std::size_t device_pitch = 0;
  std::size_t host_pitch = 0;

  Rectangle(const ArraySpec& host, const ArraySpec& device, const RowRange& rows) {
    const int host_height = host.length(rows.axis);
    const int device_height = device.length(rows.axis);
    ArraySpec same_height = host;
    same_height.shape.at(rows.axis) = device_height;
    if (same_height != device || std::min(rows.host_first, rows.device_first) < 0 ||
        rows.host_first + rows.count > host_height || rows.device_first + rows.count > device_height) {
      fail("{} rows cannot move between {} and {}", rows.count, to_string(host), to_string(device));
    }
    std::size_t pictures = 1;
    for (int axis = 0; axis < rows.axis; ++axis) pictures *= host.length(axis);
    const std::size_t row = host.bytes() / pictures / host_height;
    device_origin[0] = row * rows.device_first;
    host_origin[0] = row * rows.host_first;
    region = {row * rows.count, pictures, 1};
    device_pitch = row * device_height;
    host_pitch = row * host_height;
  }

  std::int64_t bytes() const { return static_cast<std::int64_t>(region[0] * region[1]); }
};

void check_same(const ArraySpec& from, const ArraySpec& to) {
  if (from.dtype != to.dtype || from.count() != to.count())
    fail("cannot copy {} to {}", to_string(from), to_string(to));
}

}  // namespace

struct Queue::State {
  /// A command whose host memory must live on, or whose times are still to be read.
  struct Pending {
    Event event;
    HostArray memory;
    Timeline::Span span;
    Event opening;  ///< marks the start of the span, where several commands make it up
  };

  DeviceInfo device;
  std::string track;
  std::shared_ptr<Timeline> timeline;
  std::function<bool()> cancelled;
  std::shared_ptr<void> owner;
  cl_command_queue queue = nullptr;
  std::deque<Pending> pending;
  std::optional<double> clock_offset_us;
  double unflushed_operations = 0, unawaited_operations = 0;
  std::chrono::steady_clock::time_point last_asked{};
  std::vector<Launch>* rehearsed = nullptr;
  bool may_launch = true;

  cl_int status_of(const Event& event) const {
    cl_int state = CL_COMPLETE;
    check(clGetEventInfo(event_of(event), CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, nullptr),
          device.name, "waiting");
    check(std::min(state, CL_SUCCESS), device.name, "running queued work");
    return state;
  }

  /// At most a hundred times a second, since the caller's answer may take a lock.
  void stop_if_cancelled(std::chrono::steady_clock::time_point now) {
    if (!cancelled || now - last_asked < std::chrono::milliseconds(10)) return;
    last_asked = now;
    if (cancelled()) throw Cancelled();
  }

  void add_span(Pending& done) {
    const auto time = [&](const Event& event, cl_profiling_info moment) {
      cl_ulong nanoseconds = 0;
      clGetEventProfilingInfo(event_of(event), moment, sizeof nanoseconds, &nanoseconds, nullptr);
      return static_cast<double>(nanoseconds % (cl_ulong{1} << 52)) / 1e3;  // keeps a double's precision
    };
    if (!clock_offset_us) clock_offset_us = done.span.start_us - time(done.event, CL_PROFILING_COMMAND_QUEUED);
    const double start = done.opening.handle ? time(done.opening, CL_PROFILING_COMMAND_END)
                                             : time(done.event, CL_PROFILING_COMMAND_START);
    done.span.start_us = start + *clock_offset_us;
    done.span.duration_us = time(done.event, CL_PROFILING_COMMAND_END) - start;
    timeline->add(std::move(done.span));
  }

  void retire() {
    for (; !pending.empty() && status_of(pending.front().event) == CL_COMPLETE; pending.pop_front()) {
      if (timeline) add_span(pending.front());
    }
  }

  /// `enqueue` gets a place for the command's event, or null when nobody will need it.
  template <class Enqueue>
  Event submit(std::string_view name, const char* category, std::int64_t bytes, const HostArray& memory,
               Enqueue enqueue, Event opening = {}) {
    if (rehearsed) return {};
    if (!timeline && memory.empty()) {
      check(enqueue(nullptr), device.name, name);
      return {};
    }
    retire();
    const double now = timeline ? timeline->now_us() : 0;
    cl_event handle = nullptr;
    check(enqueue(&handle), device.name, name);
    Event event{owned(handle, clReleaseEvent)};
    pending.push_back({event, memory, {std::string(name), category, track, now, 0, bytes}, std::move(opening)});
    // Another queue may wait for a transfer only once it has been flushed.
    if (!memory.empty()) check(clFlush(queue), device.name, name);
    return event;
  }

  template <class Enqueue>
  void launch(const std::string& name, double operations, Enqueue enqueue) {
    if (!may_launch) throw Cancelled();
    if (rehearsed) return rehearsed->push_back({name, operations});
    unawaited_operations += operations;
    // A driver may hand all that it holds to the device as one job.
    if ((unflushed_operations += operations) > device.max_launch_operations) {
      check(clFlush(queue), device.name, name);
      unflushed_operations = operations;
    }
    if (submit(name, "kernel", 0, {}, enqueue).handle) pending.back().span.operations = operations;
  }
};

Queue::Queue(const DeviceInfo& device, void* context, const std::string& name, std::shared_ptr<Timeline> timeline,
             std::function<bool()> cancelled)
    : state_(std::make_unique<State>(
          State{device, fmt::format("{} {}", device.name, name), std::move(timeline), std::move(cancelled)})) {
  cl_int status = CL_SUCCESS;
  state_->queue = clCreateCommandQueue(static_cast<cl_context>(context), static_cast<cl_device_id>(device.handle),
                                       state_->timeline ? CL_QUEUE_PROFILING_ENABLE : 0, &status);
  check(status, device.name, "creating a queue");
  state_->owner = owned(state_->queue, clReleaseCommandQueue);
}

Queue::~Queue() { clFinish(state_->queue); }

void Queue::forbid_launches() { state_->may_launch = false; }

void* Queue::handle() const { return state_->queue; }

void Queue::launch_with(const Kernel& entry, Extent work, std::initializer_list<Argument> arguments) {
  if (work.count() == 0) return;
  const Kernel::Built& kernel = entry.built();
  auto* const handle = static_cast<cl_kernel>(kernel.handle.get());
  cl_uint index = 0;
  for (const Argument& each : arguments) {
    check(clSetKernelArg(handle, index++, each.size, each.value ? each.value : &each.buffer), state_->device.name,
          kernel.name);
  }
  using Axes = std::array<std::size_t, 3>;
  const Extent& group = kernel.group;
  const Axes local{std::size_t(group.x), std::size_t(group.y), std::size_t(group.z)},
      whole{round_up(work.x, local[0]), round_up(work.y, local[1]), round_up(work.z, local[2])};
  const auto operations = [&](const Axes& size) {
    return work.cost * static_cast<double>(size[0] * size[1] * size[2]);
  };
  const double bound = state_->device.max_launch_operations;
  Axes piece = whole;
  for (int axis = 2; axis >= 0 && kernel.divisible && operations(piece) > bound; --axis) {
    piece[axis] = local[axis];
    piece[axis] *= std::max<std::size_t>(static_cast<std::size_t>(bound / operations(piece)), 1);
  }
  for (Axes first{}; first[2] < whole[2];) {
    Axes size{};
    for (int axis = 0; axis < 3; ++axis) size[axis] = std::min(piece[axis], whole[axis] - first[axis]);
    state_->launch(kernel.name, operations(size), [&](cl_event* event) {
      return clEnqueueNDRangeKernel(state_->queue, handle, 3, first == Axes{} ? nullptr : first.data(), size.data(),
                                    local.data(), 0, nullptr, event);
    });
    for (int axis = 0; (first[axis] += piece[axis]) >= whole[axis] && axis < 2; ++axis) first[axis] = 0;
  }
}

Event Queue::upload(const HostArray& from, const DeviceArray& to) {
  check_same(from.spec(), to.spec());
  return state_->submit("upload", "transfer", from.spec().bytes(), from, [&](cl_event* event) {
    return clEnqueueWriteBuffer(state_->queue, buffer_of(to), CL_FALSE, 0, from.bytes().size(), from.bytes().data(), 0,
                                nullptr, event);
  });
}

Event Queue::upload(const HostArray& from, const DeviceArray& to, const RowRange& rows) {
  const Rectangle part(from.spec(), to.spec(), rows);
  return state_->submit("upload", "transfer", part.bytes(), from, [&](cl_event* event) {
    return clEnqueueWriteBufferRect(state_->queue, buffer_of(to), CL_FALSE, part.device_origin.data(),
                                    part.host_origin.data(), part.region.data(), part.device_pitch, 0, part.host_pitch,
                                    0, from.bytes().data(), 0, nullptr, event);
  });
}

Event Queue::download(const DeviceArray& from, const HostArray& to) {
  check_same(from.spec(), to.spec());
  if (state_->rehearsed) std::ranges::fill(to.bytes(), std::byte{0});
  return state_->submit("download", "transfer", to.spec().bytes(), to, [&](cl_event* event) {
    return clEnqueueReadBuffer(state_->queue, buffer_of(from), CL_FALSE, 0, to.bytes().size(), to.bytes().data(), 0,
                               nullptr, event);
  });
}

Event Queue::download(const DeviceArray& from, const HostArray& to, const RowRange& rows) {
  const Rectangle part(to.spec(), from.spec(), rows);
  return state_->submit("download", "transfer", part.bytes(), to, [&](cl_event* event) {
    return clEnqueueReadBufferRect(state_->queue, buffer_of(from), CL_FALSE, part.device_origin.data(),
                                   part.host_origin.data(), part.region.data(), part.device_pitch, 0, part.host_pitch,
                                   0, to.bytes().data(), 0, nullptr, event);
  });
}

HostArray Queue::fetch(const DeviceArray& array) {
  HostArray values(array.spec());
  wait(download(array, values));
  return values;
}

void Queue::copy(const DeviceArray& from, const DeviceArray& to) {
  check_same(from.spec(), to.spec());
  const std::int64_t bytes = from.spec().bytes();
  state_->submit("copy", "kernel", 2 * bytes, {}, [&](cl_event* event) {
    return clEnqueueCopyBuffer(state_->queue, buffer_of(from), buffer_of(to), 0, 0, bytes, 0, nullptr, event);
  });
}

void Queue::fill(const DeviceArray& array, std::uint8_t byte) {
  const std::int64_t bytes = array.spec().bytes();
  const std::array<std::uint8_t, 4> pattern{byte, byte, byte, byte};
  state_->submit("fill", "kernel", bytes, {}, [&](cl_event* event) {
    return clEnqueueFillBuffer(state_->queue, buffer_of(array), pattern.data(), bytes % 4 ? 1 : 4, 0, bytes, 0, nullptr,
                               event);
  });
}

Event Queue::mark() {
  cl_event event = nullptr;
  check(clEnqueueMarkerWithWaitList(state_->queue, 0, nullptr, &event), state_->device.name, "marking a queue");
  Event marker{owned(event, clReleaseEvent)};
  check(clFlush(state_->queue), state_->device.name, "marking a queue");
  return marker;
}

void Queue::after(const Event& event) {
  cl_event handle = event_of(event);
  if (handle) check(clEnqueueBarrierWithWaitList(state_->queue, 1, &handle, nullptr), state_->device.name, "ordering");
}

void Queue::wait(const Event& event) {
  using namespace std::chrono_literals;
  cl_event handle = event_of(event);
  if (!handle) return;
  const bool cpu = state_->device.type == DeviceType::cpu;
  // Polling would take a core from a CPU's kernels, so it is done there only to let long work be cancelled.
  const bool is_long = std::exchange(state_->unawaited_operations, 0) > state_->device.max_launch_operations;
  state_->stop_if_cancelled(std::chrono::steady_clock::now());
  if (!cpu || (state_->cancelled && is_long)) {
    // A driver need not start a command that is only polled, and rusticl does not.
    check(clFlush(state_->queue), state_->device.name, "running queued work");
    const auto start = std::chrono::steady_clock::now();
    while (state_->status_of(event) != CL_COMPLETE) {
      const auto waited = std::chrono::steady_clock::now() - start;
      if (cpu || waited > 10ms)
        std::this_thread::sleep_for(std::clamp<std::chrono::nanoseconds>(waited / 100, 1us, 2ms));
      state_->stop_if_cancelled(start + waited);
    }
  }
  check(clWaitForEvents(1, &handle), state_->device.name, "running queued work");
  state_->retire();
}

void Queue::finish() {
  // Mesa 22's clFinish does not wait for commands that were flushed before it.
  if (!state_->pending.empty()) wait(Event(state_->pending.back().event));
  check(clFinish(state_->queue), state_->device.name, "running queued work");
  state_->retire();
}

void Queue::record(const std::string& name, const std::function<void()>& enqueue) {
  if (state_->rehearsed) return;
  if (!state_->timeline) return enqueue();
  Event opening = mark();
  enqueue();
  const auto closing = [&](cl_event* event) { return clEnqueueMarkerWithWaitList(state_->queue, 0, nullptr, event); };
  state_->submit(name, "kernel", 0, {}, closing, std::move(opening));
}

std::vector<Launch> Queue::rehearse(const std::function<void()>& enqueue) {
  std::vector<Launch> launches;
  const std::shared_ptr<void> ending(state_->rehearsed = &launches, [this](void*) { state_->rehearsed = nullptr; });
  enqueue();
  return launches;
}

}  // namespace opticl

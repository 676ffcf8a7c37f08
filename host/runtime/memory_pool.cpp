#include "runtime/memory_pool.hpp"

#include <opticl/fail.hpp>
#include <opticl/integers.hpp>
#include <opticl/text.hpp>

#include "runtime/opencl.hpp"

namespace opticl {

DeviceArray MemoryPool::allocate(const ArraySpec& spec, const std::function<void()>& drain) {
  if (spec.empty()) return {};
  const std::int64_t bytes = std::max<std::int64_t>(spec.bytes(), 1);
  if (bytes > device_.max_buffer_bytes) {
    fail("{}: an array of {} needs {}, and the largest buffer is {}", device_.name, to_string(spec),
         format_bytes(bytes), format_bytes(device_.max_buffer_bytes));
  }
  std::unique_lock lock(mutex_);
  if (use_.in_use + bytes > device_.memory_bytes) {
    fail("{}: an array of {} needs {}, and {} of {} are in use", device_.name, to_string(spec), format_bytes(bytes),
         format_bytes(use_.in_use), format_bytes(device_.memory_bytes));
  }
  // A large buffer is slow to make, so one of up to twice the size will do while memory is plentiful.
  const bool plentiful = bytes >= 1 << 20 && 4 * (use_.in_use + 2 * bytes) < device_.memory_bytes;
  const auto fitting = idle_.lower_bound(bytes);
  auto reusable = fitting != idle_.end() && fitting->first <= (plentiful ? 2 * bytes : bytes)
                      ? idle_.extract(fitting)
                      : decltype(idle_)::node_type();
  if (reusable) idle_bytes_ -= reusable.key();
  DeviceArray array(spec, reusable ? lend(reusable.key(), reusable.mapped()) : lend(bytes, create(bytes)));
  lock.unlock();
  if (reusable) drain();
  return array;
}

std::shared_ptr<void> MemoryPool::create(std::int64_t bytes) {
  // Idle buffers may take a quarter of the memory that is left, so that they do not starve other programs. A CPU's
  // are quick to make, and take the host's memory.
  constexpr std::int64_t most_idle_on_cpu = 192 << 20;
  const std::int64_t quarter = (device_.memory_bytes - use_.in_use - bytes) / 4;
  const std::int64_t most_idle = device_.type == DeviceType::cpu ? std::min(quarter, most_idle_on_cpu) : quarter;
  while (!idle_.empty() && idle_bytes_ > most_idle) {
    idle_bytes_ -= idle_.extract(std::prev(idle_.end())).key();
  }
  cl_int status = CL_SUCCESS;
  // Kernels may read bytes as whole words.
  const std::int64_t words = std::min(round_up(bytes, 4), device_.max_buffer_bytes);
  cl_mem buffer = clCreateBuffer(static_cast<cl_context>(context_.get()), CL_MEM_READ_WRITE, words, nullptr, &status);
  check(status, device_.name, "allocating " + format_bytes(bytes));
  ++use_.allocations;
  return owned(buffer, clReleaseMemObject);
}

void MemoryPool::count(std::int64_t bytes) {
  use_.in_use += bytes;
  use_.peak = std::max(use_.peak, use_.in_use);
  if (!whole_) return;
  const std::lock_guard lock(whole_->mutex_);
  whole_->count(bytes);
}

std::shared_ptr<void> MemoryPool::lend(std::int64_t bytes, std::shared_ptr<void> buffer) {
  count(bytes);
  void* handle = buffer.get();
  return {handle, [pool = shared_from_this(), bytes, buffer = std::move(buffer)](void*) {
            const std::lock_guard lock(pool->mutex_);
            pool->count(-bytes);
            if (pool->disowned_.erase(buffer.get())) return;
            pool->idle_bytes_ += bytes;
            pool->idle_.emplace(bytes, buffer);
          }};
}

void MemoryPool::disown(const DeviceArray& array) {
  const std::lock_guard lock(mutex_);
  disowned_.insert(array.handle());
}

void MemoryPool::release_idle() {
  const std::lock_guard lock(mutex_);
  idle_.clear(), idle_bytes_ = 0;
}

MemoryUse MemoryPool::use() const {
  const std::lock_guard lock(mutex_);
  return use_;
}

}  // namespace opticl

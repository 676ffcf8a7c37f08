#include <future>
#include <mutex>
#include <opticl/job.hpp>

namespace opticl::job {
namespace {

/// Pinned memory cannot be paged out, so results that a caller keeps stop getting it here.
constexpr std::int64_t most_pooled_bytes = std::int64_t{2} << 30;

/// Pinning is slow, so arrays come back to be used again.
struct Pool {
  std::mutex mutex;
  /// The longest idle first.
  HostArrays idle;
  std::int64_t bytes = 0;
};

}  // namespace

struct Processor::State {
  DeviceOptions options;
  std::shared_future<Device> device;
  std::shared_ptr<Pool> pool = std::make_shared<Pool>();
};

Processor::Processor(const std::string& choice, const DeviceOptions& options)
    : state_(std::make_shared<State>(
          State{options, std::async(std::launch::async, [=] { return Device::open(choice, options); })})) {}

Processor::Processor(const DeviceInfo& info, const DeviceOptions& options)
    : state_(std::make_shared<State>(
          State{options, std::async(std::launch::async, [=] { return Device(info, options); })})) {}

const Device& Processor::device() const { return state_->device.get(); }

const DeviceOptions& Processor::options() const { return state_->options; }

HostArray Processor::memory(const ArraySpec& spec) const {
  if (spec.empty()) return {};
  const std::shared_ptr<Pool> pool = state_->pool;
  std::unique_lock lock(pool->mutex);
  HostArray array;
  if (const auto found = std::ranges::find(pool->idle, spec, &HostArray::spec); found != pool->idle.end()) {
    array = *found;
    pool->idle.erase(found);
  } else {
    // Where shapes keep changing, those of earlier ones make way.
    constexpr std::size_t most_idle = 16;
    while (!pool->idle.empty() && (pool->idle.size() >= most_idle || pool->bytes + spec.bytes() > most_pooled_bytes)) {
      pool->bytes -= pool->idle.front().spec().bytes();
      pool->idle.erase(pool->idle.begin());
    }
    if (pool->bytes + spec.bytes() > most_pooled_bytes) return HostArray(spec);
    pool->bytes += spec.bytes();
    lock.unlock();
    array = device().pinned(spec);
  }
  return {spec, {array.bytes().data(), [array, pool](std::byte*) {
                   const std::lock_guard returning(pool->mutex);
                   pool->idle.push_back(array);
                 }}};
}

}  // namespace opticl::job

#pragma once

#include <map>
#include <mutex>
#include <opticl/device.hpp>
#include <set>

namespace opticl {

/// Hands out a device's buffers and keeps returned ones for reuse, all within the device's limits.
class MemoryPool : public std::enable_shared_from_this<MemoryPool> {
 public:
  /// What it lends also counts as in use in `whole`, if there is one.
  MemoryPool(DeviceInfo device, std::shared_ptr<void> context, std::shared_ptr<MemoryPool> whole)
      : device_(std::move(device)), context_(std::move(context)), whole_(std::move(whole)) {}

  /// `drain` is called before a buffer is reused, since queued commands may still refer to it.
  DeviceArray allocate(const ArraySpec& spec, const std::function<void()>& drain);
  void disown(const DeviceArray& array);
  void release_idle();
  MemoryUse use() const;

 private:
  /// With the mutex held.
  void count(std::int64_t bytes);
  std::shared_ptr<void> create(std::int64_t bytes);
  std::shared_ptr<void> lend(std::int64_t bytes, std::shared_ptr<void> buffer);

  DeviceInfo device_;
  std::shared_ptr<void> context_;
  std::shared_ptr<MemoryPool> whole_;
  mutable std::mutex mutex_;  // an array may die on any thread
  std::multimap<std::int64_t, std::shared_ptr<void>> idle_;
  std::set<void*> disowned_;
  std::int64_t idle_bytes_ = 0;
  MemoryUse use_;
};

}  // namespace opticl

#pragma once

#include <algorithm>
#include <atomic>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

namespace opticl::io {

/// Calls `job(0)` to `job(count - 1)` on several threads. Of several exceptions, the lowest index's is rethrown.
template <class Job>
void parallel_for(std::size_t count, const Job& job) {
  std::atomic<std::size_t> next = 0;
  std::mutex mutex;
  std::size_t first_failed = count;
  std::exception_ptr failure;
  const auto work = [&] {
    for (std::size_t index = next++; index < count; index = next++) {
      try {
        job(index);
      } catch (...) {
        const std::lock_guard lock(mutex);
        next = count;
        if (index < first_failed) failure = std::current_exception();
        first_failed = std::min(first_failed, index);
      }
    }
  };
  {
    constexpr std::size_t most_threads = 16;
    std::vector<std::jthread> helpers;
    const auto threads = std::min<std::size_t>({count, std::thread::hardware_concurrency(), most_threads});
    for (std::size_t i = 1; i < threads; ++i) helpers.emplace_back(work);
    work();
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace opticl::io

#pragma once

#include <algorithm>
#include <atomic>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

#include "platform/system.hpp"

namespace opticl {

/// Calls `job(0)` to `job(count - 1)` on several threads. Of several exceptions, the lowest index's is rethrown.
template <class Job>
void parallel_for(std::size_t count, const Job& job) {
  if (count == 1) return void(job(0));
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
    constexpr int most_threads = 32;
    std::vector<std::jthread> helpers;
    const auto threads = std::min<std::size_t>(count, std::min(usable_cores(), most_threads));
    for (std::size_t i = 1; i < threads; ++i) helpers.emplace_back(work);
    work();
  }
  if (failure) std::rethrow_exception(failure);
}

/// Calls `job(first, end)` for pieces of so many values, each large enough to be worth a thread.
template <class Job>
void parallel_ranges(std::size_t count, const Job& job) {
  constexpr std::size_t piece = 1 << 22;
  parallel_for((count + piece - 1) / piece, [&](std::size_t i) { job(i * piece, std::min(count, (i + 1) * piece)); });
}

}  // namespace opticl

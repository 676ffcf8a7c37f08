#pragma once

#include <chrono>
#include <cstdint>
#include <mutex>
#include <string>
#include <vector>

namespace opticl {

/// Collects where time went, on the host and on devices. Safe to share between threads.
class Timeline {
 public:
  struct Span {
    std::string name;
    std::string category;  ///< kernel, transfer, compile, or whatever the caller chose
    std::string track;     ///< "host", or a device's queue
    double start_us = 0;
    double duration_us = 0;
    std::int64_t bytes = 0;
    double operations = 0;  ///< that a launch was expected to take
  };

  struct Total {
    std::string name;
    std::string category;
    int calls = 0;
    double milliseconds = 0;
    std::int64_t bytes = 0;
  };

  /// Records its own lifetime on the host's track, if there is a timeline.
  class Scope {
   public:
    Scope(Timeline* timeline, std::string name, std::string category);
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope();

   private:
    Timeline* timeline_;
    Span span_;
  };

  double now_us() const;
  void add(Span span);
  std::vector<Span> spans() const;
  /// The spans of each name added up, in order of first appearance.
  std::vector<Total> totals() const;
  /// How long any span at all was under way.
  double covered_us() const;
  /// The totals, for a terminal.
  std::string table() const;
  /// The JSON that chrome://tracing and Perfetto open.
  std::string chrome_trace() const;

 private:
  std::chrono::steady_clock::time_point origin_ = std::chrono::steady_clock::now();
  mutable std::mutex mutex_;
  std::vector<Span> spans_;
};

}  // namespace opticl

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <opticl/timeline.hpp>

#include "platform/system.hpp"

namespace opticl {
namespace {

/// Spans of one track must nest, so each thread has its own.
std::string host_track() { return thread_number() == 0 ? "host" : fmt::format("host thread {}", thread_number()); }

}  // namespace

Timeline::Scope::Scope(Timeline* timeline, std::string name, std::string category)
    : timeline_(timeline),
      span_{std::move(name), std::move(category), host_track(), timeline ? timeline->now_us() : 0} {}

Timeline::Scope::~Scope() {
  if (!timeline_) return;
  span_.duration_us = timeline_->now_us() - span_.start_us;
  timeline_->add(std::move(span_));
}

double Timeline::now_us() const {
  return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - origin_).count();
}

void Timeline::add(Span span) {
  const std::lock_guard lock(mutex_);
  spans_.push_back(std::move(span));
}

std::vector<Timeline::Span> Timeline::spans() const {
  const std::lock_guard lock(mutex_);
  std::vector<Span> sorted = spans_;
  std::stable_sort(sorted.begin(), sorted.end(), [](const Span& a, const Span& b) { return a.start_us < b.start_us; });
  return sorted;
}

std::vector<Timeline::Total> Timeline::totals() const {
  std::vector<Total> result;
  for (const Span& span : spans()) {
    auto total = std::find_if(result.begin(), result.end(), [&](const Total& each) {
      return each.name == span.name && each.category == span.category;
    });
    if (total == result.end()) total = result.insert(total, {span.name, span.category});
    total->calls += 1;
    total->milliseconds += span.duration_us / 1e3;
    total->bytes += span.bytes;
  }
  return result;
}

double Timeline::covered_us() const {
  double covered = 0, end = -1e300;
  for (const Span& span : spans()) {
    covered += std::max(span.start_us + span.duration_us - std::max(span.start_us, end), 0.0);
    end = std::max(end, span.start_us + span.duration_us);
  }
  return covered;
}

std::string Timeline::table() const {
  std::string text = fmt::format("{:<9} {:>6} {:>11} {:>8}  {}\n", "kind", "calls", "total ms", "GB/s", "name");
  for (const Total& total : totals()) {
    const double rate = static_cast<double>(total.bytes) / total.milliseconds / 1e6;
    text += fmt::format("{:<9} {:>6} {:>11.3f} {:>8}  {}\n", total.category, total.calls, total.milliseconds,
                        total.bytes > 0 && total.milliseconds > 0 ? fmt::format("{:.1f}", rate) : "", total.name);
  }
  return text;
}

std::string Timeline::chrome_trace() const {
  auto events = nlohmann::json::array();
  std::map<std::string, std::size_t> threads;
  for (const Span& span : spans()) {
    const auto [thread, is_new] = threads.emplace(span.track, threads.size() + 1);
    if (is_new) {
      events.push_back({{"ph", "M"},
                        {"name", "thread_name"},
                        {"pid", 1},
                        {"tid", thread->second},
                        {"args", {{"name", span.track}}}});
    }
    events.push_back({{"ph", "X"},
                      {"name", span.name},
                      {"cat", span.category},
                      {"pid", 1},
                      {"tid", thread->second},
                      {"ts", span.start_us},
                      {"dur", span.duration_us},
                      {"args", {{"bytes", span.bytes}, {"operations", span.operations}}}});
  }
  const nlohmann::json trace{{"traceEvents", events}, {"displayTimeUnit", "ms"}};
  return trace.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

}  // namespace opticl

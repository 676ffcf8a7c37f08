#include "pipeline/dispatcher.hpp"

#include <algorithm>

namespace opticl {

constexpr int most_failures = 3;

Dispatcher::Dispatcher(const std::vector<int>& items, int workers, Listener on_settled)
    : on_settled_(std::move(on_settled)), waiting_(items.begin(), items.end()) {
  for (int worker = 0; worker < workers; ++worker) workers_[worker] = 0;
}

int Dispatcher::take(int worker) {
  const std::lock_guard lock(mutex_);
  if (!workers_.contains(worker) || (waiting_.empty() && held_ == 0)) return never;
  const auto next = std::ranges::find_if(
      waiting_, [&](int item) { return !tried_.contains(item) || !tried_[item].contains(worker); });
  if (next == waiting_.end()) return later;
  ++held_;
  return waiting_.extract(next).value();
}

void Dispatcher::finish(int worker, int item, Verdict verdict, const std::string& text) {
  const std::lock_guard lock(mutex_);
  --held_;
  const auto own = workers_.find(worker);
  if (verdict == Verdict::done && own != workers_.end()) own->second = 0;
  if (verdict != Verdict::device_failed) return on_settled_(item, verdict, text);
  tried_[item].insert(worker);
  waiting_.insert(item);
  if (own != workers_.end() && ++own->second >= most_failures && workers_.size() > 1) workers_.erase(own);
  give_up_on_stranded(text);
}

void Dispatcher::leave(int worker, const std::string& reason) {
  const std::lock_guard lock(mutex_);
  workers_.erase(worker);
  give_up_on_stranded(reason);
}

void Dispatcher::give_up_on_stranded(const std::string& reason) {
  std::erase_if(waiting_, [&](int item) {
    const bool stranded = std::ranges::all_of(
        workers_, [&](const auto& worker) { return tried_.contains(item) && tried_[item].contains(worker.first); });
    if (stranded) on_settled_(item, Verdict::device_failed, reason);
    return stranded;
  });
}

}  // namespace opticl

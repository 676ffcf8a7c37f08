#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <vector>

namespace opticl {

/// What a worker sees of a batch. Items are numbers, and results text, so that both can cross between machines.
class WorkSource {
 public:
  static constexpr int later = -1, never = -2;
  enum class Verdict { done, bad_item, device_failed, warned };

  virtual ~WorkSource() = default;
  /// An item; or `later` while others hold items that may come back; or `never`.
  virtual int take(int worker) = 0;
  /// `text` is the result, or the error.
  virtual void finish(int worker, int item, Verdict verdict, const std::string& text) = 0;
  /// The worker has no device, for this reason.
  virtual void leave(int worker, const std::string& reason) = 0;
};

/// Hands each item to the next worker that asks. One that a device failed at goes to the workers that have not tried
/// it, and a worker that keeps failing gets no more while there are others. Any thread may call.
class Dispatcher : public WorkSource {
 public:
  using Listener = std::function<void(int item, Verdict verdict, const std::string& text)>;

  /// `on_settled` hears of each item once.
  Dispatcher(const std::vector<int>& items, int workers, Listener on_settled);

  int take(int worker) override;
  void finish(int worker, int item, Verdict verdict, const std::string& text) override;
  void leave(int worker, const std::string& reason) override;

 private:
  void give_up_on_stranded(const std::string& reason);

  std::mutex mutex_;
  Listener on_settled_;
  std::set<int> waiting_;
  int held_ = 0;
  /// The workers still at it, with their failures in a row.
  std::map<int, int> workers_;
  std::map<int, std::set<int>> tried_;
};

}  // namespace opticl

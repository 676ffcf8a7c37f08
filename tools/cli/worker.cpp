#include "cli/worker.hpp"

#include <deque>
#include <future>
#include <thread>

#include "cli/frames.hpp"

namespace opticl::cli {
namespace {

using Verdict = WorkSource::Verdict;
using namespace std::chrono_literals;

constexpr std::size_t most_ahead = 3;
/// Larger inputs are read only one ahead.
constexpr std::int64_t large_bytes = 256 << 20;

/// Pinning is slow, so arrays of the latest shape come back to be used again. Any thread may call.
class PinnedPool {
 public:
  explicit PinnedPool(Device device) : device_(std::move(device)) {}

  HostArray take(const ArraySpec& spec) {
    std::unique_lock lock(spare_->mutex);
    std::erase_if(spare_->arrays, [&](const HostArray& array) { return array.spec() != spec; });
    const HostArray array = spare_->arrays.empty() ? device_.pinned(spec) : spare_->arrays.back();
    if (!spare_->arrays.empty()) spare_->arrays.pop_back();
    lock.unlock();
    return {spec, {array.bytes().data(), [array, spare = spare_](std::byte*) {
                     const std::lock_guard returning(spare->mutex);
                     spare->arrays.push_back(array);
                   }}};
  }

 private:
  struct Spare {
    std::mutex mutex;
    HostArrays arrays;
  };
  Device device_;
  std::shared_ptr<Spare> spare_ = std::make_shared<Spare>();
};

template <class Future>
bool is_ready(const Future& future) {
  return future.wait_for(0s) == std::future_status::ready;
}

class Worker {
 public:
  Worker(const Job& job, const std::vector<Item>& items, const Device& device, WorkSource& source, int number)
      : job_(job), items_(items), device_(device), source_(source), number_(number), pool_(device) {}

  void run() {
    for (;;) {
      int item = 0;
      while (reading_.size() < ahead_ && (item = source_.take(number_)) >= 0) {
        reading_.emplace_back(item, std::async(std::launch::async, [this, item] {
                                if (job_.is_video(items_[item])) return Loaded();
                                return job_.load(items_[item], std::bind_front(&PinnedPool::take, &pool_));
                              }));
      }
      const bool idle = reading_.empty();
      if (!idle) compute_next();
      while (!writing_.empty() && (idle || writing_.size() > ahead_ || is_ready(writing_.front().second))) {
        attempt(writing_.front().first, Verdict::bad_item,
                [&] { source_.finish(number_, writing_.front().first, Verdict::done, writing_.front().second.get()); });
        writing_.pop_front();
      }
      if (idle && item == WorkSource::never) return;
      if (idle) std::this_thread::sleep_for(5ms);
    }
  }

 private:
  /// Bad input is the item's fault; `otherwise` says whose any other failure is.
  bool attempt(int item, Verdict otherwise, const std::function<void()>& action) {
    try {
      return action(), true;
    } catch (const std::exception& error) {
      source_.finish(number_, item, dynamic_cast<const InputError*>(&error) ? Verdict::bad_item : otherwise,
                     error.what());
      return false;
    }
  }

  void prefetch() {
    try {
      if (plan_.algorithm && !reading_.empty() && is_ready(reading_.front().second))
        plan_.algorithm->prefetch(reading_.front().second.get().arrays);
    } catch (const std::exception&) {
      // Its own turn will report that.
    }
  }

  /// A video is read, computed and written frame by frame.
  void play(int item) {
    const bool played = attempt(item, Verdict::device_failed, [&] {
      io::Writer writer;
      const Json summary = run_frames(
          job_, items_[item], [&]() -> const Device& { return device_; }, plan_, writer);
      writer.commit();
      source_.finish(number_, item, Verdict::done, text_of(summary));
    });
    if (!played) plan_ = {};
  }

  void compute_next() {
    const int item = reading_.front().first;
    const std::shared_future<Loaded> loaded = std::move(reading_.front().second);
    reading_.pop_front();
    if (job_.is_video(items_[item])) return play(item);
    if (!attempt(item, Verdict::bad_item, [&] { loaded.get(); })) return;
    ahead_ = !loaded.get().specs.empty() && loaded.get().specs[0].bytes() < large_bytes ? most_ahead : 2;
    prefetch();
    const bool computed = attempt(item, Verdict::device_failed, [&] {
      writing_.emplace_back(
          item, std::async(std::launch::async, [this, item, files = loaded.get().files,
                                                result = job_.compute(device_, items_[item], loaded.get(), plan_)] {
            io::Writer writer;
            job_.stage(items_[item], files, result, writer);
            writer.commit();
            return text_of(result.summary);
          }));
    });
    if (!computed) plan_ = {};
  }

  const Job& job_;
  const std::vector<Item>& items_;
  const Device& device_;
  WorkSource& source_;
  int number_;
  /// One at first, so that a short batch reaches every worker.
  std::size_t ahead_ = 1;
  PinnedPool pool_;
  KeptPlan plan_;
  std::deque<std::pair<int, std::shared_future<Loaded>>> reading_;
  std::deque<std::pair<int, std::future<std::string>>> writing_;
};

}  // namespace

void work(const Job& job, const std::vector<Item>& items, const Device& device, WorkSource& source, int worker) {
  Worker(job, items, device, source, worker).run();
}

}  // namespace opticl::cli

#include "job/worker.hpp"

#include <deque>
#include <future>
#include <thread>

#include "job/ledger.hpp"
#include "job/state.hpp"
#include "platform/parallel.hpp"

namespace opticl::job {
namespace {

using Verdict = WorkSource::Verdict;
using namespace std::chrono_literals;

/// For the items that wait to be computed, and as much for those that wait to be written.
constexpr std::int64_t bytes_in_flight = 512 << 20;

template <class Future>
bool is_ready(const Future& future) {
  return future.wait_for(0s) == std::future_status::ready;
}

class Worker {
 public:
  Worker(const Job& job, const std::vector<Item>& items, const BatchOptions& options, const Processor& processor,
         WorkSource& source, int number)
      : runner_(job, processor), items_(items), options_(options), source_(source), number_(number) {}

  void run() {
    for (;;) {
      if (const auto& cancelled = options_.device_options.cancelled; cancelled && cancelled()) throw Cancelled();
      int item = 0;
      while (reading_.size() < ahead_ && (item = source_.take(number_)) >= 0) start_reading(item);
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
  Timeline* timeline() const { return options_.device_options.timeline.get(); }
  Inputs inputs_of(int item) const { return {items_[item].inputs.begin(), items_[item].inputs.end()}; }

  /// Bad input is the item's fault; `otherwise` says whose any other failure is.
  bool attempt(int item, Verdict otherwise, const std::function<void()>& action) {
    try {
      action();
      return true;
    } catch (const Cancelled&) {
      throw;
    } catch (const std::exception& failure) {
      const auto* error = dynamic_cast<const Error*>(&failure);
      source_.finish(number_, item,
                     dynamic_cast<const StrictError*>(error)  ? Verdict::warned
                     : dynamic_cast<const InputError*>(error) ? Verdict::bad_item
                                                              : otherwise,
                     error ? spelled(error->message(), runner_.job().request().spelling) : failure.what());
      return false;
    }
  }

  void start_reading(int item) {
    reading_.emplace_back(item, std::async(std::launch::async, [this, item] {
                            if (items_[item].is_stream) return Loaded();
                            return load(runner_.job(), inputs_of(item),
                                        std::bind_front(&Processor::memory, runner_.processor()), timeline());
                          }));
  }

  void prefetch() {
    if (reading_.empty() || !is_ready(reading_.front().second)) return;
    try {
      runner_.prefetch(reading_.front().second.get());
    } catch (const std::exception&) {
      return;  // its own turn will report that
    }
  }

  std::string commit(int item, Result& result, io::Writer& writer) const {
    std::vector<io::Path> saved;
    writer.commit([&](const io::Path& file) { saved.push_back(file); });
    record_made(items_[item], saved);
    result.files = files_of(items_[item].targets);
    if (options_.on_result) options_.on_result(items_[item].inputs, result);
    return result.json();
  }

  /// A video is read, computed and written frame by frame.
  void play(int item) {
    io::Writer writer;
    Result result = run_stream(runner_, inputs_of(item), items_[item].targets, writer);
    source_.finish(number_, item, Verdict::done, commit(item, result, writer));
  }

  void compute(int item, const Loaded& loaded) {
    prefetch();
    Result result = runner_.compute(loaded, {.follows = runner_.job().info().links_items});
    std::int64_t bytes = 1;
    for (const ArraySpec& spec : loaded.specs) bytes += spec.bytes();
    for (const NamedOutput& output : result.outputs) bytes += output.array.spec().bytes();
    // It rises step by step, so that a short batch reaches every worker.
    ahead_ =
        std::clamp<std::int64_t>(bytes_in_flight / bytes, 2, std::min<std::int64_t>(ahead_ + 1, usable_cores() + 1));
    writing_.emplace_back(item, std::async(std::launch::async, [this, item, result = std::move(result)]() mutable {
                            const Timeline::Scope scope(timeline(), "write", "files");
                            io::Writer writer;
                            save(runner_.job(), items_[item].targets, result, writer);
                            return commit(item, result, writer);
                          }));
  }

  void compute_next() {
    const int item = reading_.front().first;
    const std::shared_future<Loaded> loaded = std::move(reading_.front().second);
    reading_.pop_front();
    if (!attempt(item, Verdict::bad_item, [&] { loaded.get(); })) return;
    if (!attempt(item, Verdict::device_failed,
                 [&] { items_[item].is_stream ? play(item) : compute(item, loaded.get()); }))
      runner_.forget_plans();
  }

  Runner runner_;
  const std::vector<Item>& items_;
  const BatchOptions& options_;
  WorkSource& source_;
  int number_;
  std::size_t ahead_ = 1;
  std::deque<std::pair<int, std::shared_future<Loaded>>> reading_;
  std::deque<std::pair<int, std::future<std::string>>> writing_;
};

}  // namespace

void work(const Job& job, const std::vector<Item>& items, const BatchOptions& options, const Processor& processor,
          WorkSource& source, int number) {
  Worker(job, items, options, processor, source, number).run();
}

}  // namespace opticl::job

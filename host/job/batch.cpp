#include <fmt/format.h>

#include <future>
#include <nlohmann/json.hpp>
#include <opticl/fail.hpp>
#include <opticl/timeline.hpp>

#include "data/digest.hpp"
#include "job/ledger.hpp"
#include "job/ranks.hpp"
#include "job/state.hpp"
#include "job/worker.hpp"

namespace opticl::job {
namespace {

using Place = io::MpiModule::Place;
using Status = ItemOutcome::Status;

void tell(const BatchOptions& options, const std::string& message) {
  if (options.device_options.on_note) options.device_options.on_note(message);
}

void join(const Job& job, const std::vector<Item>& items, const BatchOptions& options, const DeviceInfo& info,
          WorkSource& source, int worker) {
  DeviceOptions own = options.device_options;
  own.on_progress = nullptr;
  const Processor processor(info, own);
  try {
    processor.device();
  } catch (const Error& error) {
    tell(options, error.what());
    return source.leave(worker, error.what());
  }
  work(job, items, options, processor, source, worker);
  if (own.timeline) processor.device().finish();
}

void settle(ItemOutcome& outcome, WorkSource::Verdict verdict, const std::string& text) {
  const bool done = verdict == WorkSource::Verdict::done;
  outcome.status = done ? Status::done : Status::failed;
  outcome.stopped_by_warning = verdict == WorkSource::Verdict::warned;
  (done ? outcome.json : outcome.error) = text;
  if (done) outcome.warnings = nlohmann::json::parse(text).at("warnings");
}

std::vector<Item> own_items(Team& team, const std::vector<Item>& all, const BatchOptions& options) {
  Digest work;
  for (const Item& item : all) work.add_field(item.fingerprint).add_field(ledger_folder(item.targets).string());
  team.agree_on(work.add_field(options.resume ? "resume" : "").text(), ledger_folder(all[0].targets));
  std::vector<Item> own;
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (team.takes(i)) own.push_back(all[i]);
  }
  if (const Place& place = team.launched(); place.ranks > team.sharing().ranks)
    tell(options, fmt::format("this is process {} of {}, and takes {} of its {} item(s)", place.rank + 1, place.ranks,
                              own.size(), all.size()));
  return own;
}

/// Gives this process's devices, and any other ranks, the items that are waiting.
void dispatch(const Job& job, const std::vector<Item>& items, const std::vector<int>& waiting,
              const BatchOptions& options, const std::vector<DeviceInfo>& devices, const std::string& no_device,
              int ranks, BatchResult& result) {
  std::int64_t settled = 0;
  Dispatcher dispatcher(waiting, std::max<int>(ranks, devices.size()),
                        [&](int item, WorkSource::Verdict verdict, const std::string& text) {
                          settle(result.items[item], verdict, text);
                          if (options.on_item) options.on_item(result.items[item]);
                          if (options.device_options.on_progress)
                            options.device_options.on_progress("items", ++settled, std::ssize(waiting));
                        });
  if (devices.empty()) dispatcher.leave(0, no_device);
  std::vector<std::future<void>> workers;
  for (int i = 0; i < std::ssize(devices) && !waiting.empty(); ++i)
    workers.push_back(std::async(std::launch::async, [&, i] { join(job, items, options, devices[i], dispatcher, i); }));
  if (ranks > 1) serve_ranks(dispatcher, ranks);
  for (std::future<void>& worker : workers) worker.get();
}

}  // namespace

std::int64_t BatchResult::count(Status status) const { return std::ranges::count(items, status, &ItemOutcome::status); }

std::string BatchResult::json() const {
  using Json = nlohmann::ordered_json;
  Json list = Json::array();
  std::vector<std::string> warnings;
  for (const ItemOutcome& item : items) {
    Json& entry =
        list.emplace_back(Json{{"inputs", item.inputs},
                               {"status", std::array{"skipped", "done", "failed"}.at(static_cast<int>(item.status))}});
    if (item.status == Status::done) entry.update(Json::parse(item.json));
    if (item.status == Status::failed) entry["error"] = item.error;
    entry["warnings"] = item.warnings;
    for (const std::string& warning : item.warnings)
      warnings.push_back(warning.starts_with(item.inputs[0]) ? warning : item.inputs[0] + ": " + warning);
  }
  Json summary{{"algorithm", algorithm},
               {"done", count(Status::done)},
               {"skipped", count(Status::skipped)},
               {"failed", count(Status::failed)},
               {"ranks", ranks},
               {"warnings", warnings},
               {"items", list}};
  if (!left_out.empty()) summary["left_out"] = io::names_of(left_out);
  return summary.dump(-1, ' ', false, Json::error_handler_t::replace);
}

BatchResult run_batch(const Job& job, const std::vector<std::string>& inputs, const BatchOptions& options) {
  const ItemList list = [&] {
    const Timeline::Scope scope(options.device_options.timeline.get(), "list the items", "files");
    return items_of(job, inputs);
  }();
  Team team;
  const std::vector<Item> items = own_items(team, list.items, options);
  const Place place = team.sharing();
  BatchResult result{job.info().name, {}, team.launched().ranks, place.rank == 0, list.left_out, list.sources};
  if (result.reports && !list.left_out.empty()) tell(options, note_on(list.left_out));
  std::vector<DeviceInfo> devices;
  std::string no_device;
  try {
    devices = devices_for(options, team.launched());
  } catch (const Error& error) {
    if (place.ranks == 1) throw;
    tell(options, no_device = error.what());
  }
  if (job.info().links_items && (options.resume || devices.size() > 1 || team.launched().ranks > 1))
    refuse(
        "each item follows the last, so this batch runs whole and on one device; make the pictures in a batch of their "
        "own");
  if (place.rank > 0) {
    RemoteSource source;
    devices.empty() ? source.leave(place.rank, no_device) : join(job, items, options, devices[0], source, place.rank);
    RemoteSource::close();
    return result;
  }

  std::vector<int> waiting;
  FinishedItems finished;
  for (const Item& item : items) {
    const bool skipped = (options.resume || team.is_late()) && finished.contains(item);
    if (!skipped) waiting.push_back(static_cast<int>(result.items.size()));
    result.items.push_back({item.inputs});
  }
  dispatch(job, items, waiting, options, devices, no_device, place.ranks, result);
  return result;
}

}  // namespace opticl::job

#include <thread>

#include "cli/items.hpp"
#include "cli/ranks.hpp"
#include "cli/worker.hpp"

#include "runtime/fail.hpp"

namespace opticl::cli {
namespace {

using Verdict = WorkSource::Verdict;

/// Those named, or the default one. A rank takes one of them in turn, or of the machine's GPUs if none is named.
std::vector<DeviceInfo> devices_for(const Session& session, const io::MpiModule::Place& place) {
  if (place.ranks == 1) return session.chosen_devices();
  std::vector<DeviceInfo> devices = discover_devices().select(session.flags().device);
  if (session.flags().device.empty())
    std::erase_if(devices, [type = devices[0].type](const DeviceInfo& device) { return device.type != type; });
  return {devices[place.local_rank % devices.size()]};
}

void join(const Job& job, const std::vector<Item>& items, const DeviceInfo& info, Session& session, WorkSource& source,
          int worker) {
  std::optional<Device> device;
  try {
    device.emplace(info, session.worker_options());
  } catch (const Error& error) {
    session.note(error.what());
    return source.leave(worker, error.what());
  }
  work(job, items, *device, source, worker);
  if (session.timeline()) device->finish();
}

}  // namespace

void run_batch(const Job& job, Session& session) {
  const std::vector<Item> items = items_of(job);
  const io::MpiModule::Place place = join_ranks();
  std::vector<DeviceInfo> devices;
  std::string no_device;
  try {
    devices = devices_for(session, place);
  } catch (const Error& error) {
    if (place.ranks == 1) throw;
    session.note(no_device = error.what());
  }
  if (place.rank > 0) {
    RemoteSource source;
    devices.empty() ? source.leave(place.rank, no_device) : join(job, items, devices[0], session, source, place.rank);
    return RemoteSource::close();
  }

  std::vector<int> waiting;
  Json results = Json::array();
  for (const Item& item : items) {
    if (!job.request().resume || !is_finished(item)) waiting.push_back(static_cast<int>(results.size()));
    results.push_back({{"inputs", item.inputs}, {"status", "skipped"}});
  }
  std::int64_t done = 0, failed = 0;
  Dispatcher dispatcher(waiting, std::max<int>(place.ranks, devices.size()),
                        [&](int item, Verdict verdict, const std::string& text) {
                          const std::string& input = items[item].inputs[0];
                          results[item].update(verdict == Verdict::done ? Json::parse(text) : Json{{"error", text}});
                          results[item]["status"] = verdict == Verdict::done ? "done" : "failed";
                          if (verdict != Verdict::done)
                            session.complain(text.starts_with(input) ? text : input + ": " + text);
                          ++(verdict == Verdict::done ? done : failed);
                          session.show_progress("items", done + failed, std::ssize(waiting));
                        });
  if (devices.empty()) dispatcher.leave(0, no_device);
  {
    std::vector<std::jthread> workers;
    for (int i = 0; i < std::ssize(devices) && !waiting.empty(); ++i)
      workers.emplace_back([&, i] { join(job, items, devices[i], session, dispatcher, i); });
    if (place.ranks > 1) serve_ranks(dispatcher, place.ranks);
  }
  io::Writer writer;
  session.finish(writer);
  const auto skipped = items.size() - waiting.size();
  if (session.flags().json) {
    print_json({{"algorithm", job.info().name},
                {"done", done},
                {"skipped", skipped},
                {"failed", failed},
                {"ranks", place.ranks},
                {"items", results}});
  } else if (!session.flags().quiet) {
    fmt::print("{} done, {} skipped, {} failed\n", done, skipped, failed);
  }
  if (failed > 0) fail("{} of {} items failed", failed, items.size());
}

}  // namespace opticl::cli

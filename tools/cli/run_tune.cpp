#include <fmt/format.h>

#include <chrono>
#include <cmath>
#include <opticl/fail.hpp>
#include <opticl/tuning.hpp>

#include "bench/measure.hpp"
#include "cli/commands.hpp"
#include "cli/json.hpp"

namespace opticl::cli {
namespace {

using Clock = std::chrono::steady_clock;

/// A smaller gain could be noise.
constexpr double least_gain = 0.03;

/// The table at `path` if there is one, which must be valid.
Json table_at(const io::Path& path, const DeviceInfo& device) {
  if (!exists(path)) return {{"format", "opticl-tuning"}, {"version", 1}, {"devices", Json::array()}};
  return concerning(path.string(), [&] {
    const std::string text = io::read_text(path);
    tuning_from(text, device);
    return Json::parse(text);
  });
}

/// Tries each value of each knob in turn, and keeps the winners in `options`.
Json search(const bench::Case& which, const bench::Workload& work, const DeviceInfo& info, DeviceOptions& options,
            Clock::time_point deadline) {
  const auto time = [&](const DeviceOptions& tried) {
    try {
      return bench::checked_time_ms(work, Device(info, tried));
    } catch (const Error&) {
      return double{NAN};
    }
  };
  const double before = time(options);
  double best = before;
  int tried = 0, rejected = 0;
  for (const bench::Knob& knob : which.knobs) {
    for (const int value : knob.values) {
      if (Clock::now() > deadline) break;
      DeviceOptions variant = options;
      variant.tuning[knob.key] = value;
      const double milliseconds = time(variant);
      ++tried, rejected += std::isnan(milliseconds);
      if (!std::isnan(milliseconds) && !(milliseconds > (1 - least_gain) * best))
        best = milliseconds, options = variant;
    }
  }
  return {{"name", which.name}, {"before_ms", before}, {"after_ms", best}, {"tried", tried}, {"rejected", rejected}};
}

}  // namespace

void run_tune(const BenchRequest& request, Session& session) {
  std::vector<bench::Case> cases = bench::chosen(bench::cases(), request.cases);
  std::erase_if(cases, [](const bench::Case& each) { return each.knobs.empty(); });
  const io::Path path = request.outputs.empty() ? own_tuning_file() : io::Path(request.outputs[0]);
  if (path.empty()) refuse("there is no home folder for the table; name a file with -o");
  io::Writer::check_place(path);
  Json report = Json::array();
  for (const DeviceInfo& info : session.chosen_devices()) {
    Json table = table_at(path, info), results = Json::array();
    DeviceOptions options = session.worker_options();
    const auto end = Clock::now() + std::chrono::seconds(request.seconds);
    for (std::size_t i = 0; i < cases.size() && Clock::now() < end; ++i) {
      session.show_progress("cases", std::ssize(results), std::ssize(cases));
      const auto deadline = Clock::now() + (end - Clock::now()) / (cases.size() - i);
      const bench::Size size =
          request.size.empty() && info.type == DeviceType::cpu ? bench::Size::small : request.chosen_size();
      results.push_back(search(cases[i], cases[i].prepare(Device(info, options), size), info, options, deadline));
    }
    session.show_progress("cases", 1, 1);
    if (results.size() < cases.size())
      session.note(
          fmt::format("the time ran out after {} of {} cases; --seconds gives more", results.size(), cases.size()));
    Json& entries = table["devices"];
    auto own = std::ranges::find_if(entries, [&](const Json& entry) { return entry.value("name", "") == info.name; });
    if (own == entries.end())
      own = entries.insert(entries.end(), Json{{"name", info.name}, {"values", Json::object()}});
    (*own)["values"].update(Json(options.tuning));
    io::Writer writer;
    writer.add_text(path, text_of(table) + "\n");
    writer.commit();
    report.push_back({{"name", info.name}, {"values", options.tuning}, {"cases", results}});
    if (session.flags().json || session.flags().quiet) continue;
    fmt::print("{}\n", info.name);
    for (const Json& row : results) {
      fmt::print("  {:<16}{:>9.4g} ms to {:<9.4g} {} tried, {} rejected\n", row["name"].get<std::string>(),
                 row["before_ms"].get<double>(), row["after_ms"].get<double>(), row["tried"].get<int>(),
                 row["rejected"].get<int>());
    }
    fmt::print("  {} -> {}\n", Json(options.tuning).dump(), path.string());
  }
  if (session.flags().json) print_json({{"file", path.string()}, {"devices", report}});
}

}  // namespace opticl::cli

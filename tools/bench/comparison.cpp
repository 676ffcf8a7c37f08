#include "bench/comparison.hpp"

#include <fmt/format.h>

#include <opticl/fail.hpp>

#include <nlohmann/json.hpp>

#include <opticl/io.hpp>

namespace opticl::bench {
namespace {

using nlohmann::json;
using Verdict = Comparison::Verdict;

/// Control characters would act on a terminal.
std::string printable(std::string text) {
  std::ranges::replace_if(
      text, [](unsigned char letter) { return letter < ' ' || letter == 127; }, ' ');
  return text;
}

Comparison::Cell cell_of(const json& result, const std::string& metric, const Comparison::Row& row) {
  if (result.value("passed", false) == false) return {Verdict::failed};
  if (printable(result.at("work")) != row.work) return {Verdict::other_work};
  Comparison::Cell cell{Verdict::no_baseline, result.at(metric + "_ms"), result.at(metric + "_spread_ms")};
  if (!(cell.milliseconds > 0)) refuse("the time of {} is not above 0", row.name);
  return cell;
}

/// Only `opticl report` has them.
std::string verdict_of_checks(const json& results) {
  if (!results.contains("verify")) return "";
  std::vector<std::string> failed;
  for (const json& check : results["verify"]) {
    if (check.at("passed") != true) failed.push_back(check.at("name"));
  }
  return failed.empty() ? "; verify passed" : "; verify FAILED for " + joined(failed);
}

void judge(Comparison::Row& row) {
  const Comparison::Cell first = row.cells[0];
  for (Comparison::Cell& cell : row.cells) {
    if (!first.is_timed() || !cell.is_timed()) continue;
    cell.speedup = first.milliseconds / cell.milliseconds;
    const bool close = std::abs(cell.milliseconds - first.milliseconds) <= cell.spread + first.spread;
    cell.verdict = &cell == row.cells.data() ? Verdict::baseline
                   : close                   ? Verdict::within_spread
                   : cell.speedup > 1        ? Verdict::faster
                                             : Verdict::slower;
  }
}

}  // namespace

Comparison::Comparison(const std::vector<std::string>& files, const std::string& metric)
    : title(metric == "device" ? "Median time on the device" : "Median time from host to host") {
  for (const std::string& file : files) {
    concerning(file, [&] {
      try {
        const json results = json::parse(io::read_text(file));
        if (!results.is_object() || results.value("format", "") != "opticl-bench")
          refuse("it is not what `opticl bench --json` prints");
        if (const int version = results.at("version"); version > results_version)
          refuse("it has version {}, and this opticl reads up to {}; upgrade opticl", version, results_version);
        for (const json& result : results.at("cases")) {
          const std::string name = printable(result.at("name"));
          auto row = std::ranges::find(rows, name, &Row::name);
          if (row == rows.end()) row = rows.insert(row, {name, "", std::vector<Cell>(files.size())});
          if (row->work.empty()) row->work = printable(result.value("work", ""));
          row->cells[columns.size()] = cell_of(result, metric, *row);
        }
        const json& device = results.at("device");
        columns.push_back(
            {printable(device.at("name")),
             printable(fmt::format("{}: driver {}, opticl {}, size {}{}", io::Path(file).filename().string(),
                                   device.value("driver_version", "?"), results.value("opticl_version", "?"),
                                   results.value("size", "?"), verdict_of_checks(results)))});
      } catch (const json::exception& error) {
        refuse("its JSON is damaged: {}", printable(error.what()));
      }
    });
  }
  std::ranges::for_each(rows, judge);
  for (std::size_t i = 1; i < files.size(); ++i) {
    const auto comparable = [&](const Row& row) {
      return row.cells[0].verdict != Verdict::missing && row.cells[i].verdict != Verdict::missing &&
             row.cells[i].verdict != Verdict::other_work;
    };
    if (std::ranges::none_of(rows, comparable))
      refuse("{} and {} timed different work, so they cannot be ranked; run the same cases at the same --size",
             files[0], files[i]);
  }
}

std::string Comparison::Cell::text() const {
  std::string time =
      milliseconds < 1000 ? fmt::format("{:.3g} ms", milliseconds) : fmt::format("{:.3g} s", milliseconds / 1000);
  const std::string factor =
      fmt::format("{:.{}f}x", std::max(speedup, 1 / speedup), std::max(speedup, 1 / speedup) < 10 ? 2 : 0);
  switch (verdict) {
    case Verdict::faster: return fmt::format("{}, {} faster", time, factor);
    case Verdict::slower: return fmt::format("{}, {} slower", time, factor);
    case Verdict::within_spread: return time + ", within the spread";
    case Verdict::failed: return "FAILED";
    case Verdict::other_work: return "different work";
    case Verdict::missing: return "not run";
    default: return time;
  }
}

}  // namespace opticl::bench

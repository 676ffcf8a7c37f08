#include <fmt/format.h>

#include <opticl/fail.hpp>
#include <opticl/timeline.hpp>
#include "bench/comparison.hpp"
#include "bench/measure.hpp"
#include "cli/commands.hpp"
#include "cli/json.hpp"

namespace opticl::cli {
namespace {

Json result_of(const bench::Case& which, const BenchRequest& request, const Device& device,
               const bench::Ceilings& ceilings, Session& session) {
  const bench::Workload work = which.prepare(device, request.chosen_size());
  // Events slow launches down, so they get a context of their own.
  DeviceOptions options = session.worker_options();
  options.timeline = std::make_shared<Timeline>();
  const bench::Breakdown parts = bench::break_down(work, Device(device.info(), options));
  const bench::Measurement result = bench::measure(work, device, request.repeats);
  const double bytes_ms = static_cast<double>(result.least_bytes) / 1e6 / ceilings.copy,
               floor_ms = std::max(bytes_ms, parts.launches * ceilings.launch_us / 1e3);
  return {{"name", which.name},
          {"work", work.description},
          {"device_ms", result.device.median_ms},
          {"device_spread_ms", result.device.spread_ms},
          {"device_p99_ms", result.device.p99_ms},
          {"host_to_host_ms", result.host_to_host.median_ms},
          {"host_to_host_spread_ms", result.host_to_host.spread_ms},
          {"host_to_host_p99_ms", result.host_to_host.p99_ms},
          {"in_flight_ms", work.streams ? Json(result.in_flight_ms) : Json()},
          {"runs", result.device.runs},
          {"compile_ms", parts.compile_ms},
          {"kernel_ms", parts.kernel_ms},
          {"transfer_ms", parts.transfer_ms},
          {"launches", parts.launches},
          {"input_output_bytes", result.least_bytes},
          {"share_of_copy_rate", bytes_ms / result.device.median_ms},
          {"floor_ms", floor_ms},
          {"share_of_floor", floor_ms / result.device.median_ms},
          {"device_memory_bytes", result.device_memory_bytes},
          {"error", result.error},
          {"tolerance", work.tolerance},
          {"passed", result.error <= work.tolerance},
          {"host_to_host_worst_ms", result.host_to_host.worst_ms}};
}

void print_row(const Json& row) {
  if (row.contains("failure"))
    return fmt::print("{:<16} FAILED: {}\n", row["name"].get<std::string>(), row["failure"].get<std::string>());
  const auto value = [&](const char* key) { return row[key].get<double>(); };
  const auto time = [&](const char* key, int digits) {
    return value(key) < 99.5 ? fmt::format("{:.{}g}", value(key), digits) : fmt::format("{:.0f}", value(key));
  };
  fmt::print(
      "{:<16}{:>10}{:>9}{:>9}{:>10}{:>9}{:>9}{:>9.0f}{:>7.0f}%  {}{}\n", row["name"].get<std::string>(),
      time("device_ms", 4), time("device_spread_ms", 2), time("device_p99_ms", 4), time("host_to_host_ms", 4),
      time("kernel_ms", 4), time("transfer_ms", 3), value("compile_ms"), 100 * value("share_of_floor"),
      row["passed"] == true ? "ok" : fmt::format("WRONG by {:.2g}", value("error")),
      row["in_flight_ms"].is_null() ? "" : fmt::format(", {:.0f} runs/s in flight", 1e3 / value("in_flight_ms")));
  std::fflush(stdout);
}

/// Text is quoted, and kept from being read as a formula.
std::string cell_of(const Json& value) {
  if (!value.is_string()) return value.is_null() ? "" : value.dump();
  const std::string text = value;
  std::string cell = text.find_first_of("=+-@\t\r") == 0 ? "\"'" : "\"";
  for (const char letter : text) cell.append(letter == '"' ? 2 : 1, letter);
  return cell + '"';
}

std::string csv_of(const Json& results) {
  const Json shared{{"version", results["version"]},
                    {"opticl_version", results["opticl_version"]},
                    {"device", results["device"]["name"]},
                    {"driver_version", results["device"]["driver_version"]},
                    {"size", results["size"]}};
  Json columns = shared;
  for (const Json& row : results["cases"]) columns.update(row);
  std::vector<std::string> lines(results["cases"].size() + 1);
  for (const auto& column : columns.items()) {
    const char* comma = lines[0].empty() ? "" : ",";
    lines[0] += comma + column.key();
    for (std::size_t i = 1; i < lines.size(); ++i)
      lines[i] += comma + cell_of(shared.value(column.key(), results["cases"][i - 1].value(column.key(), Json())));
  }
  return joined(lines, "\n") + "\n";
}

}  // namespace

Json timed_cases(const BenchRequest& request, Session& session) {
  const std::vector<bench::Case> cases = bench::chosen(bench::cases(), request.cases);
  const Device& device = session.device();
  const bool table = !session.flags().json && !session.flags().quiet;
  const bench::Ceilings ceilings = bench::measure_ceilings(device, request.chosen_size());
  Json described = to_json(device.info());
  described.update({{"copy_gb_per_s", ceilings.copy},
                    {"upload_gb_per_s", ceilings.upload},
                    {"download_gb_per_s", ceilings.download},
                    {"launch_us", ceilings.launch_us},
                    {"launch_and_wait_us", ceilings.launch_and_wait_us}});
  const auto gemm = request.cases.empty() ? bench::gemm_rate(device, request.chosen_size()) : std::nullopt;
  if (gemm) described["gemm_gflop_per_s"] = *gemm;
  if (table) {
    fmt::print(
        "{}, driver {}\ncopy {:.0f}, upload {:.1f}, download {:.1f} GB/s; launch {:.1f} us, {:.1f} with a wait{}\n",
        device.info().name, device.info().driver_version, ceilings.copy, ceilings.upload, ceilings.download,
        ceilings.launch_us, ceilings.launch_and_wait_us, gemm ? fmt::format("; GEMM {:.0f} GFLOP/s", *gemm) : "");
    fmt::print("{:<16}{:>10}{:>9}{:>9}{:>10}{:>9}{:>9}{:>9}{:>8}  check\n", "case (ms)", "device", "spread", "p99",
               "host", "kernels", "transfer", "compile", "floor");
  }
  Json results{{"format", "opticl-bench"},    {"version", bench::results_version},
               {"opticl_version", version()}, {"size", BenchRequest::sizes[static_cast<int>(request.chosen_size())]},
               {"device", described},         {"cases", Json::array()}};
  for (const bench::Case& each : cases) {
    try {
      results["cases"].push_back(result_of(each, request, device, ceilings, session));
    } catch (const Error& error) {
      results["cases"].push_back({{"name", each.name}, {"passed", false}, {"failure", error.what()}});
    }
    if (table) print_row(results["cases"].back());
  }
  return results;
}

void run_bench(const BenchRequest& request, Session& session) {
  for (const std::string& path : request.outputs) {
    if (!lower_case(path).ends_with(".json") && !lower_case(path).ends_with(".csv"))
      refuse("{}: results are saved as .json or .csv", path);
    io::Writer::check_place(path);
  }
  const Json results = timed_cases(request, session);
  std::vector<std::string> failed;
  for (const Json& row : results["cases"]) {
    if (row["passed"] == false) failed.push_back(row["name"]);
  }
  io::Writer writer;
  for (const std::string& path : request.outputs)
    writer.add_text(path, lower_case(path).ends_with(".csv") ? csv_of(results) : text_of(results) + "\n");
  session.finish(writer);
  if (session.flags().json) print_json(results);
  if (!failed.empty()) fail("{} gave no result or a wrong one for {}", session.device().info().name, joined(failed));
}

}  // namespace opticl::cli

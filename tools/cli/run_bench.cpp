#include "bench/bench.hpp"
#include "cli/commands.hpp"
#include "cli/json.hpp"
#include "runtime/fail.hpp"

namespace opticl::cli {
namespace {

std::vector<bench::Case> chosen_cases(const std::vector<std::string>& wanted) {
  std::vector<bench::Case> all = bench::cases();
  if (wanted.empty()) return all;
  std::vector<std::string> names;
  for (const bench::Case& each : all) names.push_back(each.name);
  std::vector<bench::Case> chosen;
  for (const std::string& name : wanted) {
    const auto found = std::find(names.begin(), names.end(), name);
    if (found == names.end()) refuse("there is no benchmark case '{}'.{}", name, suggestion(name, names));
    chosen.push_back(all[found - names.begin()]);
  }
  return chosen;
}

}  // namespace

void run_bench(const BenchRequest& request, Session& session) {
  const std::vector<bench::Case> cases = chosen_cases(request.cases);
  const Device& device = session.device();
  const bool small = request.size == "small";
  const bool json = session.flags().json;
  const double copy_rate = bench::copy_rate(device, small);
  if (!json) {
    fmt::print("{}, driver {}; it copies {:.0f} GB/s\n", device.info().name, device.info().driver_version, copy_rate);
    fmt::print("{:<22} {:>10} {:>8} {:>10} {:>8} {:>9} {:>8}  {}\n", "case", "device ms", "p99", "host ms", "p99",
               "in+out MB", "of copy", "check");
  }

  Json results = Json::array();
  std::vector<std::string> failed;
  for (const bench::Case& each : cases) {
    const bench::Measurement result = bench::measure(each, device, small, request.repeats);
    const double megabytes = static_cast<double>(result.least_bytes) / 1e6;
    const double share = megabytes / result.device.median_ms / copy_rate;
    if (!result.passed()) failed.push_back(each.name);
    results.push_back({{"name", each.name},
                       {"work", result.description},
                       {"device_ms", result.device.median_ms},
                       {"device_spread_ms", result.device.spread_ms},
                       {"device_p99_ms", result.device.p99_ms},
                       {"host_to_host_ms", result.host_to_host.median_ms},
                       {"host_to_host_spread_ms", result.host_to_host.spread_ms},
                       {"host_to_host_p99_ms", result.host_to_host.p99_ms},
                       {"runs", result.device.runs},
                       {"input_output_bytes", result.least_bytes},
                       {"share_of_copy_rate", share},
                       {"device_memory_bytes", result.device_memory_bytes},
                       {"error", result.error},
                       {"tolerance", result.tolerance},
                       {"passed", result.passed()}});
    if (json) continue;
    fmt::print("{:<22} {:>10.4f} {:>8.4f} {:>10.4f} {:>8.4f} {:>9.1f} {:>7.1f}%  {} (error {:.2g}, allowed {:.2g})\n",
               each.name, result.device.median_ms, result.device.p99_ms, result.host_to_host.median_ms,
               result.host_to_host.p99_ms, megabytes, 100 * share, result.passed() ? "ok" : "WRONG", result.error,
               result.tolerance);
  }
  io::Writer writer;
  session.finish(writer);
  if (json) {
    Json described = to_json(device.info());
    described["copy_gb_per_s"] = copy_rate;
    print_json({{"opticl_version", OPTICL_VERSION}, {"size", request.size}, {"device", described}, {"cases", results}});
  }
  if (!failed.empty()) fail("{} gave a wrong result for {}", device.info().name, joined(failed));
}

}  // namespace opticl::cli

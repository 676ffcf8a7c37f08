#include <fmt/format.h>

#include <cmath>
#include <opticl/fail.hpp>

#include "cli/commands.hpp"
#include "cli/json.hpp"

namespace opticl::cli {
namespace {

/// The rms difference over the rms of `a`, where both have values.
double difference(const HostArray& a, const HostArray& b) {
  if (a.spec() != b.spec()) return NAN;
  const HostArray first = a.converted(DType::complex128), second = b.converted(DType::complex128);
  const auto p = first.values<std::complex<double>>(), q = second.values<std::complex<double>>();
  double sum = 0, power = 0;
  for (std::size_t i = 0; i < p.size(); ++i) {
    if (!std::isnan(std::norm(p[i] - q[i]))) {
      sum += std::norm(p[i] - q[i]);
      power += std::norm(p[i]);
    }
  }
  return std::sqrt(sum / power);
}

/// What a case's devices share.
struct Trial {
  std::optional<bench::Workload> work;
  /// The main output of the first device that passed, and of the first of those that promise their bits.
  HostArray first, first_exact;
};

/// Adds the workload's further measures to its row. The first that fails, or a wrong warning, fails the row.
void add_measures(const bench::Workload& work, const bench::Outcome& outcome, Json& row) {
  std::vector<std::string> failures;
  for (const bench::Measure& measure : work.measures) {
    const double error = measure.error(outcome);
    row["measures"].push_back({{"name", measure.name}, {"error", error}, {"tolerance", measure.tolerance}});
    if (!(error <= measure.tolerance))
      failures.push_back(fmt::format("{}: error {:.2g}, allowed {:.2g}", measure.name, error, measure.tolerance));
  }
  const std::string warnings = joined(outcome.algorithm.warnings(), "; ");
  if (work.warnings.empty() && !warnings.empty()) failures.push_back("it warns that " + spelled(warnings));
  for (const std::string& word : work.warnings) {
    if (warnings.find(word) == warnings.npos) failures.push_back("no warning says '" + word + "'");
  }
  if (!failures.empty()) row.update({{"passed", false}, {"failure", failures[0]}});
}

Json check(const bench::Case& which, Trial& trial, const Device& device) {
  auto& [work, first, first_exact] = trial;
  Json row{{"name", which.name}, {"device", device.info().name}, {"passed", false}};
  try {
    if (!work) work = which.prepare(device, bench::Size::tiny);
    const std::unique_ptr<Algorithm> algorithm = work->plan(device);
    // A pipeline asks this early too, when the device's memory holds nothing of use.
    algorithm->metadata(0, {});
    const HostArrays outputs = algorithm->run(work->inputs);
    const double error = work->error(outputs);
    row.update({{"passed", error <= work->tolerance}, {"error", error}, {"tolerance", work->tolerance}});
    add_measures(*work, {*algorithm, outputs}, row);
    const auto equals = [&](const HostArray& other) { return std::ranges::equal(other.bytes(), outputs[0].bytes()); };
    const bool exact = which.bits == bench::Bits::same ||
                       (which.bits == bench::Bits::same_where_division_is_rounded && device.info().rounds_division);
    if (!first.empty()) row.update({{"identical", equals(first)}, {"difference", difference(first, outputs[0])}});
    if (exact && !first_exact.empty() && !equals(first_exact))
      row.update({{"passed", false}, {"failure", "its bits differ from an earlier device's"}});
    if (row["passed"] == true && first.empty()) first = outputs[0];
    if (row["passed"] == true && exact && first_exact.empty()) first_exact = outputs[0];
  } catch (const Error& error) {
    row.update({{"passed", false}, {"failure", error.what()}});
  }
  return row;
}

std::string line_of(const Json& row) {
  std::string line = fmt::format("{:<22} {}", row["name"].get<std::string>(), row["passed"] == true ? "pass" : "FAIL");
  if (row.contains("error"))
    line +=
        fmt::format("  error {:<8.2g} allowed {:<7.2g}", row["error"].get<double>(), row["tolerance"].get<double>());
  if (row.contains("identical"))
    line +=
        row["identical"] == true ? " identical" : fmt::format(" differs by {:.1e}", row["difference"].get<double>());
  return row.contains("failure") ? line + "  " + row["failure"].get<std::string>() : line;
}

}  // namespace

Json verified_cases(const BenchRequest& request, const std::vector<DeviceInfo>& devices, Session& session) {
  const std::vector<bench::Case> cases = bench::chosen(bench::all_cases(), request.cases);
  std::vector<Trial> trials(cases.size());
  const bool table = !session.flags().json && !session.flags().quiet;
  Json rows = Json::array();
  for (const DeviceInfo& info : devices) {
    if (table) fmt::print("{}, driver {}\n", info.name, info.driver_version);
    try {
      DeviceOptions options = session.worker_options();
      options.poison = true;
      const Device device(info, options);
      for (std::size_t i = 0; i < cases.size(); ++i) {
        rows.push_back(check(cases[i], trials[i], device));
        remember_check(info, cases[i].name, cases[i].algorithms, rows.back()["passed"]);
        if (table) {
          fmt::print("  {}\n", line_of(rows.back()));
          std::fflush(stdout);
        }
      }
    } catch (const Error& error) {
      rows.push_back({{"name", "opening"}, {"device", info.name}, {"passed", false}, {"failure", error.what()}});
      session.complain(error.what());
    }
  }
  return rows;
}

void run_verify(const BenchRequest& request, Session& session) {
  const std::vector<DeviceInfo> chosen = session.chosen_devices();
  const Json rows = verified_cases(request, chosen, session);
  Json devices = Json::array();
  for (const DeviceInfo& info : chosen) devices.push_back(to_json(info));
  const auto failed = std::ranges::count_if(rows, [](const Json& row) { return row["passed"] == false; });
  io::Writer writer;
  session.finish(writer);
  if (session.flags().json)
    print_json({{"opticl_version", version()}, {"passed", failed == 0}, {"devices", devices}, {"cases", rows}});
  if (failed > 0) fail("{} of {} checks failed", failed, rows.size());
  if (!session.flags().json && !session.flags().quiet) fmt::print("All {} checks passed.\n", rows.size());
}

}  // namespace opticl::cli

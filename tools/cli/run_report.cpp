#include <fmt/format.h>

#include <opticl/fail.hpp>

#include "cli/commands.hpp"

namespace opticl::cli {
namespace {

#ifdef _WIN32
constexpr const char* system_name = "Windows";
#else
constexpr const char* system_name = "Linux";
#endif

/// A compiler's log names its files, and so the user's folders, whose names may hold spaces.
std::string without_paths(const std::string& failure) {
  std::vector<std::string> lines;
  for (const std::string_view line : split(failure, "\n")) {
    const auto first = line.find_first_of("/\\");
    if (first == line.npos) {
      lines.emplace_back(line);
    } else {
      lines.push_back(fmt::format("{}...{}", line.substr(0, first), line.substr(line.find_last_of("/\\"))));
    }
  }
  return joined(lines, "\n");
}

}  // namespace

void run_report(const BenchRequest& request, Session& session) {
  const std::string path = request.outputs.empty() ? "opticl-report.json" : request.outputs.back();
  if (io::extension_of(path) != ".json") refuse("{}: a report is saved as .json", path);
  io::Writer::check_place(path);
  const DeviceInfo& device = session.device().info();
  const Json checks = verified_cases(request, {device}, session);
  BenchRequest timing = request;
  if (timing.size.empty() && device.type == DeviceType::cpu) timing.size = "small";
  Json results = timed_cases(timing, session);
  results.update({{"system", system_name}, {"verify", checks}});
  int failed = 0;
  for (const char* part : {"cases", "verify"}) {
    for (Json& row : results[part]) {
      failed += row["passed"] == false;
      if (row.contains("failure")) row["failure"] = without_paths(row["failure"]);
    }
  }
  io::Writer writer;
  writer.add_text(path, text_of(results) + "\n");
  session.finish(writer);
  if (session.flags().json) print_json(results);
  if (failed > 0) fail("{} cases failed; {} has their results, and is all the more worth sending", failed, path);
  if (!session.flags().json && !session.flags().quiet) fmt::print("All passed, and {} is ready to send.\n", path);
}

}  // namespace opticl::cli

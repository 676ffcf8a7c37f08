#include <fmt/format.h>

#include <opticl/fail.hpp>

#include "bench/comparison.hpp"
#include "cli/commands.hpp"
#include "cli/json.hpp"

namespace opticl::cli {

void run_compare(const CompareRequest& request, bool json) {
  using Verdict = bench::Comparison::Verdict;
  const bench::Comparison comparison(request.files, request.metric == "host" ? "host_to_host" : "device");
  io::Writer writer;
  writer.protect({request.files.begin(), request.files.end()});
  for (const std::string& path : request.outputs) {
    const std::string extension = io::extension_of(path);
    if (extension != ".md" && extension != ".html") refuse("{}: a comparison is saved as .md or .html", path);
    writer.add_text(path, extension == ".md" ? comparison.markdown() : comparison.html());
  }
  writer.commit();

  std::vector<std::string> regressions;
  Json rows = Json::array();
  for (const auto& row : comparison.rows) {
    rows.push_back({{"name", row.name}, {"results", Json::array()}});
    for (std::size_t i = 0; i < row.cells.size(); ++i) {
      const auto& cell = row.cells[i];
      rows.back()["results"].push_back({{"ms", cell.is_timed() ? Json(cell.milliseconds) : Json()},
                                        {"speedup", cell.speedup > 0 ? Json(cell.speedup) : Json()},
                                        {"text", cell.text()}});
      const bool lost = row.cells[0].is_timed() && !cell.is_timed(),
                 slower =
                     cell.verdict == Verdict::slower && 100 * (1 / cell.speedup - 1) > request.threshold.value_or(0);
      if (request.threshold && i > 0 && (lost || slower || cell.verdict == Verdict::failed))
        regressions.push_back(fmt::format("{} ({})", row.name, cell.text()));
    }
  }
  json ? print_json({{"files", request.files}, {"cases", rows}, {"regressions", regressions}})
       : fmt::print("{}", comparison.text());
  if (!regressions.empty()) fail("beyond the threshold: {}", joined(regressions));
}

}  // namespace opticl::cli

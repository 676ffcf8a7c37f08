#pragma once

#include <string>
#include <vector>

namespace opticl::bench {

/// Benchmark results side by side. Each is judged against the first.
struct Comparison {
  enum class Verdict { baseline, faster, slower, within_spread, failed, other_work, missing, no_baseline };

  struct Cell {
    Verdict verdict = Verdict::missing;
    double milliseconds = 0, spread = 0;
    /// The first's time over this one's.
    double speedup = 0;

    bool is_timed() const { return verdict <= Verdict::within_spread || verdict == Verdict::no_baseline; }
    std::string text() const;
  };

  struct Row {
    std::string name, work;
    std::vector<Cell> cells;
  };

  struct Column {
    std::string device, details;
  };

  /// `metric` is `device` or `host_to_host`. Refuses files that have no work in common.
  Comparison(const std::vector<std::string>& files, const std::string& metric);

  std::string text() const;
  std::string markdown() const;
  std::string html() const;

  std::string title;
  std::vector<Column> columns;
  std::vector<Row> rows;
};

/// Of the results' JSON.
constexpr int results_version = 1;

}  // namespace opticl::bench

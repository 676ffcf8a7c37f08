#pragma once

#include <opticl/io.hpp>

/// Text tables as people and spreadsheets save them.
namespace opticl::io {

/// Whether it starts as #N/A, #DIV/0! and their like do. Such a line is data that went wrong, and no comment.
bool is_spreadsheet_error(std::string_view text);

/// Trimmed, whether they end in LF, CR LF or CR.
std::vector<std::string_view> lines_of(std::string_view text);

struct Row {
  /// Counted from 1.
  int line = 0;
  std::vector<std::string> fields;
  /// Commas do not separate this table's fields, so they may be decimal marks.
  bool decimal_commas = false;
  /// It starts with #, which its first field lacks if that is a word of its own.
  bool comment = false;

  std::optional<double> number(std::size_t field) const;
  /// It starts with a word and is not mostly numbers. A row of data with one bad value is no title.
  bool is_title() const;
};

enum class Separator {
  one_for_all,  ///< the semicolon, tab, bar, comma or space that gives the most numbers
  any           ///< each line's own, with brackets too, as in lists that are typed by hand
};

/// The lines that are not blank, without empty fields at their ends.
std::vector<Row> rows_of(std::string_view text, Separator kind = Separator::one_for_all);

/// Collects rows of as many numbers each.
class NumberRows {
 public:
  /// Refuses a field that is no number.
  void add(const Row& row, const std::vector<std::size_t>& columns);
  void add(int line, const Numbers& values);

  bool empty() const { return values_.empty(); }
  /// (N, K) float64.
  HostArray array() const;

 private:
  Numbers values_;
  std::size_t columns_ = 0;
};

}  // namespace opticl::io

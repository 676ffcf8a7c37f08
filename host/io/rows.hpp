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

/// The lines that are not blank, split at semicolons, tabs, commas or spaces, without empty fields
/// at their ends.
std::vector<Row> rows_of(std::string_view text);

}  // namespace opticl::io

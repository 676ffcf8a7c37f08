#include <opticl/fail.hpp>
#include <span>

#include "io/rows.hpp"

namespace opticl::io {
namespace {

using Fields = std::vector<std::size_t>;

Fields columns_with_numbers(const Row& row) {
  Fields columns;
  for (std::size_t i = 0; i < row.fields.size(); ++i) {
    if (row.number(i)) columns.push_back(i);
  }
  return columns;
}

bool is_gap(const std::string& field) {
  static const std::set<std::string> gaps{"", "nan", "NaN", "inf", "-inf", "Inf", "NA", "n/a", "N/A"};
  return gaps.contains(field);
}

/// A row that is mostly text is data too, if its numbers stand where those of the last row do. One that lacks some of
/// them is damaged data if it follows a heading, or has gaps in their places.
std::span<const Row> from_first_data(const std::vector<Row>& rows) {
  const auto last = std::find_if(rows.rbegin(), rows.rend(), [](const Row& row) { return !row.comment; });
  if (last == rows.rend()) return {};
  const Fields usual = columns_with_numbers(*last);
  bool has_heading = false;
  for (auto row = rows.begin(); row != rows.end(); ++row) {
    const Fields own = columns_with_numbers(*row);
    const bool is_as_wide = row->fields.size() == last->fields.size();
    const auto fits = [&](std::size_t column) { return row->number(column) || is_gap(row->fields[column]); };
    const bool is_alike =
        !own.empty() && (own == usual || (is_as_wide && (has_heading || std::ranges::all_of(usual, fits))));
    if (!row->comment && (!row->is_title() || is_alike)) return {row, rows.end()};
    has_heading |= is_as_wide && own.empty();
  }
  return {};
}

/// A column is text if most of its fields are. Between columns of numbers it also needs a heading, since it may
/// otherwise be a value that was mistyped.
Fields columns_to_read(const std::vector<Row>& data, const Row* heading) {
  std::map<std::size_t, std::size_t> counts;
  for (const Row& row : data) {
    for (std::size_t i = 0; i < row.fields.size(); ++i)
      counts[i] += row.number(i) || is_spreadsheet_error(row.fields[i]);
  }
  Fields columns;
  for (const auto& [column, count] : counts) {
    if (2 * count < data.size()) continue;
    while (!heading && !columns.empty() && columns.back() + 1 < column) columns.push_back(columns.back() + 1);
    columns.push_back(column);
  }
  return columns;
}

/// The last title that has as many fields as the widest row.
const Row* heading_among(std::span<const Row> titles, const std::vector<Row>& data) {
  const std::size_t width = std::ranges::max(data, {}, [](const Row& row) { return row.fields.size(); }).fields.size();
  const auto found = std::find_if(titles.rbegin(), titles.rend(), [&](const Row& row) {
    return row.is_title() && (row.fields.size() == width || row.fields.size() == data[0].fields.size());
  });
  return found == titles.rend() ? nullptr : &*found;
}

Dataset table_of(const std::vector<Row>& rows) {
  const std::span<const Row> rest = from_first_data(rows);
  std::vector<Row> data;
  std::ranges::copy_if(rest, std::back_inserter(data), [](const Row& row) { return !row.comment; });
  const Row* heading = data.empty() ? nullptr : heading_among(std::span(rows).first(rows.size() - rest.size()), data);
  const Fields columns = columns_to_read(data, heading);
  if (columns.empty()) refuse("it has no rows of numbers");
  NumberRows numbers;
  for (const Row& row : data) {
    // A number beyond the others and their headings is more likely a slip than a remark.
    const std::size_t width = std::max(columns.back() + 1, heading ? heading->fields.size() : data[0].fields.size());
    if (row.number(width))
      refuse("line {} has {} values, and those before it have {}", row.line, row.fields.size(), width);
    numbers.add(row, columns);
  }
  Dataset table{numbers.array()};
  for (const std::size_t column : heading ? columns : Fields())
    table.metadata.bands.push_back({column < heading->fields.size() ? heading->fields[column] : ""});
  return table;
}

}  // namespace

Dataset read_table(const Path& path) {
  Dataset table = concerning(path.string(), [&] { return table_of(rows_of(read_text(path))); });
  table.files = {path};
  return table;
}

}  // namespace opticl::io

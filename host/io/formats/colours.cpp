#include <cctype>
#include <numeric>
#include <opticl/fail.hpp>

#include "io/rows.hpp"

namespace opticl::io {
namespace {

/// Empty unless the word is #rgb, #rrggbb or #rrggbbaa, or one of the last two after 0x.
std::vector<double> hexadecimal(std::string_view word) {
  const std::size_t prefix = word.starts_with('#') ? 1 : word.starts_with("0x") ? 2 : word.size();
  const std::string digits(word.substr(prefix));
  const std::size_t each = digits.size() == 3 ? 1 : 2;
  std::vector<double> values;
  if ((digits.size() != 3 && digits.size() != 6 && digits.size() != 8) ||
      digits.find_first_not_of("0123456789abcdef") != digits.npos)
    return values;
  for (std::size_t i = 0; i < digits.size(); i += each)
    values.push_back(std::stoi(digits.substr(i, each), nullptr, 16) * (each == 1 ? 17 : 1));
  return values;
}

/// The columns of the bands in their order, if the headings are red, green, blue and perhaps alpha, or b1, b2...
/// Other columns, such as a name, are then passed over.
std::vector<std::size_t> band_columns(const Row& header) {
  const auto columns_named = [&](const std::function<std::array<std::string, 3>(std::size_t)>& spellings) {
    std::vector<std::size_t> columns;
    for (;;) {
      const auto found = std::ranges::find_first_of(header.fields, spellings(columns.size()));
      if (found == header.fields.end()) return columns;
      columns.push_back(found - header.fields.begin());
    }
  };
  auto colours = columns_named([](std::size_t band) {
    const std::string name = std::array{"red", "green", "blue", "alpha", "\n"}.at(band);
    return std::array{name, name.substr(0, 1), "#" + name};
  });
  if (colours.size() >= 3) return colours;
  return columns_named([](std::size_t band) {
    const std::string number = std::to_string(band + 1);
    return std::array{"b" + number, "band" + number, "band_" + number};
  });
}

/// Where a row has its bands. Without a heading for each field, the named ones still give the order of as many values.
std::vector<std::size_t> columns_in(const Row& row, const Row& header) {
  std::vector<std::size_t> named = band_columns(header);
  if (!named.empty() && row.fields.size() == header.fields.size()) return named;
  std::vector<std::size_t> columns(row.fields.size());
  std::iota(columns.begin(), columns.end(), 0);
  if (named.size() != columns.size()) return columns;
  for (std::size_t i = 0; i < columns.size(); ++i)
    columns[i] = std::ranges::count_if(named, [&](std::size_t other) { return other < named[i]; });
  return columns;
}

/// A line that starts as a number after # would be lost if it were taken for a comment.
void check_comment(const Row& row) {
  const std::string& first = row.fields[0];
  if (first.size() > 1 && first[0] == '#' && std::isdigit(static_cast<unsigned char>(first[1])))
    refuse("line {}: '{}' is not #rrggbb", row.line, first);
}

HostArray colours_in(const std::vector<Row>& rows) {
  NumberRows colours;
  Row header;
  for (const Row& row : rows) {
    const bool spelled_out = row.comment && !row.fields[0].starts_with('#');
    if (const Numbers colour = spelled_out ? Numbers() : hexadecimal(row.fields[0]); !colour.empty()) {
      colours.add(row.line, colour);
      continue;
    }
    if (row.comment) check_comment(row);
    const std::vector<std::size_t> columns = columns_in(row, header);
    const bool is_title = row.comment || (colours.empty() && row.is_title() && !row.number(columns[0]));
    if (is_title && colours.empty() && !band_columns(row).empty()) header = row;
    if (!is_title) colours.add(row, columns);
  }
  if (colours.empty()) refuse("it lists no colour; write one to a line, such as [10, 200, 30] or #0ac81e");
  HostArray array = colours.array();
  if (array.shape()[0] > 1 << 24) refuse("the limit is 2^24 colours");
  return array;
}

}  // namespace

Dataset read_colours(const Path& path) {
  return concerning(path.string(), [&] {
    const std::string text = replaced(lower_case(read_text(path)), "rgb(", "(");
    return Dataset{.array = colours_in(rows_of(text, Separator::any)), .files = {path}};
  });
}

}  // namespace opticl::io

#include <cctype>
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

}  // namespace

Dataset read_colours(const Path& path) {
  return concerning(path.string(), [&] {
    const std::string text = lower_case(read_text(path));
    std::vector<double> values;
    std::size_t bands = 0;
    int number = 0;
    Row header;
    for (std::string_view line : lines_of(text)) {
      ++number;
      if (line.starts_with("rgb(")) line.remove_prefix(3);
      const bool comment =
          line.starts_with('#') && !is_spreadsheet_error(line) && hexadecimal(split(line, " \t;,|")[0]).empty();
      if (comment && line.size() > 1 && std::isdigit(static_cast<unsigned char>(line[1])))
        refuse("line {}: '{}' is not #rrggbb", number, split(line, " \t")[0]);
      // With semicolons between values, a comma is a decimal mark.
      Row row{number, {}, line.find(';') < line.find_last_not_of("; ")};
      for (const auto word : split(line.substr(comment), row.decimal_commas ? "[]() \t;\"" : "[]() \t;\",|")) {
        if (!row.fields.empty() && ((word.starts_with('#') && !is_spreadsheet_error(word)) || word.starts_with("//")))
          break;
        if (!word.empty()) row.fields.emplace_back(word);
      }
      if (row.fields.empty()) continue;
      std::vector<double> colour = comment ? std::vector<double>() : hexadecimal(row.fields[0]);
      std::vector<std::size_t> columns = band_columns(header);
      const bool headed = !columns.empty() && row.fields.size() == header.fields.size();
      if (comment || (colour.empty() && values.empty() && row.is_title() && !(headed && row.number(columns[0])))) {
        if (values.empty() && !band_columns(row).empty()) header = row;
        continue;
      }
      if (!headed) {
        // Without a heading for each field, the named ones still give the order of as many values.
        const std::vector<std::size_t> named = columns;
        columns.resize(row.fields.size());
        for (std::size_t i = 0; i < columns.size(); ++i)
          columns[i] = named.size() == columns.size()
                           ? std::ranges::count_if(named, [&](std::size_t other) { return other < named[i]; })
                           : i;
      }
      if (!colour.empty()) columns.clear();
      for (const std::size_t column : columns) {
        if (!row.number(column)) refuse("line {}: '{}' is not a number", number, row.fields[column]);
        colour.push_back(*row.number(column));
      }
      if (values.empty()) bands = colour.size();
      if (colour.size() != bands)
        refuse("line {} has {} values, and those before it have {}", number, colour.size(), bands);
      values.insert(values.end(), colour.begin(), colour.end());
    }
    if (values.empty()) refuse("it lists no colour; write one to a line, such as [10, 200, 30] or #0ac81e");
    if (values.size() / bands > 1 << 24) refuse("the limit is 2^24 colours");
    return Dataset{.array = HostArray::of(values, {static_cast<int>(values.size() / bands), static_cast<int>(bands)}),
                   .files = {path}};
  });
}

}  // namespace opticl::io

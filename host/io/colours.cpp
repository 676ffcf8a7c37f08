#include <cctype>

#include "io/rows.hpp"
#include "runtime/fail.hpp"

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

/// The columns of red, green and blue, if these are their headings.
std::optional<std::array<int, 3>> order_of(const std::vector<std::string>& headings) {
  std::array<int, 3> order{};
  for (int i = 0; i < 3; ++i) {
    const std::string name = std::array{"red", "green", "blue"}[i];
    const auto found = std::ranges::find_if(
        headings, [&](const std::string& heading) { return heading == name || heading == name.substr(0, 1); });
    if (found == headings.end() || headings.size() != 3) return {};
    order[i] = static_cast<int>(found - headings.begin());
  }
  return order;
}

}  // namespace

Dataset read_colours(const Path& path) {
  return concerning(path.string(), [&] {
    const std::string text = lower_case(read_text(path));
    std::vector<double> values;
    std::size_t bands = 0;
    int number = 0;
    std::optional<std::array<int, 3>> order;
    for (std::string_view line : lines_of(text)) {
      ++number;
      if (line.starts_with("rgb(")) line.remove_prefix(3);
      // With semicolons between values, a comma is a decimal mark.
      Row row{number, {}, line.find(';') < line.find_last_not_of("; ")};
      for (const auto word : split(line, row.decimal_commas ? "[]() \t;\"" : "[]() \t;\",|")) {
        if (!row.fields.empty() && (word.starts_with('#') || word.starts_with("//"))) break;
        if (!word.empty()) row.fields.emplace_back(word);
      }
      if (row.fields.empty()) continue;
      std::vector<double> colour = hexadecimal(row.fields[0]);
      const bool hashed = row.fields[0].starts_with('#');
      if (colour.empty() && hashed && row.fields[0].size() > 1 &&
          std::isdigit(static_cast<unsigned char>(row.fields[0][1])))
        refuse("line {}: '{}' is not #rrggbb", number, row.fields[0]);
      if (colour.empty() && hashed) continue;
      if (colour.empty() && values.empty() && row.is_title()) {
        order = order_of(row.fields);
        continue;
      }
      for (std::size_t i = colour.empty() ? 0 : row.fields.size(); i < row.fields.size(); ++i) {
        if (!row.number(i)) refuse("line {}: '{}' is not a number", number, row.fields[i]);
        colour.push_back(*row.number(i));
      }
      if (order && colour.size() == 3 && !hashed)
        colour = {colour[(*order)[0]], colour[(*order)[1]], colour[(*order)[2]]};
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

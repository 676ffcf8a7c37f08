#include "io/rows.hpp"

#include <cctype>
#include <cstring>
#include <opticl/fail.hpp>

#include "io/file.hpp"

namespace opticl::io {
namespace {

std::vector<std::string> fields_of(std::string_view line, char separator) {
  std::vector<std::string> fields(1);
  bool quoted = false;
  for (const char letter : line) {
    if (letter == '"') {
      quoted = !quoted;
    } else if (quoted || letter != separator) {
      fields.back() += letter;
    } else if (!fields.back().empty() || (separator != ' ' && separator != '\t' && fields.size() > 1)) {
      fields.emplace_back();
    }
  }
  for (std::string& field : fields) field = std::string(trimmed(field));
  while (!fields.empty() && fields.back().empty()) fields.pop_back();
  return fields;
}

/// With semicolons between its values, a comma is a decimal mark.
Row loose_row(int number, std::string_view line) {
  Row row{number, {}, line.find(';') < line.find_last_not_of("; ")};
  for (const std::string_view word : split(line, row.decimal_commas ? "[]() \t;\"" : "[]() \t;\",|")) {
    const bool starts_remark = (word.starts_with('#') && !is_spreadsheet_error(word)) || word.starts_with("//");
    if (!row.fields.empty() && starts_remark) break;
    if (!word.empty()) row.fields.emplace_back(word);
  }
  return row;
}

/// A separator of 0 stands for any.
std::vector<Row> split_rows(std::string_view text, char separator) {
  std::vector<Row> rows;
  int number = 0;
  for (const std::string_view line : lines_of(text)) {
    std::string spaced(line);
    if (separator == ' ') std::ranges::replace(spaced, '\t', ' ');
    ++number;
    Row row = separator ? Row{number, fields_of(spaced, separator), separator != ','} : loose_row(number, line);
    row.comment = line.starts_with('#') && !is_spreadsheet_error(line);
    if (row.comment && row.fields[0] == "#") row.fields.erase(row.fields.begin());
    if (!row.fields.empty()) rows.push_back(std::move(row));
  }
  return rows;
}

}  // namespace

bool is_spreadsheet_error(std::string_view text) {
  const std::string word = lower_case(split(text, ",;\t |")[0]);
  return word.starts_with('#') && word.size() > 2 &&
         (word.ends_with('!') || word.ends_with('?') || word == "#n/a" || word == "#nv");
}

std::string read_text(const Path& path) {
  const InputFile file(path);
  if (file.size() > 256 << 20) refuse("the limit for a text file is 256 MiB");
  std::string bytes = file.text(0, file.size());
  if (bytes.starts_with("\xef\xbb\xbf")) return bytes.substr(3);
  if (!bytes.starts_with("\xff\xfe") && !bytes.starts_with("\xfe\xff")) return bytes;
  std::u16string units(bytes.size() / 2, 0);
  std::memcpy(units.data(), bytes.data(), 2 * units.size());
  if (units[0] != u'\ufeff')
    std::ranges::transform(units, units.begin(), [](char16_t unit) { return __builtin_bswap16(unit); });
  try {
    if (bytes.size() % 2 == 0) return Path(units.substr(1)).string();
  } catch (const std::filesystem::filesystem_error&) {
  }
  refuse("its UTF-16 text is damaged");
}

std::vector<std::string_view> lines_of(std::string_view text) {
  return split(text, text.find('\n') == text.npos ? "\r" : "\n");
}

std::optional<double> Row::number(std::size_t field) const {
  if (field >= fields.size()) return {};
  std::string text = fields[field];
  if (std::ranges::none_of(text, [](unsigned char letter) { return std::isdigit(letter); })) return {};
  if (decimal_commas || std::ranges::count(text, ',') == 1) std::ranges::replace(text, ',', '.');
  try {
    return parsed<double>(text);
  } catch (const InputError&) {
    return {};
  }
}

bool Row::is_title() const {
  std::size_t numbers = 0;
  for (std::size_t i = 0; i < fields.size(); ++i) numbers += number(i).has_value();
  return !number(0) && std::ranges::none_of(fields, is_spreadsheet_error) && 2 * numbers <= fields.size();
}

std::vector<Row> rows_of(std::string_view text, Separator kind) {
  if (kind == Separator::any) return split_rows(text, 0);
  // The separator is the one that yields the most numbers in the first lines; with a tie, the more telling one.
  char best = ';';
  int most = -1;
  for (const char separator : {';', '\t', '|', ' ', ','}) {
    int numbers = 0;
    for (const Row& row : split_rows(text.substr(0, 4096), separator)) {
      for (std::size_t i = 0; !row.comment && i < row.fields.size(); ++i)
        numbers += row.number(i) && !row.fields[i].ends_with(',');
    }
    best = numbers > most ? separator : best;
    most = std::max(most, numbers);
  }
  return split_rows(text, best);
}

void NumberRows::add(const Row& row, const std::vector<std::size_t>& columns) {
  Numbers values;
  for (const std::size_t column : columns) {
    if (column >= row.fields.size())
      refuse("line {} has {} values, and those before it have {}", row.line, row.fields.size(), columns.back() + 1);
    const std::optional<double> value = row.number(column);
    if (!value) refuse("line {}: '{}' is not a number", row.line, row.fields[column]);
    values.push_back(*value);
  }
  add(row.line, values);
}

void NumberRows::add(int line, const Numbers& values) {
  if (empty()) columns_ = values.size();
  if (values.size() != columns_)
    refuse("line {} has {} values, and those before it have {}", line, values.size(), columns_);
  values_.insert(values_.end(), values.begin(), values.end());
}

HostArray NumberRows::array() const {
  return HostArray::of(values_, {static_cast<int>(values_.size() / columns_), static_cast<int>(columns_)});
}

}  // namespace opticl::io

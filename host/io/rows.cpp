#include "io/rows.hpp"

#include <iconv.h>

#include <cctype>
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

std::vector<Row> split_rows(std::string_view text, char separator) {
  std::vector<Row> rows;
  int number = 0;
  for (const std::string_view line : lines_of(text)) {
    std::string spaced(line);
    if (separator == ' ') std::ranges::replace(spaced, '\t', ' ');
    Row row{++number, fields_of(spaced, separator), separator != ','};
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
  std::string text(2 * bytes.size(), 0);
  char *from = bytes.data(), *to = text.data();
  std::size_t left = bytes.size(), room = text.size();
  const std::unique_ptr<void, int (*)(iconv_t)> converter(iconv_open("UTF-8", "UTF-16"), iconv_close);
  iconv(converter.get(), &from, &left, &to, &room);
  if (left > 0) refuse("its UTF-16 text is damaged");
  return text.substr(0, text.size() - room);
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

std::vector<Row> rows_of(std::string_view text) {
  // The separator is the one that yields the most numbers in the first lines; with a tie, the more telling one.
  char best = ';';
  int most = -1;
  for (const char separator : {';', '\t', '|', ' ', ','}) {
    int numbers = 0;
    for (const Row& row : split_rows(text.substr(0, 4096), separator)) {
      for (std::size_t i = 0; !row.comment && i < row.fields.size(); ++i)
        numbers += row.number(i) && !row.fields[i].ends_with(',');
    }
    if (numbers > most) best = separator, most = numbers;
  }
  return split_rows(text, best);
}

Dataset read_table(const Path& path) {
  return concerning(path.string(), [&] {
    std::vector<double> values;
    std::size_t columns = 0;
    std::vector<Row> titles;
    for (const Row& row : rows_of(read_text(path))) {
      if (values.empty() && row.is_title()) titles.push_back(row);
      if (row.comment || (values.empty() && row.is_title())) continue;
      if (values.empty()) columns = row.fields.size();
      if (row.fields.size() != columns)
        refuse("line {} has {} values, and those before it have {}", row.line, row.fields.size(), columns);
      for (std::size_t i = 0; i < columns; ++i) {
        const auto value = row.number(i);
        if (!value) refuse("line {}: '{}' is not a number", row.line, row.fields[i]);
        values.push_back(*value);
      }
    }
    if (values.empty()) refuse("it has no rows of numbers");
    Header header;
    std::erase_if(titles, [&](const Row& title) { return title.fields.size() != columns; });
    for (std::size_t i = 0; !titles.empty() && i < columns; ++i)
      header.push_back({"TTYPE" + std::to_string(i + 1), titles.back().fields[i]});
    return Dataset{
        .array = HostArray::of(values, {static_cast<int>(values.size() / columns), static_cast<int>(columns)}),
        .header = header,
        .files = {path}};
  });
}

}  // namespace opticl::io

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <opticl/fail.hpp>
#include <opticl/text.hpp>

namespace opticl {
namespace {

template <class T>
bool parse_number(std::string_view text, T& value) {
  const std::string plain = replaced(trimmed(text), "\u2212", "-");  // the minus sign of typeset text
  const char* first = plain.data() + (plain.starts_with('+') && !plain.starts_with("+-"));
  const char* last = plain.data() + plain.size();
  const auto [end, error] = std::from_chars(first, last, value);
  return error == std::errc{} && end == last;
}

}  // namespace

std::vector<double> Sweep::values() const {
  std::vector<double> result(count, first);
  for (int i = 1; i < count; ++i) result[i] = (first * (count - 1 - i) + last * i) / (count - 1);
  if (count > 1) result.back() = last;
  return result;
}

void parse(std::string_view text, bool& value) {
  const std::string word = lower_case(trimmed(text));
  value = word == "true" || word == "yes" || word == "on" || word == "1";
  if (!value && word != "false" && word != "no" && word != "off" && word != "0") {
    refuse("'{}' is neither true nor false", text);
  }
}

void parse(std::string_view text, int& value) {
  double real = 0;
  if (!parse_number(text, real) || real != std::floor(real) || std::abs(real) >= 0x1p31)
    refuse("'{}' is not a whole number below 2^31", text);
  value = static_cast<int>(real);
}

void parse(std::string_view text, double& value) {
  if (parse_number(text, value) && std::isfinite(value)) return;
  refuse("'{}' is not a number{}", text, text.find(',') == text.npos ? "" : "; write a decimal point and no commas");
}

void parse(std::string_view text, Sweep& value) {
  const auto parts = split(text, ":");
  if (parts.size() != 3) refuse("'{}' is not first:last:count, such as -1.5:1.5:31", text);
  value = {parsed<double>(parts[0]), parsed<double>(parts[1]), parsed<int>(parts[2])};
}

void parse(std::string_view text, GridSize& value) {
  const std::string plain = replaced(text, "\u00d7", "x");
  const auto parts = split(plain, "xX*,");
  if (parts.size() > 2 || !parse_number(parts.front(), value.rows) || !parse_number(parts.back(), value.columns) ||
      value.rows < 1 || value.columns < 1) {
    refuse("'{}' is not rows x columns, such as 9x9", text);
  }
}

void parse(std::string_view text, Interval& value) {
  const auto parts = split(text, ":");
  if (parts.size() != 2) refuse("'{}' is not low:high, such as -16:48", text);
  value = {parsed<double>(parts[0]), parsed<double>(parts[1])};
  if (value.low >= value.high) refuse("'{}' must go from the lower value to the higher", text);
}

void parse(std::string_view text, Numbers& value) {
  value.clear();
  for (const auto part : split(text, ",")) value.push_back(parsed<double>(part));
}

std::int64_t parse_bytes(std::string_view text) {
  const std::string word = lower_case(trimmed(text));
  const auto digits = std::min(word.find_first_not_of("0123456789. "), word.size());
  std::string_view unit = std::string_view(word).substr(digits);
  const auto prefix = unit.empty() ? unit.npos : std::string_view("kmgt").find(unit[0]);
  const int power = prefix == unit.npos ? 0 : static_cast<int>(prefix) + 1;
  unit.remove_prefix(power > 0);
  double number = 0;
  const bool readable = parse_number(word.substr(0, digits), number) && (unit.empty() || unit == "b" || unit == "ib");
  const double bytes = std::ldexp(number, 10 * power);
  if (!readable || bytes < 1 || bytes > 1e18) refuse("'{}' is not a size, such as 512M or 2GiB", text);
  return static_cast<std::int64_t>(bytes);
}

std::string to_string(double value) { return fmt::format("{}", value); }
std::string to_string(const Sweep& value) { return fmt::format("{}:{}:{}", value.first, value.last, value.count); }
std::string to_string(const GridSize& value) { return fmt::format("{}x{}", value.rows, value.columns); }

std::string to_string(const Interval& value) { return fmt::format("{}:{}", value.low, value.high); }
std::string to_string(const Numbers& value) { return fmt::format("{}", fmt::join(value, ",")); }

std::string format_bytes(std::int64_t bytes) {
  if (bytes < 1024) return fmt::format("{} bytes", bytes);
  constexpr std::array units{"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  double size = static_cast<double>(bytes) / 1024;
  std::size_t unit = 0;
  for (; size >= 1024; ++unit) size /= 1024;
  return fmt::format("{:.1f} {}", size, units.at(unit));
}

std::string lower_case(std::string_view text) {
  std::string result(text);
  for (char& letter : result) {
    if (letter >= 'A' && letter <= 'Z') letter += 'a' - 'A';
  }
  return result;
}

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view blanks(" \t\r\n\0", 5);
  const auto first = text.find_first_not_of(blanks);
  return first == text.npos ? std::string_view{} : text.substr(first, text.find_last_not_of(blanks) - first + 1);
}

std::vector<std::string_view> split(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> pieces;
  for (;;) {
    const auto end = text.find_first_of(separators);
    pieces.push_back(trimmed(text.substr(0, end)));
    if (end == text.npos) return pieces;
    text.remove_prefix(end + 1);
  }
}

std::string escaped(std::string_view text) {
  constexpr std::string_view markup = "<>&\"'|*_`[]\\#!~";
  std::string result;
  for (const char letter : text)
    result += markup.find(letter) == markup.npos ? std::string(1, letter) : fmt::format("&#{};", int{letter});
  return result;
}

std::string replaced(std::string_view text, std::string_view from, std::string_view to) {
  std::string result(text);
  for (auto at = result.find(from); at != std::string::npos; at = result.find(from, at + to.size())) {
    result.replace(at, from.size(), to);
  }
  return result;
}

std::string joined(const std::vector<std::string>& pieces, std::string_view separator) {
  std::string result;
  for (std::size_t i = 0; i < pieces.size(); ++i) result.append(i ? separator : "").append(pieces[i]);
  return result;
}

}  // namespace opticl

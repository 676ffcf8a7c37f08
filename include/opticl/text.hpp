#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

/// Reading and writing values as text, the same in every locale. Bad text throws InputError.
namespace opticl {

/// `count` evenly spaced values from `first` to `last`; written A:B:N.
struct Sweep {
  double first = 0;
  double last = 0;
  int count = 1;

  std::vector<double> values() const;
};

/// Both ends included; written A:B.
struct Interval {
  double low = 0;
  double high = 0;
};

/// Written with commas between.
using Numbers = std::vector<double>;

/// Written RxC, or N for a square.
struct GridSize {
  int rows = 0;
  int columns = 0;

  bool operator==(const GridSize&) const = default;
};

void parse(std::string_view text, bool& value);
void parse(std::string_view text, int& value);
void parse(std::string_view text, double& value);
void parse(std::string_view text, Sweep& value);
void parse(std::string_view text, GridSize& value);
void parse(std::string_view text, Interval& value);
void parse(std::string_view text, Numbers& value);
inline void parse(std::string_view text, std::string& value) { value = text; }

template <class T>
T parsed(std::string_view text) {
  T value{};
  parse(text, value);
  return value;
}

/// A size such as `512M`, `2 GiB` or `1.5gb`; the multiples are powers of 1024.
std::int64_t parse_bytes(std::string_view text);

std::string to_string(double value);
std::string to_string(const Sweep& value);
std::string to_string(const GridSize& value);
std::string to_string(const Interval& value);
std::string to_string(const Numbers& value);
inline std::string to_string(const std::string& value) { return value; }
std::string format_bytes(std::int64_t bytes);

std::string lower_case(std::string_view text);
std::string_view trimmed(std::string_view text);
/// As it must stand in HTML or Markdown to be shown as it is.
std::string escaped(std::string_view text);
std::string replaced(std::string_view text, std::string_view from, std::string_view to);
/// The trimmed pieces between any of the separators.
std::vector<std::string_view> split(std::string_view text, std::string_view separators);
std::string joined(const std::vector<std::string>& pieces, std::string_view separator = ", ");

}  // namespace opticl

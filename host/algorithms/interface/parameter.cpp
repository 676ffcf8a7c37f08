#include <algorithm>
#include <cmath>
#include <opticl/fail.hpp>
#include <opticl/registry.hpp>

namespace opticl::detail {

void check_range(const Range& range, const Interval& value) { check_range(range, Numbers{value.low, value.high}); }

void check_range(const Range& range, const Numbers& values) {
  for (const double value : values) check_range(range, value);
}

void naming(const ParameterInfo& parameter, const std::function<void()>& action) {
  concerning("`" + parameter.name + "`", action);
}

std::size_t find_choice(const std::vector<std::string>& choices, std::string_view text) {
  std::string word = lower_case(trimmed(text));
  std::replace(word.begin(), word.end(), '_', '-');
  const auto found = std::ranges::find(choices, word);
  if (found == choices.end()) refuse("there is no choice '{}'.{}", word, suggestion(word, choices));
  return found - choices.begin();
}

const std::string& text_of(const Setting& setting) {
  if (const auto* text = std::get_if<std::string>(&setting)) return *text;
  refuse("it takes a value, not an array");
}

const HostArray& array_of(const Setting& setting) {
  if (const auto* array = std::get_if<HostArray>(&setting)) return *array;
  refuse("it takes an array, not text");
}

void check_range(const Range& range, double value) {
  if (value >= range.min && value <= range.max) return;
  if (std::isinf(range.max)) refuse("{} is out of range; the least is {}", value, range.min);
  refuse("{} is out of range; it goes from {} to {}", value, range.min, range.max);
}

void check_range(const Range& range, const Sweep& value) {
  concerning("the count", [&] { check_range(range, value.count); });
  if (!std::isfinite(value.first) || !std::isfinite(value.last)) refuse("the ends must be numbers");
}

void check_range(const Range& range, const GridSize& value) {
  check_range(range, value.rows);
  check_range(range, value.columns);
}

}  // namespace opticl::detail

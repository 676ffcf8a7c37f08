#include <algorithm>
#include <cmath>
#include <opticl/fail.hpp>
#include <opticl/registry.hpp>

namespace opticl::detail {

const Attachment& attachment_of(const Setting& setting) {
  if (const auto* held = std::get_if<Attachment>(&setting)) return *held;
  refuse("it needs the contents of a file");
}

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

namespace opticl {

std::optional<LastAxis> last_axis_of(const Header& header) {
  const std::string word = header_text(header, "LASTAXIS");
  if (word != "channels" && word != "columns") return {};
  return word == "channels" ? LastAxis::channels : LastAxis::columns;
}

bool ends_in_channels(const ArraySpec& spec, std::optional<LastAxis> stated) {
  return spec.rank() > 2 && (stated ? stated == LastAxis::channels : spec.shape.back() <= 4);
}

Card last_axis_card(LastAxis axis) {
  return {"LASTAXIS", std::string(axis == LastAxis::channels ? "channels" : "columns"), "what the fastest axis is"};
}

}  // namespace opticl

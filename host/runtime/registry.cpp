#include <algorithm>
#include <cmath>
#include <numeric>
#include <opticl/registry.hpp>
#include <utility>

#include "runtime/fail.hpp"

namespace opticl {
namespace {

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 0; j < b.size(); ++j) {
      const std::size_t best = std::min({diagonal + (letter != b[j]), row[j] + 1, row[j + 1] + 1});
      diagonal = std::exchange(row[j + 1], best);
    }
  }
  return row.back();
}

template <class Items, class NameOf>
std::size_t index_of(const Items& items, NameOf name_of_item, const std::string& name, const std::string& complaint) {
  std::vector<std::string> names;
  for (const auto& item : items) names.push_back(name_of_item(item));
  const auto found = std::find(names.begin(), names.end(), name);
  if (found == names.end()) refuse("{} '{}'.{}", complaint, name, suggestion(name, names));
  return found - names.begin();
}

const auto own_name = [](const auto& item) { return item.name; };

}  // namespace

std::string suggestion(std::string_view unknown, const std::vector<std::string>& names) {
  if (names.empty()) return "";
  const std::string word = lower_case(unknown);
  const auto nearest = std::min_element(names.begin(), names.end(), [&](const auto& a, const auto& b) {
    return edit_distance(word, a) < edit_distance(word, b);
  });
  if (edit_distance(word, *nearest) <= 1 + nearest->size() / 4) return fmt::format(" Did you mean '{}'?", *nearest);
  return fmt::format(" Choose from: {}.", joined(names));
}

const Registry::Entry& Registry::find(const std::string& name) const {
  return entries_[index_of(
      entries_, [](const Entry& entry) { return entry.info.name; }, name, "there is no")];
}

void Registry::insert(Entry entry) {
  for (const Entry& other : entries_) {
    if (other.info.name == entry.info.name) refuse("two algorithms are named {}", entry.info.name);
  }
  entries_.push_back(std::move(entry));
}

void Registry::check_input_count(const AlgorithmInfo& info, std::size_t count) {
  if (count != info.inputs.size()) refuse("{} takes {} input(s), not {}", info.name, info.inputs.size(), count);
}

int AlgorithmInfo::output_index(const std::string& output) const {
  return static_cast<int>(index_of(outputs, own_name, output, name + " has no output"));
}

int AlgorithmInfo::parameter_index(const std::string& parameter) const {
  return static_cast<int>(index_of(parameters, own_name, parameter, name + " has no parameter"));
}

namespace detail {

const Attachment& attachment_of(const Setting& setting) {
  if (const auto* held = std::get_if<Attachment>(&setting)) return *held;
  refuse("it needs the contents of a file");
}

void check_range(const Range& range, const Interval& value) { check_range(range, Numbers{value.low, value.high}); }

void check_range(const Range& range, const Numbers& values) {
  for (const double value : values) check_range(range, value);
}

void naming(const ParameterInfo& parameter, const std::function<void()>& action) {
  concerning("--" + parameter.name, action);
}

std::size_t find_choice(const std::vector<std::string>& choices, std::string_view text) {
  std::string word = lower_case(trimmed(text));
  std::replace(word.begin(), word.end(), '_', '-');
  return index_of(choices, std::identity(), word, "there is no choice");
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

}  // namespace detail
}  // namespace opticl

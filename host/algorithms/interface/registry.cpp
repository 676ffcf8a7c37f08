#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <opticl/fail.hpp>
#include <opticl/registry.hpp>
#include <utility>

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

}  // namespace opticl

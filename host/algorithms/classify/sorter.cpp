#include "algorithms/classify/sorter.hpp"

#include <bit>

#include "algorithms/common/records.hpp"

namespace opticl::classify {
namespace {

/// With more, a box is cut at once in nearly every tree.
constexpr int most_sorted_features = 32;
/// These fit in local memory.
constexpr int most_sorted_trees = 2048;
constexpr int most_sorted_classes = 256;
constexpr int deepest_cell = 15;
constexpr int spare_cells = 256;
constexpr int samples_per_node = 64;
constexpr int most_samples = 1 << 17;

/// The offset and factor that take the range of most of the forest's thresholds to a byte.
std::vector<std::array<float, 2>> scales_of(const std::vector<int>& words, int features) {
  constexpr int lowest_ten_bits = 1023;
  constexpr std::size_t words_looked_at = 1 << 17;
  std::vector<std::vector<float>> thresholds(features);
  for (auto i = 2 * static_cast<std::size_t>(words[0] + 1); i < std::min(words.size(), words_looked_at); i += 2) {
    if (words[i + 1] != 0) thresholds[words[i + 1] & lowest_ten_bits].push_back(std::bit_cast<float>(words[i]));
  }
  std::vector<std::array<float, 2>> scales;
  for (std::vector<float>& own : thresholds) {
    std::erase_if(own, [](float value) { return !(std::abs(value) < std::numeric_limits<float>::max()); });
    std::ranges::sort(own);
    const auto tail = std::ssize(own) / 100;
    const float low = own.empty() ? 0 : own[tail];
    const float span = own.empty() ? 0 : own.end()[-1 - tail] - low;
    scales.push_back({low - span / 4, span > 0 ? 170 / span : 1});
  }
  return scales;
}

}  // namespace

bool Sorter::suits(const Device& device, const Model& model, const Tables& forest, const Features& features) {
  const bool fits = model.method == ClassMethod::forest && features.count() <= most_sorted_features &&
                    forest.indices[0] <= most_sorted_trees && std::ssize(model.labels) <= most_sorted_classes;
  return fits && device.tuned("classify.sorted", 2) == 2;
}

Sorter::Sorter(const Device& device, const Tables& forest, const Features& features)
    : device_(device),
      feature_cost_(60.0 * features.count()),
      scales_(put_records(device, scales_of(forest.indices, features.count()))) {
  Macros macros = features.macros();
  macros.insert({{"GROUP", device.group_size("classify.sort_group")}, {"SPARE_CELLS", spare_cells}});
  const Program program = device.program("classify/sort.cl", macros);
  measure_ = program.kernel("measure_nodes", {128});
  split_ = program.kernel("split_nodes");
  find_ = program.kernel("find_cells", {256});
  start_ = program.kernel("start_cells");
  list_ = program.kernel("list_pixels", {256});
}

void Sorter::grow_tree(Queue& queue, const DeviceArray& strip, int pixels, int depth) const {
  queue.fill(sums_);
  for (int level = 0; level < depth; ++level) {
    const int samples = std::min({std::max(samples_per_node << level, 2048), most_samples, pixels});
    queue.launch(measure_, costing(2 * feature_cost_, {samples}), strip, pixels, samples, level, scales_, splits_,
                 sums_);
    queue.launch(split_, costing(feature_cost_, {1 << level}), level, scales_, sums_, splits_);
  }
}

const DeviceArray& Sorter::enqueue(Queue& queue, const DeviceArray& strip, int pixels) {
  const unsigned wanted_cells = pixels / device_.tuned("classify.cell_pixels", 1024);
  const int depth = std::clamp<int>(std::bit_width(wanted_cells), 1, deepest_cell);
  if (order_.empty() || order_.shape()[0] < pixels) {
    splits_ = device_.allocate(DType::int32, {1 << depth, 2});
    sums_ = device_.allocate(DType::uint32, {1 << depth, 2 * scales_.shape()[0] + 1});
    counts_ = device_.allocate(DType::int32, {(1 << depth) + spare_cells});
    cells_ = device_.allocate(DType::uint16, {pixels});
    ranks_ = device_.allocate(DType::int32, {pixels});
    order_ = device_.allocate(DType::int32, {pixels});
  }
  grow_tree(queue, strip, pixels, depth);
  queue.fill(counts_);
  queue.launch(find_, costing(feature_cost_, {pixels}), strip, pixels, depth, splits_, counts_, cells_, ranks_);
  queue.launch(start_, start_.groups({1}, 1e6), counts_.shape()[0], counts_);
  queue.launch(list_, {pixels}, cells_, ranks_, pixels, counts_, order_);
  return order_;
}

}  // namespace opticl::classify

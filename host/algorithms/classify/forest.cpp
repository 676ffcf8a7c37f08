#include <fmt/format.h>

#include <bit>
#include <cmath>
#include <numeric>
#include <opticl/fail.hpp>
#include <random>

#include "algorithms/classify/methods.hpp"
#include "platform/parallel.hpp"

namespace opticl::classify {
namespace {

constexpr int most_depth = 48, feature_bits = 10, most_tree_nodes = 1 << 21;

/// A sample by features, with each value replaced by its rank among that feature's distinct ones. A missing one ranks
/// last.
struct Ranked {
  explicit Ranked(const Sample& sample)
      : class_count(static_cast<int>(sample.classes.size())), values(sample.features), ranks(sample.features) {
    std::size_t largest = 0;
    for (const std::vector<float>& pixels : sample.classes)
      largest = std::max(largest, pixels.size() / sample.features);
    // Classes keep their true proportions, or else the wrong labels of a large one would swamp a small one. A rare
    // class gets more than its share.
    for (int i = 0; i < class_count; ++i) {
      const std::size_t size = sample.classes[i].size() / sample.features;
      const double fair = static_cast<double>(size) * std::ranges::min(sample.shares) / sample.shares[i];
      strata.push_back({classes.size(), size, std::max(static_cast<std::size_t>(fair), std::min(size, largest / 10))});
      classes.insert(classes.end(), size, i);
    }
    parallel_for(sample.features, [&](std::size_t feature) {
      std::vector<float> column;
      for (const std::vector<float>& pixels : sample.classes) {
        for (std::size_t i = feature; i < pixels.size(); i += sample.features) column.push_back(pixels[i]);
      }
      std::vector<float>& distinct = values[feature] = column;
      std::erase_if(distinct, [](float value) { return std::isnan(value); });
      std::ranges::sort(distinct);
      distinct.erase(std::unique(distinct.begin(), distinct.end()), distinct.end());
      for (const float value : column)
        ranks[feature].push_back(static_cast<int>(
            (std::isnan(value) ? distinct.end() : std::ranges::lower_bound(distinct, value)) - distinct.begin()));
    });
  }

  /// A class's pixels, and how many of them a tree draws.
  struct Stratum {
    std::size_t first, size, draws;
  };

  int class_count;
  std::vector<Stratum> strata;
  std::vector<int> classes;
  std::vector<std::vector<float>> values;
  std::vector<std::vector<int>> ranks;
};

/// Breiman's tree: on a bootstrap sample, the best split by Gini's index among the root of the features' number.
class Tree {
 public:
  Tree(const Ranked& data, std::seed_seq& seeds) : data_(data), random_(seeds), order_(data.values.size()) {
    std::iota(order_.begin(), order_.end(), 0);
    std::vector<int> weights(data.classes.size());
    for (const auto& [first, size, draws] : data.strata) {
      for (std::size_t i = 0; i < draws; ++i) ++weights[first + random_() % size];
    }
    for (int i = 0; i < std::ssize(weights); ++i) {
      if (weights[i] > 0) drawn_.push_back({i, weights[i], data.classes[i]});
    }
    spare_.resize(drawn_.size());
    std::vector<Node> waiting{{drawn_, 0}};
    for (std::size_t next = 0; next < waiting.size(); ++next) grow(waiting[next], waiting);
  }

  /// A node sends a pixel to `next`, or to the node after that if its feature is above the threshold. A leaf has the
  /// feature -1, and its class in `next`. `missing` is 1 where a missing value goes to the second.
  Json stored() const {
    return {{"feature", features_}, {"threshold", thresholds_}, {"next", next_}, {"missing", missing_}};
  }

 private:
  struct Drawn {
    int pixel, weight, index, rank = 0;
  };
  struct Node {
    std::span<Drawn> pixels;
    int depth;
  };
  struct Split {
    double purity = 0;
    int feature = -1, below = 0, above = 0;
    bool missing_is_below = false;
  };

  /// False if all are equal.
  bool sort_by(std::span<Drawn> pixels, int feature) {
    int lowest = INT_MAX, highest = 0;
    for (Drawn& each : pixels)
      each.rank = data_.ranks[feature][each.pixel], lowest = std::min(lowest, each.rank),
      highest = std::max(highest, each.rank);
    if (pixels.size() < 64) std::ranges::sort(pixels, {}, &Drawn::rank);
    for (int shift = 0; pixels.size() >= 64 && (highest - lowest) >> shift > 0; shift += 8) {
      const auto digit = [&](const Drawn& each) { return (each.rank - lowest) >> shift & 255; };
      std::array<int, 257> starts{};
      for (const Drawn& each : pixels) ++starts[digit(each) + 1];
      std::partial_sum(starts.begin(), starts.end(), starts.begin());
      for (const Drawn& each : pixels) spare_[starts[digit(each)]++] = each;
      std::copy_n(spare_.begin(), pixels.size(), pixels.begin());
    }
    return lowest < highest;
  }

  /// The purity of a side is the sum of its classes' squared sizes over its size. The first `missing` stay on the left.
  static void try_splits(std::span<const Drawn> sorted, std::vector<std::int64_t> right, int feature,
                         std::size_t missing, Split& best) {
    std::vector<std::int64_t> left(right.size());
    std::int64_t left_size = 0, left_squares = 0, right_size = 0, right_squares = 0;
    for (const std::int64_t size : right) right_size += size, right_squares += size * size;
    for (std::size_t i = 0; i + 1 < sorted.size(); ++i) {
      const std::int64_t weight = sorted[i].weight;
      std::int64_t &here = left[sorted[i].index], &there = right[sorted[i].index];
      left_squares += weight * (2 * here + weight), right_squares -= weight * (2 * there - weight);
      here += weight, there -= weight, left_size += weight, right_size -= weight;
      if (sorted[i].rank == sorted[i + 1].rank) continue;
      const double purity = static_cast<double>(left_squares) / static_cast<double>(left_size) +
                            static_cast<double>(right_squares) / static_cast<double>(right_size);
      if (purity > best.purity && i >= missing)
        best = {purity, feature, sorted[i].rank, sorted[i + 1].rank, missing > 0};
    }
  }

  /// With the missing values above all others, and then below them.
  void try_both_ways(std::span<Drawn> sorted, const std::vector<std::int64_t>& sizes, int feature, Split& best) const {
    try_splits(sorted, sizes, feature, 0, best);
    const auto missing = std::ranges::lower_bound(sorted, std::ssize(data_.values[feature]), {}, &Drawn::rank);
    if (missing == sorted.end()) return;
    std::rotate(sorted.begin(), missing, sorted.end());
    try_splits(sorted, sizes, feature, sorted.end() - missing, best);
  }

  void grow(Node node, std::vector<Node>& waiting) {
    std::vector<std::int64_t> sizes(data_.class_count);
    for (const Drawn& each : node.pixels) sizes[each.index] += each.weight;
    const bool is_last = std::ranges::count(sizes, 0) == data_.class_count - 1 || node.depth == most_depth ||
                         waiting.size() + 2 > most_tree_nodes;
    Split best;
    int wanted = is_last ? 0 : static_cast<int>(std::sqrt(order_.size()));
    for (std::size_t i = 0; i < order_.size() && wanted > 0; ++i) {
      std::swap(order_[i], order_[i + random_() % (order_.size() - i)]);
      if (sort_by(node.pixels, order_[i])) {
        try_both_ways(node.pixels, sizes, order_[i], best);
        --wanted;
      }
    }
    features_.push_back(best.feature);
    if (best.feature < 0) {
      missing_.push_back(0);
      thresholds_.push_back(0);
      next_.push_back(static_cast<int>(std::ranges::max_element(sizes) - sizes.begin()));
      return;
    }
    const std::vector<float>& values = data_.values[best.feature];
    const std::vector<int>& ranks = data_.ranks[best.feature];
    const auto is_missing = [&](const Drawn& each) { return ranks[each.pixel] == std::ssize(values); };
    const float below = values[best.below];
    const float middle =
        best.above < std::ssize(values) ? std::midpoint(below, values[best.above]) : std::numeric_limits<float>::max();
    thresholds_.push_back(best.above == std::ssize(values) || middle < values[best.above] ? middle : below);
    next_.push_back(static_cast<int>(waiting.size()));
    const auto upper = std::partition(node.pixels.begin(), node.pixels.end(), [&](const Drawn& each) {
      return is_missing(each) ? best.missing_is_below : ranks[each.pixel] <= best.below;
    });
    // Where training had none, a missing value goes with most pixels.
    missing_.push_back(std::ranges::any_of(node.pixels, is_missing)
                           ? !best.missing_is_below
                           : node.pixels.end() - upper > upper - node.pixels.begin());
    waiting.push_back({{node.pixels.begin(), upper}, node.depth + 1});
    waiting.push_back({{upper, node.pixels.end()}, node.depth + 1});
  }

  const Ranked& data_;
  std::mt19937 random_;
  std::vector<int> order_, features_, next_, missing_;
  std::vector<float> thresholds_;
  std::vector<Drawn> drawn_, spare_;
};

/// Gives the tree's depth.
int append_nodes(const Json& tree, int leaves, int features, std::vector<int>& words) {
  const auto feature = tree.at("feature").get<std::vector<int>>(), next = tree.at("next").get<std::vector<int>>();
  const auto missing = tree.value("missing", std::vector<int>(feature.size()));
  std::vector<float> thresholds;
  append_numbers(thresholds, tree.at("threshold"), feature.size());
  const int count = static_cast<int>(feature.size());
  if (count == 0 || count > most_tree_nodes || next.size() != feature.size() || missing.size() != feature.size())
    refuse("it lacks nodes, or has over {}", most_tree_nodes);
  std::vector<int> depths(count);
  for (int i = 0; i < count; ++i) {
    const bool leaf = feature[i] < 0;
    if (leaf ? next[i] < 0 || next[i] >= leaves : feature[i] >= features || next[i] <= i || next[i] >= count - 1)
      refuse("it has a node out of range");
    if (leaf) {
      words.insert(words.end(), {next[i], 0});
      continue;
    }
    depths[next[i]] = depths[next[i] + 1] = depths[i] + 1;
    words.insert(words.end(), {std::bit_cast<int>(thresholds[i]),
                               (missing[i] ? INT_MIN : 0) | (next[i] - i) << feature_bits | feature[i]});
  }
  return std::ranges::max(depths);
}

}  // namespace

Json train_forest(const Sample& sample, int trees, int seed) {
  const Ranked data(sample);
  std::vector<Json> stored(trees);
  parallel_for(trees, [&](std::size_t i) {
    std::seed_seq seeds{seed, static_cast<int>(i)};
    stored[i] = Tree(data, seeds).stored();
  });
  return {{"trees", std::move(stored)}};
}

Tables forest_tables(const Json& parameters, int classes, int features) {
  const Json& trees = parameters.at("trees");
  if (!trees.is_array() || trees.empty() || trees.size() > 65535)
    refuse("it is damaged: a forest has 1 to 65535 trees");
  Tables tables{.file = "classify/forest.cl", .cost = 20.0 * classes};
  const auto mixed_leaves = static_cast<int>(parameters.contains("leaves") ? parameters["leaves"].size() / classes : 0);
  if (mixed_leaves > 0)
    append_numbers(tables.numbers, parameters["leaves"], static_cast<std::size_t>(mixed_leaves) * classes);
  // Pairs of words: the number of trees, each tree's root, and the nodes.
  std::vector<int>& words = tables.indices;
  words.resize(2 * (trees.size() + 1));
  words[0] = static_cast<int>(trees.size());
  for (std::size_t tree = 0; tree < trees.size(); ++tree) {
    words[2 * (tree + 1)] = static_cast<int>(words.size() / 2);
    const int depth = concerning(fmt::format("it is damaged: tree {}", tree + 1), [&] {
      return append_nodes(trees[tree], mixed_leaves > 0 ? mixed_leaves : classes, features, words);
    });
    tables.cost += 40 + 35.0 * depth + (mixed_leaves > 0 ? 10.0 * classes : 0);
  }
  return tables;
}

}  // namespace opticl::classify

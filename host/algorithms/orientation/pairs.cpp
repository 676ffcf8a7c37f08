#include "algorithms/orientation/pairs.hpp"

#include <numeric>
#include <opticl/features.hpp>
#include <random>

#include "data/median.hpp"
#include "platform/parallel.hpp"

namespace opticl::sfm {
namespace {

using Pairs = std::set<std::pair<int, int>>;

constexpr int most_matched_all_ways = 12;
constexpr std::size_t nearest_partners = 9;
constexpr std::size_t like_partners = 9;
/// Where positions are known, likeness only adds what they miss, such as oblique views from afar.
constexpr std::size_t further_like_partners = 3;

struct Word {
  int photograph = 0;
  const std::uint8_t* descriptor = nullptr;
};

/// Those of the greatest scale, which most often survive a change of view.
std::vector<Word> coarse_words(const std::vector<PhotographFeatures>& found) {
  constexpr std::size_t most_words = 1000;
  std::vector<Word> words;
  for (int photograph = 0; photograph < std::ssize(found); ++photograph) {
    const auto features = found[photograph].features.values<float>();
    std::vector<std::pair<float, std::size_t>> scales;
    for (std::size_t i = 0; 4 * i < features.size() && !std::isnan(features[4 * i]); ++i)
      scales.emplace_back(-features[4 * i + 2], i);
    std::ranges::sort(scales);
    scales.resize(std::min(scales.size(), most_words));
    for (const auto& [scale, i] : scales)
      words.push_back({photograph, &found[photograph].descriptors.values<std::uint8_t>()[i * descriptor_length]});
  }
  return words;
}

/// Sorted by the signs of random differences of their entries, like descriptors tend to lie side by side.
std::vector<int> hashed_order(const std::vector<Word>& words, unsigned seed) {
  constexpr int bits = 28;
  constexpr int differences_per_bit = 8;
  std::mt19937 random(seed);
  std::vector<std::pair<std::uint32_t, int>> codes(words.size());
  Numbers sums(words.size());
  for (int bit = 0; bit < bits; ++bit) {
    std::array<std::array<unsigned, 2>, differences_per_bit> entries{};
    for (auto& entry : entries)
      entry = {static_cast<unsigned>(random() % descriptor_length),
               static_cast<unsigned>(random() % descriptor_length)};
    std::ranges::transform(words, sums.begin(), [&](const Word& word) {
      int sum = 0;
      for (const auto& [plus, minus] : entries) sum += word.descriptor[plus] - word.descriptor[minus];
      return sum;
    });
    const double middle = median_of(sums);
    for (int i = 0; i < std::ssize(words); ++i) codes[i] = {2 * codes[i].first + (sums[i] > middle), i};
  }
  std::ranges::sort(codes);
  std::vector<int> order(words.size());
  std::ranges::transform(codes, order.begin(), [](const auto& code) { return code.second; });
  return order;
}

/// For each photograph, how many of its descriptors are nearly the same as one of each other photograph's.
std::vector<std::map<int, int>> likeness(const std::vector<PhotographFeatures>& found) {
  constexpr int tables = 4;
  constexpr std::size_t window = 12;
  constexpr int greatest_distance = 130;
  const std::vector<Word> words = coarse_words(found);
  std::vector<Pairs> alike(tables);
  parallel_for(tables, [&](std::size_t table) {
    const std::vector<int> order = hashed_order(words, table);
    for (std::size_t i = 0; i < order.size(); ++i) {
      const Word& word = words[order[i]];
      std::pair<int, int> nearest{greatest_distance * greatest_distance, -1};
      for (std::size_t j = i + 1; j < std::min(i + window, order.size()); ++j) {
        const Word& other = words[order[j]];
        const int squared =
            std::transform_reduce(word.descriptor, word.descriptor + descriptor_length, other.descriptor, 0,
                                  std::plus(), [](int a, int b) { return (a - b) * (a - b); });
        if (other.photograph != word.photograph) nearest = std::min(nearest, {squared, order[j]});
      }
      if (nearest.second >= 0) alike[table].insert(std::minmax(order[i], nearest.second));
    }
  });
  for (int table = 1; table < tables; ++table) alike[0].merge(alike[table]);
  std::vector<std::map<int, int>> votes(found.size());
  for (const auto& [first, second] : alike[0]) {
    ++votes[words[first].photograph][words[second].photograph];
    ++votes[words[second].photograph][words[first].photograph];
  }
  return votes;
}

/// Those of the lowest cost.
void add_partners(int photograph, std::vector<std::pair<double, int>> costs, std::size_t count, Pairs& pairs) {
  const auto end = costs.begin() + static_cast<std::ptrdiff_t>(std::min(count, costs.size()));
  std::ranges::partial_sort(costs, end);
  for (auto cost = costs.begin(); cost != end; ++cost) pairs.insert(std::minmax(photograph, cost->second));
}

}  // namespace

Pairs candidate_pairs(const Bundle& bundle, const std::vector<PhotographFeatures>& found) {
  const auto count = static_cast<int>(found.size());
  Pairs pairs;
  for (int first = 0; first < count; ++first) {
    for (int second = first + 1; second < (count <= most_matched_all_ways ? count : std::min(count, first + 2));
         ++second)
      pairs.emplace(first, second);
  }
  if (count <= most_matched_all_ways) return pairs;
  const std::vector<std::map<int, int>> votes = likeness(found);
  for (int photograph = 0; photograph < count; ++photograph) {
    const auto& own = bundle.stations[photograph].gps;
    std::vector<std::pair<double, int>> distances;
    for (int other = 0; own && other < count; ++other) {
      if (const auto& theirs = bundle.stations[other].gps; theirs && other != photograph)
        distances.emplace_back((theirs->position - own->position).head<2>().squaredNorm(), other);
    }
    add_partners(photograph, distances, nearest_partners, pairs);
    std::vector<std::pair<double, int>> unlikeness;
    for (const auto& [other, shared] : votes[photograph]) unlikeness.emplace_back(-shared, other);
    add_partners(photograph, unlikeness, own ? further_like_partners : like_partners, pairs);
  }
  return pairs;
}

}  // namespace opticl::sfm

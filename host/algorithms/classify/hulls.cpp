#include <bit>
#include <opticl/fail.hpp>

#include "algorithms/classify/facets.hpp"
#include "algorithms/classify/methods.hpp"
#include "platform/parallel.hpp"

namespace opticl::classify {
namespace {

constexpr std::int64_t most_hull_pixels = 1 << 25;

/// Of spectra that differ only in their first band, only the two at the ends can be corners of a hull.
class Ends {
 public:
  void add(const Spectrum& spectrum) {
    if (ends_.size() >= places_.size()) {
      places_.assign(std::max<std::size_t>(4 * places_.size(), 64), -1);
      for (int i = 0; i < std::ssize(ends_); i += 2) place_of(ends_[i]) = i;
    }
    int& place = place_of(spectrum);
    if (place < 0) place = static_cast<int>(ends_.size()), ends_.insert(ends_.end(), 2, spectrum);
    ends_[place][0] = std::min(ends_[place][0], spectrum[0]);
    ends_[place + 1][0] = std::max(ends_[place + 1][0], spectrum[0]);
  }

  std::vector<Spectrum> taken() { return std::move(ends_); }

 private:
  int& place_of(const Spectrum& spectrum) {
    const auto others = std::span(spectrum).subspan<1>();
    std::uint64_t hash = 0;
    for (const float value : others)
      hash = (hash ^ hash >> 32 ^ std::bit_cast<std::uint32_t>(value)) * 0x9e3779b97f4a7c15;
    for (std::size_t slot = hash >> 32;; ++slot) {
      int& place = places_[slot & (places_.size() - 1)];
      if (place < 0 || std::equal(others.begin(), others.end(), ends_[place].begin() + 1)) return place;
    }
  }

  std::vector<Spectrum> ends_;
  /// An open hash table of indices into those.
  std::vector<int> places_;
};

/// Each has a cache line of its own, since threads fill them side by side.
struct alignas(64) Gatherer {
  std::int64_t pixels = 0;
  std::vector<Spectrum> all;
  Ends ends;
};

}  // namespace

Json train_hulls(const Raster& raster, const Features& features, const Labelled& training,
                 const ClassifyOptions& options, std::vector<std::int64_t>& pixels) {
  std::int64_t total = 0;
  for (const std::int64_t size : training.sizes()) total += size;
  if (total > most_hull_pixels)
    refuse("hulls take up to 2^25 training pixels; `method` forest and likelihood take any number");
  std::vector<Gatherer> gathered(training.labels().size());
  training.visit(raster, features, [&](const Labelled::Pixel& pixel) {
    Spectrum spectrum{};
    std::ranges::copy(pixel.features, spectrum.begin());
    Gatherer& own = gathered[pixel.index];
    // Trimming weighs each pixel, and a hull needs only the outer ones.
    options.trim > 0 ? own.all.push_back(spectrum) : own.ends.add(spectrum);
    ++own.pixels;
  });
  for (const Gatherer& own : gathered) pixels.push_back(own.pixels);
  std::erase_if(gathered, [](const Gatherer& own) { return own.pixels == 0; });
  std::vector<Json> hulls(gathered.size());
  parallel_for(gathered.size(), [&](std::size_t i) {
    const Polytope hull = enclose(options.trim > 0 ? std::move(gathered[i].all) : gathered[i].ends.taken(),
                                  features.count(), options.trim);
    std::vector<float> facets;
    for (const Facet& facet : hull.facets) {
      facets.insert(facets.end(), facet.normal.begin(), facet.normal.begin() + features.count());
      facets.push_back(facet.offset);
    }
    hulls[i] = {{"centre", std::vector(hull.centre.begin(), hull.centre.begin() + features.count())},
                {"facets", facets}};
  });
  return {{"margin", options.margin}, {"hulls", std::move(hulls)}};
}

Tables hull_tables(const Json& parameters, int classes, int features) {
  constexpr std::size_t row = 8;
  if (features > most_bands) refuse("hulls span up to {} bands", most_bands);
  Tables tables{"classify/hulls.cl", {parameters.at("margin").get<float>()}};
  std::vector<float>& rows = tables.numbers;
  const auto add_row = [&](auto first, float last) {
    rows.insert(rows.end(), first, first + features);
    rows.resize(rows.size() + row - features);
    rows[rows.size() - 2] = last;
  };
  rows.resize(row);
  for (int i = 0; i < classes; ++i) {
    const Json& hull = parameters.at("hulls").at(i);
    const std::size_t count = std::max<std::size_t>(hull.at("facets").size() / (features + 1), 1);
    std::vector<float> centre, facets;
    append_numbers(centre, hull.at("centre"), features),
        append_numbers(facets, hull.at("facets"), count * (features + 1));
    float central_depth = INFINITY;
    for (std::size_t at = features; at < facets.size(); at += features + 1)
      central_depth = std::min(central_depth, facets[at]);
    tables.indices.push_back(static_cast<int>(rows.size() / row));
    add_row(centre.begin(), central_depth);
    for (auto facet = facets.begin(); facet != facets.end(); facet += features + 1) add_row(facet, facet[features]);
  }
  tables.indices.push_back(static_cast<int>(rows.size() / row));
  tables.cost = (12.0 * features + 20) * (tables.indices.back() + 8 * classes);
  return tables;
}

}  // namespace opticl::classify

#include <fmt/format.h>

#include <bitset>
#include <numeric>
#include <opticl/hull.hpp>
#include <random>

#include "bench/bench.hpp"

namespace opticl::bench {
namespace {

constexpr int crop_bands = 12;
constexpr int crop_classes = 10;

struct Crops {
  HostArray raster, truth;
  /// The share that Bayes' rule gets wrong, knowing the classes' means.
  double least_wrong = 0;
};

/// Fields whose spectra differ along a few shared directions, as soil, leaves and moisture make them, with noise.
Crops crops_of(int side) {
  constexpr int field_side = 8;
  constexpr int directions = 4;
  constexpr double within_class = 0.3;
  std::mt19937 random(1);
  // Distributions differ between standard libraries, and this does not.
  const auto bell = [&] {
    return std::bitset<32>(random()).count() / std::sqrt(8.0) - std::sqrt(32.0) + random() / 0x1p32 / 3;
  };
  std::array<std::array<double, directions>, crop_bands> loadings{};
  std::array<std::array<double, directions>, crop_classes> means{};
  for (auto& band : loadings) std::ranges::generate(band, [&] { return 250 * bell(); });
  for (auto& mean : means) std::ranges::generate(mean, bell);
  Crops crops{HostArray(DType::uint16, {side, side, crop_bands}), HostArray(DType::uint8, {side, side})};
  auto value = crops.raster.values<std::uint16_t>().begin();
  for (int i = 0; std::uint8_t & label : crops.truth.values<std::uint8_t>()) {
    const auto [y, x] = std::div(i++, side);
    label = (x / field_side * 3 + y / field_side * 7) % crop_classes + 1;
    std::array<double, directions> own = means[label - 1];
    for (double& amount : own) amount += within_class * bell();
    const auto distance = [&](const std::array<double, directions>& mean) {
      return std::inner_product(mean.begin(), mean.end(), own.begin(), 0.0, std::plus(),
                                [](double a, double b) { return (a - b) * (a - b); });
    };
    crops.least_wrong +=
        (std::ranges::min_element(means, {}, distance) - means.begin() + 1 != label) / (1.0 * side * side);
    for (const auto& band : loadings)
      *value++ =
          static_cast<std::uint16_t>(std::inner_product(band.begin(), band.end(), own.begin(), 8000 + 30 * bell()));
  }
  return crops;
}

}  // namespace

Workload wide_forest(const Device& device, Size size) {
  const int side = side_for(size, 48, 300, 3000);
  const int trees = size == Size::tiny ? 9 : 100;
  const Crops crops = crops_of(side);
  const Training training = [&](const auto&...) { return Labels{Raster::of(crops.truth)}; };
  Classify trained(device, crops.raster.spec(), {.training = training, .trees = trees, .samples = 2000});
  trained.run({crops.raster});
  return {fmt::format("{0} x {0} x {1} bands of 16 bits, {2} classes that overlap, {3} trees", side, crop_bands,
                      crop_classes, trees),
          plan_of<Classify>(crops.raster.spec(), {.model = trained.model()}),
          {crops.raster},
          [crops](const HostArrays& outputs) {
            return std::max(share_wrong(crops.truth, outputs[0], 0) - crops.least_wrong, 0.0);
          },
          0.03};
}

Workload forest(const Device& device, Size size) {
  const int side = side_for(size, 32, 500, 6000), trees = size == Size::tiny ? 9 : 100;
  const HostArrays scene = LandScene(device, {{side, side}, 4}).run({});
  // One label in twenty is wrong, as in the field. That grows trees as deep as real ones.
  const HostArray labels = scene[size == Size::tiny ? 1 : 2].converted(DType::int32);
  for (std::size_t i = 0; i < labels.values<int>().size(); i += 20) {
    if (int& label = labels.values<int>()[i]; label > 0) label = label % 4 + 1;
  }
  const Training training = [&](const auto&...) { return Labels{Raster::of(labels)}; };
  Classify trained(device, scene[0].spec(),
                   {.training = training, .method = ClassMethod::forest, .trees = trees, .samples = 5000});
  trained.run({scene[0]});
  return {fmt::format("{0} x {0} x 4 bytes, {1} trees", side, trees),
          plan_of<Classify>(scene[0].spec(), {.model = trained.model()}),
          {scene[0]},
          [truth = scene[1]](const HostArrays& outputs) { return share_wrong(truth, outputs[0], 0); },
          size == Size::tiny ? 0.06 : 0.02};
}

}  // namespace opticl::bench

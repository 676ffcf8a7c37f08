#include <fmt/format.h>

#include <cmath>
#include <opticl/features.hpp>
#include <random>

#include "bench/bench.hpp"

namespace opticl::bench {
namespace {

/// Each cell of a picture has one spot at a known place, with a shadow that gives it a direction and a look of its own.
/// The right half shows the left half's spots, each turned by a right angle.
class SpotField {
 public:
  SpotField(int width, int height, int cell) : cell_(cell), columns_(width / cell / 2 * 2), rows_(height / cell) {}

  int count() const { return columns_ * rows_; }

  double light_at(int x, int y) const {
    const int spot = spot_at(x, y);
    if (spot < 0) return background;
    const auto [middle_x, middle_y] = middle_of(spot);
    Xy offset{(x - middle_x) / sigma(), (y - middle_y) / sigma()};
    if (is_turned(spot)) offset = {offset[1], -offset[0]};
    const int kind = is_turned(spot) ? twin_of(spot) : spot;
    const auto bell = [&](double dx, double dy) {
      return std::exp(-(std::pow(offset[0] - dx, 2) + std::pow(offset[1] - dy, 2)) / 2);
    };
    const double angle = speck(kind, 2);
    return background + 170 * bell(0, 0) - 50 * bell(3.5, 0) + 30 * bell(4.2 * std::cos(angle), 4.2 * std::sin(angle));
  }

  /// Each spot's feature, or -1.
  std::vector<int> features_of(const HostArray& features) const {
    constexpr double worst_place_sigmas = 0.15;
    std::vector<int> rows(count(), -1);
    const auto values = features.values<float>();
    for (std::size_t i = 0; i < values.size() && values[i] >= 0; i += 4) {
      const int spot = spot_at(static_cast<int>(values[i]), static_cast<int>(values[i + 1]));
      if (spot < 0 || std::abs(values[i + 2] / sigma() - 0.9) > 0.2) continue;
      const auto [x, y] = middle_of(spot);
      if (std::hypot(values[i] - x, values[i + 1] - y) < worst_place_sigmas * sigma())
        rows[spot] = static_cast<int>(i / 4);
    }
    return rows;
  }

  /// The share of the spots that were not found, or not described as their twins were and unlike their neighbours.
  double share_missed(const HostArrays& outputs) const {
    constexpr double greatest_distance = 90;
    const std::vector<int> rows = features_of(outputs[0]);
    const auto distance = [&](int first, int second) -> double {
      if (rows[first] < 0 || rows[second] < 0) return NAN;
      return 512 * relative_error(outputs[1].slice(rows[first]), outputs[1].slice(rows[second]));
    };
    double missed = 0;
    double unlike = 0;
    for (int spot = 0; spot < count(); ++spot) {
      missed += !(distance(spot, twin_of(spot)) < greatest_distance);
      unlike += distance(spot, (spot + 1) % count()) > greatest_distance;
    }
    return unlike < 0.3 * count() ? 1 : missed / count();
  }

 private:
  static constexpr double background = 60;

  double sigma() const { return cell_ / 14.0; }
  bool is_turned(int spot) const { return spot % columns_ >= columns_ / 2; }
  int twin_of(int spot) const { return spot + (is_turned(spot) ? -columns_ : columns_) / 2; }
  int spot_at(int x, int y) const {
    return x / cell_ < columns_ && y / cell_ < rows_ ? y / cell_ * columns_ + x / cell_ : -1;
  }
  Xy middle_of(int spot) const {
    const auto [row, column] = std::div(spot, columns_);
    return {(column + 0.5) * cell_ - speck(spot, 0) / 255, (row + 0.5) * cell_ - speck(spot, 1) / 255};
  }

  int cell_, columns_, rows_;
};

}  // namespace

Workload features(const Device& /*device*/, Size size) {
  const int width = side_for(size, 144, 1000, 4000);
  const int height = width * 3 / 4;
  // About 2000 spots at the full size, each of which makes several features.
  const SpotField field(width, height, std::max(36, width / 52));
  const HostArray grey = array_of({height, width}, [&](int i) { return field.light_at(i % width, i / width); });
  const HostArray picture =
      array_of({height, width, 3}, [&](int i) { return grey.values<float>()[i / 3]; }).converted(DType::uint8);
  return {.description = fmt::format("the features of {} x {} RGB bytes", width, height),
          .plan = plan_of<Features>(picture.spec()),
          .inputs = {picture},
          .error = [=](const HostArrays& outputs) { return field.share_missed(outputs); },
          .tolerance = 0.1};
}

/// Of each four descriptors, two have a partner, one has none, and one has two that are as near.
Workload match_features(const Device& /*device*/, Size size) {
  const int count = side_for(size, 100, 2000, 8000);
  std::mt19937 random(1);
  const HostArray first(DType::uint8, {count, descriptor_length});
  const HostArray second(first.spec());
  const auto fill = [&](const HostArray& row, const Numbers& shares, double noise) {
    Numbers values = shares;
    double power = 0;
    for (double& value : values) {
      value += noise * static_cast<double>(random() % 256);
      power += value * value;
    }
    std::ranges::transform(values, row.values<std::uint8_t>().begin(),
                           [&](double value) { return std::lround(512 * value / std::sqrt(power)); });
  };
  std::vector<int> truth(count, -1);
  Numbers shares(descriptor_length);
  for (int i = 0; i < count; ++i) {
    std::ranges::generate(shares, [&] { return random() % 256; });
    fill(first.slice(i), shares, 0.1);
    if (i % 4 == 2) continue;
    fill(second.slice(count - 1 - i), shares, 0.1);
    if (i % 4 < 2) truth[i] = count - 1 - i;
    if (i % 4 == 3) second.slice(count - 1 - i).copy_to(second.slice(count - i));
  }
  const std::vector specs{first.spec(), second.spec()};
  return {.description = fmt::format("{0} descriptors against {0}, both ways", count),
          .plan = [=](const Device& device) { return std::make_unique<FeatureMatch>(device, specs); },
          .inputs = {first, second},
          .error = [=](const HostArrays& outputs) { return share_wrong(HostArray::of(truth), outputs[0], 0); }};
}

}  // namespace opticl::bench

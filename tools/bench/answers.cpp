#include <cmath>

#include "bench/bench.hpp"

// What cases make their inputs and judge their results with.
namespace opticl::bench {

HostArray array_of(const Shape& shape, const std::function<double(int)>& value) {
  HostArray array(DType::float32, shape);
  int i = 0;
  for (float& each : array.values<float>()) each = static_cast<float>(value(i++));
  return array;
}

double speck(int x, int y) {
  return static_cast<double>((static_cast<unsigned>(x * 73 + y * 9277 + 5) * 2654435761U >> 11) * 40503U >> 8 & 255);
}

double share_wrong(const HostArray& truth, const HostArray& result, double tolerance) {
  const HostArray a = truth.converted(DType::float32), b = result.converted(DType::float32);
  const auto expected = a.values<float>(), found = b.values<float>();
  if (expected.size() != found.size()) return NAN;
  double known = 0, wrong = 0;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    if (!std::isnan(expected[i])) {
      ++known;
      wrong += !(std::abs(found[i] - expected[i]) <= tolerance);
    }
  }
  return wrong / known;
}

double relative_error(const HostArray& truth, const HostArray& result) {
  const HostArray a = truth.converted(DType::float32), b = result.converted(DType::float32);
  const auto expected = a.values<float>(), found = b.values<float>();
  if (expected.size() != found.size()) return NAN;
  double error = 0, power = 0;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    if (!std::isnan(expected[i])) {
      error += std::pow(found[i] - expected[i], 2);
      power += std::pow(expected[i], 2);
    }
  }
  return std::sqrt(error / power);
}

double correlation(const HostArray& first, const HostArray& second) {
  const HostArray first_floats = first.converted(DType::float32);
  const HostArray second_floats = second.converted(DType::float32);
  const auto xs = first_floats.values<float>();
  const auto ys = second_floats.values<float>();
  if (xs.size() != ys.size()) return NAN;
  double count = 0, sum_x = 0, sum_y = 0, xx = 0, xy = 0, yy = 0;
  for (std::size_t i = 0; i < xs.size(); ++i) {
    const double x = xs[i], y = ys[i];
    if (std::isnan(x + y)) continue;
    ++count;
    sum_x += x;
    sum_y += y;
    xx += x * x;
    xy += x * y;
    yy += y * y;
  }
  return (count * xy - sum_x * sum_y) / std::sqrt((count * xx - sum_x * sum_x) * (count * yy - sum_y * sum_y));
}

Numbers Outcome::figure(std::string_view key) const {
  for (const auto& [name, value] : algorithm.report()) {
    if (name != key) continue;
    if (const auto* whole = std::get_if<std::int64_t>(&value)) return {static_cast<double>(*whole)};
    if (const auto* real = std::get_if<double>(&value)) return {*real};
    if (const auto* list = std::get_if<Numbers>(&value); list && !list->empty()) return *list;
  }
  return {NAN};
}

}  // namespace opticl::bench

#pragma once

#include <numbers>
#include <numeric>

#include "support/support.hpp"

/// Itti and Koch's model as docs/saliency.md states it, in double precision and with plain 2D sums.
namespace opticl::reference {

struct Map {
  Map(int columns, int rows, const std::function<double(int, int)>& value) : width(columns), height(rows) {
    for (int i = 0; i < width * height; ++i) values.push_back(value(i % width, i / width));
  }
  double operator()(int x, int y) const {
    return values[std::clamp(y, 0, height - 1) * width + std::clamp(x, 0, width - 1)];
  }
  double between(double x, double y) const {
    const int i = static_cast<int>(x), j = static_cast<int>(y);
    return std::lerp(std::lerp((*this)(i, j), (*this)(i + 1, j), x - i),
                     std::lerp((*this)(i, j + 1), (*this)(i + 1, j + 1), x - i), y - j);
  }
  Map with(const std::function<double(int, int)>& value) const { return {width, height, value}; }

  int width, height;
  std::vector<double> values;
};

inline double mean_of(const Map& map) {
  return std::reduce(map.values.begin(), map.values.end()) / static_cast<double>(map.values.size());
}

inline Map halved(const Map& map) {
  return {(map.width + 1) / 2, (map.height + 1) / 2, [&](int x, int y) {
            constexpr std::array taps{1, 4, 6, 4, 1};
            double sum = 0;
            for (int k = 0; k < 25; ++k)
              sum += taps[k % 5] * taps[k / 5] * map(2 * x + k % 5 - 2, 2 * y + k / 5 - 2) / 256;
            return sum;
          }};
}

inline std::vector<Map> pyramid(const Map& map) {
  std::vector<Map> levels{map};
  while (levels.size() < 9) levels.push_back(halved(levels.back()));
  return levels;
}

inline Map gabor_energy(const Map& map, double angle) {
  std::vector<std::pair<double, std::complex<double>>> taps;
  for (int y = -9; y <= 9; ++y) {
    for (int x = -9; x <= 9; ++x)
      taps.emplace_back(std::exp(-(x * x + y * y) * 9.0 / 98),
                        std::polar(1.0, 2 * std::numbers::pi / 7 * (x * std::cos(angle) + y * std::sin(angle))));
  }
  return map.with([&](int x, int y) {
    std::complex<double> response, leak;
    double total = 0, mean = 0;
    for (int k = 0; k < 361; ++k) {
      const auto [bell, wave] = taps[k];
      const double value = map(x + k % 19 - 9, y + k / 19 - 9);
      response += bell * wave * value, leak += bell * wave, mean += bell * value, total += bell;
    }
    return 2 * std::abs(response - leak * mean / total) / total;
  });
}

inline Map iterated(const Map& map) {
  const auto blurred = [&](int x, int y, double sigma) {
    double sum = 0, total = 0;
    for (int i = 0; i < map.width * map.height; ++i) {
      const auto [row, column] = std::div(i, map.width);
      const double weight = std::exp(-std::pow(std::hypot(column - x, row - y) / (sigma * map.width), 2) / 2);
      sum += weight * map.values[i], total += weight;
    }
    return sum / total;
  };
  return map.with([&](int x, int y) {
    return std::max(map(x, y) + 0.5 * blurred(x, y, 0.02) - 1.5 * blurred(x, y, 0.25) - 0.02, 0.0);
  });
}

/// Of an RGB picture, with equal weights and no fading at the border.
inline std::vector<double> saliency(const HostArray& picture, int iterations) {
  const auto rgb = test::doubles(picture);
  const auto mixed = [&](double r, double g, double b) {
    return pyramid({picture.shape()[1], picture.shape()[0], [&](int x, int y) {
                      const int i = 3 * (y * picture.shape()[1] + x);
                      return r * rgb[i] + g * rgb[i + 1] + b * rgb[i + 2];
                    }});
  };
  const auto intensity = mixed(1.0 / 3, 1.0 / 3, 1.0 / 3);
  std::vector<std::pair<std::vector<Map>, double>> features{
      {intensity, 1}, {mixed(1, -1, 0), 0.25}, {mixed(-0.5, -0.5, 1), 0.25}};
  for (int angle = 0; angle < 4; ++angle) {
    auto& levels = features.emplace_back(intensity, 0.25).first;
    for (int level = 2; level < 9; ++level)
      levels[level] = gabor_energy(intensity[level], angle * std::numbers::pi / 4);
  }
  const double brightness = mean_of(intensity[8]);
  Map sum = intensity[4].with([](int, int) { return 0; });
  for (const auto& feature : features) {
    for (int k = 0; k < 6; ++k) {
      const int centre = 2 + k / 2, steps = 3 + k % 2;
      const auto& levels = feature.first;
      const bool opponent = &feature == &features[1] || &feature == &features[2];
      std::vector<Map> maps;
      double top = 0.01 * brightness;
      for (const int sign : opponent ? std::vector{1, -1} : std::vector{0}) {
        Map map = levels[centre].with([&](int x, int y) {
          const double difference =
              levels[centre](x, y) - levels[centre + steps].between(std::ldexp(x, -steps), std::ldexp(y, -steps));
          return opponent ? std::max(sign * difference, 0.0) : std::abs(difference);
        });
        for (int level = centre; level < 4; ++level) map = halved(map);
        top = std::max(top, std::ranges::max(maps.emplace_back(map).values));
      }
      for (Map& map : maps) {
        for (double& value : map.values) value = value > 1e-3 * top ? value / top : 0;
        for (int i = 0; i < iterations; ++i) map = iterated(map);
        const double weight = feature.second * std::ranges::max(map.values) / (mean_of(map) + 1e-3);
        sum = sum.with([&](int x, int y) { return sum(x, y) + weight * map(x, y); });
      }
    }
  }
  const double top = std::ranges::max(sum.values);
  return intensity[0].with([&](int x, int y) { return sum.between(x / 16.0, y / 16.0) / top; }).values;
}

}  // namespace opticl::reference

#pragma once

#include <cmath>
#include <opticl/array.hpp>

#include "support/support.hpp"

namespace opticl::reference {

inline int line(int n, int s, int u) {
  if (n == 1) return 0;
  int b = 2;
  while (n % b != 0) ++b;
  const int m = n / b, t = u / m, q = s / b, r = s % b;
  return line(m, q, u % m) + q * t + (2 * t * r + b - 1) / (2 * (b - 1));
}

inline double blend(double a, double b, double share) { return (1 - share) * a + share * b; }

/// The mean over the views of bilinear samples at (x - shift(plane, u, U), y - shift(plane, v, V)).
inline std::vector<double> refocus(const HostArray& light_field, int planes,
                                   const std::function<double(int, int, int)>& shift, double aperture = INFINITY) {
  const Shape& shape = light_field.shape();
  const int rows = shape[0], columns = shape[1], height = shape[2], width = shape[3];
  const int channels = shape.size() == 5 ? shape[4] : 1;
  const std::vector<double> values = test::doubles(light_field);
  const std::size_t size = values.size() / rows / columns;
  std::vector<double> sums(planes * size), counts(planes * size);
  for (int plane = 0; plane < planes; ++plane) {
    for (int view = 0; view < rows * columns; ++view) {
      const int v = view / columns, u = view % columns;
      if (std::hypot(v - (rows - 1) / 2.0, u - (columns - 1) / 2.0) > aperture) continue;
      const double down = shift(plane, v, rows), across = shift(plane, u, columns);
      for (int i = 0; i < static_cast<int>(size); ++i) {
        const int row = i / channels / width;
        const double y = row - down, x = i / channels % width - across;
        if (y < 0 || y > height - 1 || x < 0 || x > width - 1) continue;
        const auto at = [&](double whole_y, double whole_x) {
          return values[view * size + static_cast<std::size_t>(whole_y * width + whole_x) * channels + i % channels];
        };
        const auto along_x = [&](double whole_y) {
          return blend(at(whole_y, std::floor(x)), at(whole_y, std::ceil(x)), x - std::floor(x));
        };
        sums[plane * size + i] += blend(along_x(std::floor(y)), along_x(std::ceil(y)), y - std::floor(y));
        counts[plane * size + i] += 1;
      }
    }
  }
  for (std::size_t i = 0; i < sums.size(); ++i) sums[i] /= counts[i];
  return sums;
}

inline std::vector<double> afst(const HostArray& light_field) {
  return refocus(light_field, 2 * light_field.shape()[0] - 1, [](int plane, int u, int n) {
    const int s = plane - (n - 1);
    return (s < 0 ? -1 : 1) * (line(n, std::abs(s), u) - std::abs(s) / 2);
  });
}

inline std::vector<double> shift_add(const HostArray& light_field, const std::vector<double>& disparities,
                                     double aperture = INFINITY) {
  const auto shift = [&](int plane, int u, int n) { return disparities[plane] * (u - (n - 1) / 2.0); };
  return refocus(light_field, static_cast<int>(disparities.size()), shift, aperture);
}

}  // namespace opticl::reference

#pragma once

#include <cmath>
#include <numeric>
#include <vector>

namespace opticl::reference {

/// Minimises the squared misfit of neighbours' differences to their mean slopes, by plain conjugate gradients.
inline std::vector<double> least_squares_phase(const std::vector<double>& slopes, int height, int width) {
  using Values = std::vector<double>;
  struct Edge {
    int from, to;
    double rise;
  };
  const int count = height * width;
  std::vector<Edge> edges;
  for (int i = 0; i < count; ++i) {
    if (i % width + 1 < width) edges.push_back({i, i + 1, (slopes[i] + slopes[i + 1]) / 2});
    if (i + width < count) edges.push_back({i, i + width, (slopes[count + i] + slopes[count + i + width]) / 2});
  }
  std::erase_if(edges, [](const Edge& edge) { return std::isnan(edge.rise); });
  const auto gathered = [&](const auto& along) {
    Values sums(count);
    for (const Edge& edge : edges) {
      sums[edge.to] += along(edge);
      sums[edge.from] -= along(edge);
    }
    return sums;
  };
  const auto dot = [](const Values& a, const Values& b) {
    return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
  };
  Values phase(count), residual = gathered([](const Edge&edge) { return edge.rise; }), direction = residual;
  for (double left = dot(residual, residual), goal = 1e-20 * left; left > goal;) {
    const Values curved = gathered([&](const Edge& edge) { return direction[edge.to] - direction[edge.from]; });
    const double step = left / dot(direction, curved), before = left;
    for (int i = 0; i < count; ++i) {
      phase[i] += step * direction[i];
      residual[i] -= step * curved[i];
    }
    left = dot(residual, residual);
    for (int i = 0; i < count; ++i) direction[i] = residual[i] + left / before * direction[i];
  }
  for (int i = 0; i < count; ++i) phase[i] += 0 * slopes[i];  // NaN outside
  return phase;
}

/// From Noll's table.
inline double zernike(int j, double x, double y) {
  const double r = std::hypot(x, y), t = std::atan2(y, x), r2 = r * r;
  switch (j) {
    case 2: return 2 * x;
    case 3: return 2 * y;
    case 4: return std::sqrt(3) * (2 * r2 - 1);
    case 5: return std::sqrt(6) * r2 * std::sin(2 * t);
    case 6: return std::sqrt(6) * r2 * std::cos(2 * t);
    case 7: return std::sqrt(8) * (3 * r2 - 2) * y;
    case 8: return std::sqrt(8) * (3 * r2 - 2) * x;
    case 9: return std::sqrt(8) * r2 * r * std::sin(3 * t);
    case 10: return std::sqrt(8) * r2 * r * std::cos(3 * t);
    case 11: return std::sqrt(5) * (6 * r2 * r2 - 6 * r2 + 1);
    case 12: return std::sqrt(10) * (4 * r2 - 3) * r2 * std::cos(2 * t);
    case 15: return std::sqrt(10) * r2 * r2 * std::sin(4 * t);
    case 16: return std::sqrt(12) * (10 * r2 * r2 - 12 * r2 + 3) * x;
    case 22: return std::sqrt(7) * (20 * r2 * r2 * r2 - 30 * r2 * r2 + 12 * r2 - 1);
    default: return NAN;
  }
}

}  // namespace opticl::reference

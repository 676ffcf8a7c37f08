#pragma once

#include <complex>
#include <numbers>
#include <opticl/array.hpp>

namespace opticl::reference {

using Spectrum = std::vector<std::complex<double>>;

inline Spectrum complex_values(const HostArray& array) {
  const HostArray wide = array.converted(DType::complex128);
  const auto values = wide.values<std::complex<double>>();
  return {values.begin(), values.end()};
}

/// The sum that defines the transform, over each of the last `dims` axes in turn.
inline Spectrum dft(const HostArray& array, int dims, bool inverse = false) {
  Spectrum values = complex_values(array);
  std::size_t stride = 1;
  for (int axis = -1; axis >= -dims; --axis) {
    const std::size_t n = array.spec().length(axis);
    const auto length = static_cast<double>(n);
    Spectrum roots(n), sums(values.size());
    for (std::size_t i = 0; i < n; ++i) {
      roots[i] =
          std::polar(inverse ? 1 / length : 1, (inverse ? 2 : -2) * std::numbers::pi * static_cast<double>(i) / length);
    }
    for (std::size_t i = 0; i < values.size(); ++i) {
      const std::size_t k = i / stride % n;
      for (std::size_t j = 0; j < n; ++j) sums[i] += values[i + (j - k) * stride] * roots[j * k % n];
    }
    values = sums;
    stride *= n;
  }
  return values;
}

inline double relative_error(const Spectrum& result, const Spectrum& expected) {
  if (result.size() != expected.size()) return INFINITY;
  double error = 0, size = 0;
  for (std::size_t i = 0; i < result.size(); ++i) {
    error += std::norm(result[i] - expected[i]);
    size += std::norm(expected[i]);
  }
  return std::sqrt(error / size);
}

}  // namespace opticl::reference

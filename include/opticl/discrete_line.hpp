#pragma once

#include <opticl/integers.hpp>

namespace opticl {

/// `discrete_line` for a prime number of samples: the straight line, rounded.
constexpr int prime_line(int prime, int rise, int u) { return (2 * u * rise + prime - 1) / (2 * (prime - 1)); }

/// The height at sample `u` of the line that rises by `rise` over `n` samples. Lines of neighbouring rises share
/// their pieces, which is what lets a multiscale transform share sums.
constexpr int discrete_line(int n, int rise, int u) {
  int height = 0;
  while (n > 1) {
    const int base = smallest_prime_factor(n);
    n /= base;
    const int piece = u / n;
    height += rise / base * piece + prime_line(base, rise % base, piece);
    rise /= base;
    u %= n;
  }
  return height;
}

/// The whole pixels by which the aFST of n x n views moves view `u` for the plane `slope`.
constexpr int afst_shift(int n, int slope, int u) {
  const int rise = slope < 0 ? -slope : slope;
  const int shift = discrete_line(n, rise, u) - rise / 2;
  return slope < 0 ? -shift : shift;
}

}  // namespace opticl

#pragma once

#include <concepts>

namespace opticl {

/// For a value that is not negative.
template <std::integral T, std::integral U>
constexpr auto divide_up(T value, U divisor) {
  return (value + divisor - 1) / divisor;
}

template <std::integral T, std::integral U>
constexpr auto round_up(T value, U step) {
  return divide_up(value, step) * step;
}

/// The largest n in [low, high] that `fits`, or low - 1; whatever fits, all below it do too.
template <class Predicate>
int largest_fitting(int low, int high, Predicate fits) {
  while (low <= high) {
    const int middle = low + (high - low) / 2;
    if (fits(middle)) {
      low = middle + 1;
    } else {
      high = middle - 1;
    }
  }
  return high;
}

constexpr int smallest_prime_factor(int n) {
  int factor = 2;
  while (n % factor != 0) ++factor;
  return factor;
}

}  // namespace opticl

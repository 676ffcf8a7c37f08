#pragma once

#include <algorithm>
#include <cmath>
#include <opticl/text.hpp>

namespace opticl {

/// Of those that are numbers, and NaN of none.
inline double median_of(Numbers values) {
  std::erase_if(values, [](double value) { return std::isnan(value); });
  if (values.empty()) return NAN;
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

}  // namespace opticl

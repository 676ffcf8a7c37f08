#pragma once

#include <opticl/header.hpp>
#include <opticl/text.hpp>

namespace opticl::speckle {

/// Makes a burst's header true of the sum of the frames `used`, under Solarnet's names. `times` may be empty.
void describe_sum(Header& header, const Numbers& times, const std::vector<int>& used);

}  // namespace opticl::speckle

#pragma once

#include "algorithms/terrain/block.hpp"

namespace opticl::stereo {

/// The logarithm of what a photograph's values are multiplied by. It has four rows, for 1, x, y and x^2 + y^2, where x
/// and y run from -1 to 1 along the longer side; and four columns, for the first three bands and any further one.
using Balance = std::array<float, 16>;

/// Makes each place equally bright in all photographs, by a gain and a ramp for each and one vignetting for all. The
/// block as a whole keeps its brightness.
std::map<const View*, Balance> balance_exposures(const Block& block);

}  // namespace opticl::stereo

#pragma once

#include <set>

#include "geometry/bundle.hpp"

namespace opticl::sfm {

/// As the class Features gives them.
struct PhotographFeatures {
  HostArray features, descriptors;
};

/// The pairs that are worth matching, whose number grows with that of the photographs: each one's nearest by GPS or by
/// pose, those that look most like it, and the next that was taken.
std::set<std::pair<int, int>> candidate_pairs(const Bundle& bundle, const std::vector<PhotographFeatures>& found);

}  // namespace opticl::sfm

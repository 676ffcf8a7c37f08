#pragma once

#include "geometry/two_view.hpp"

namespace opticl::sfm {

/// The groups of stations that the overlaps join, the largest first. A station with no overlap is in none.
std::vector<std::vector<int>> connected_parts(int stations, const std::vector<Overlap>& overlaps);

/// Gives the stations of one such part poses that an adjustment can start from, all at once: placed by their GPS if
/// they have that, and otherwise 100 above a level ground. It takes the motions from overlaps that contradict the rest.
/// Returns whether the GPS placed them.
bool guess_poses(Bundle& bundle, const std::vector<int>& part, std::vector<Overlap>& overlaps);

}  // namespace opticl::sfm

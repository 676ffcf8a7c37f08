#pragma once

#include <opticl/stereo.hpp>

#include "geometry/view.hpp"

namespace opticl::stereo {

/// The keys that `--pairs` names; empty without it.
std::vector<std::pair<int, int>> chosen_pairs(const DemOptions& options);
/// The photographs in those pairs, or all, without their cameras.
std::vector<View> views_of(const DemOptions& options, const std::vector<std::pair<int, int>>& pairs);
/// The longitudes and latitudes of their corners, if they have RPCs.
std::vector<Xy> rpc_extent(const std::vector<View>& views);
/// Completed from the options.
std::shared_ptr<const CameraModel> camera_of(const View& view, const Ground& ground, const DemOptions& options);

}  // namespace opticl::stereo

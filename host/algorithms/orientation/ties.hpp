#pragma once

#include <opticl/device.hpp>

#include "algorithms/orientation/pairs.hpp"
#include "geometry/two_view.hpp"

/// From pictures to tie points.
namespace opticl::sfm {

/// A picture that cannot be read has none, and a sentence in `warnings`.
std::vector<PhotographFeatures> find_features(const Device& device, const Scene& scene,
                                              std::vector<std::string>& warnings);

std::vector<Overlap> find_overlaps(const Device& device, const Bundle& bundle,
                                   const std::vector<PhotographFeatures>& found);

/// Joins the matches of oriented photographs. The longest come first.
std::vector<Track> tracks_of(const Bundle& bundle, const std::vector<PhotographFeatures>& found,
                             const std::vector<Overlap>& overlaps);

}  // namespace opticl::sfm

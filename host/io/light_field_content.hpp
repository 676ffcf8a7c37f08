#pragma once

#include "io/series.hpp"

namespace opticl::io {

/// How many times the sharpness of a typical place differs among some of the pictures. It is near 1 for views of one
/// scene, and far more for a focal stack.
double sharpness_ratio(const std::vector<SeriesFile>& files, const ReadOptions& options);

/// The views (V, U, H, W[, C]) of a picture in which each block of V x U pixels is one lenslet, as in an ESLF file.
/// Without a stated grid it is found, and the result is empty if the picture shows none.
std::optional<HostArray> views_of_lenslet_blocks(const HostArray& picture, std::optional<GridSize> stated);

}  // namespace opticl::io

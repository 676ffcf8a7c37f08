#pragma once

#include "algorithms/orientation/survey.hpp"

namespace opticl::sfm {

/// Adjusts rough poses, the lenses and the GPS's errors to the tracks. Photographs that they do not hold lose their
/// poses.
void refine_block(Survey& survey, const std::vector<Track>& tracks);

/// Moves an adjusted block onto its control points and adjusts it with them, but for those that prove wrong.
void apply_control(Survey& survey);

}  // namespace opticl::sfm

#pragma once

#include "algorithms/classify/model.hpp"

namespace opticl::classify {

/// The raster's bands that stand for a model's, from 0: by name where both have names, and otherwise by position.
std::vector<int> matched_bands(const Model& model, const Bands& bands, const Metadata& metadata,
                               std::vector<std::string>& warnings);

}  // namespace opticl::classify

#pragma once

#include "algorithms/orientation/survey.hpp"

namespace opticl::sfm {

/// One HTML page that needs no other file.
std::string summary_page(const Survey& survey, const std::string& device);

double mean_of(const std::vector<Numbers>& lists);

}  // namespace opticl::sfm

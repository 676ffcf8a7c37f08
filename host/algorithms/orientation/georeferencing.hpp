#pragma once

#include <opticl/orientation.hpp>

namespace opticl {

/// Adds the parameters that `orient` and `dem` share.
template <class Options>
std::vector<Parameter<Options>> with_georeferencing(std::vector<Parameter<Options>> own) {
  own.push_back(attached(&Options::gcp,
                         {"gcp", "ground control: a gcp_list.txt, or FILE,FILE with the points and their marks"},
                         Kind::control));
  own.push_back(
      parameter(&Options::check_points, {"check-points", "control points to hold out and only check, such as A,B"}));
  own.push_back(parameter(&Options::gps_accuracy,
                          {"gps-accuracy", "HORIZONTAL,VERTICAL; otherwise the files' own, or 2,4", "m", {1e-3, 1e4}}));
  return own;
}

}  // namespace opticl

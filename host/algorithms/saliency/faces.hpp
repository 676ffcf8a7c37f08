#pragma once

#include <opticl/array.hpp>

namespace opticl::saliency {

/// In pixels.
struct Face {
  double x, y, width;
};

/// The table of the library that has OpenCV's detector.
struct FacesModule {
  /// In a uint8 picture (H, W).
  std::vector<Face> (*find)(const HostArray& grey);
};

}  // namespace opticl::saliency

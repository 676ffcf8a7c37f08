#pragma once

#include "algorithms/microscope/solver.hpp"

namespace opticl::microscope {

/// A voxel of one lenslet lights a view of the lenslet (x, y) lattice steps away. Voxels count by depth, row and
/// column.
struct Ray {
  int voxel, view, x, y;
  float share;
};

/// A light-field microscope's point-spread function. It repeats from lenslet to lenslet, and is sparse, since a view
/// shows a point in one small place.
struct Response {
  int planes = 0, oversample = 1;
  std::vector<Ray> rays;

  /// Adds the brightest of a voxel's values (side, side, views), which together have nearly all of its light.
  void add(int voxel, std::span<const float> light, int side);
};

/// Computed on the device, or taken from the cache.
Response wave_response(const Device& device, const LightField& field, const DeconvolveOptions& options,
                       const Numbers& depths, int oversample);
Response measured_response(const LightField& field, const HostArray& psf);

}  // namespace opticl::microscope

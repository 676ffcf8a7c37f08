#pragma once

#include "algorithms/speckle/spectra.hpp"
#include "algorithms/speckle/tables.hpp"

namespace opticl::speckle {

/// Divides out the transfer function, and blends the tiles into the image, the r0 map and the aligned mean.
class Mosaic {
 public:
  Mosaic(const Device& device, const Tiling& tiling, Band band, const SeeingTables& tables, double diameter);

  /// For PhaseRestorer to fill.
  const DeviceArray& restored() const { return restored_; }
  /// `transforms` are of the tiles' size, and serve as scratch. The last two outputs may be empty.
  void enqueue(Queue& queue, const Transforms& transforms, const DeviceArray& tiles, const DeviceArray& image,
               const DeviceArray& r0, const DeviceArray& mean) const;

 private:
  Tiling tiling_;
  Band band_;
  float diameter_;
  DeviceArray restored_, table_, window_, hann_, sums_;
  Kernel compose_, add_, finish_;
};

}  // namespace opticl::speckle

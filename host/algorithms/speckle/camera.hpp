#pragma once

#include "algorithms/speckle/noise.hpp"
#include "algorithms/speckle/spectra.hpp"

namespace opticl::speckle {

/// Measures a camera's noise and its fixed pattern from the burst itself, and takes the pattern off.
class Camera {
 public:
  /// `whole` will hold the tiles' transforms.
  Camera(const Device& device, NoiseModel model, Transforms whole, Band band);

  /// Right after the transforms were made. It fills in the tiles' noise.
  void measure(Queue& queue, const Detail& detail, const DeviceArray& shifts, const DeviceArray& tiles,
               Batch batch) const;
  /// Cleans the spectra and their moments, and fills the two below.
  void clean(Queue& queue, const TileSpectra& spectra, const Detail& detail, const DeviceArray& shifts,
             const DeviceArray& ratings, const DeviceArray& tiles, Batch batch) const;

  /// For each bin of each tile: the power of its noise, and the stacks of the burst's two halves.
  const DeviceArray& noises() const { return noises_; }
  const DeviceArray& stacks() const { return stacks_; }

 private:
  NoiseModel model_;
  Transforms whole_;
  DeviceArray bins_, turns_, patterns_, separable_, noises_, stacks_;
  Kernel measure_, find_, remove_;
};

}  // namespace opticl::speckle

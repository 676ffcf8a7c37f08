#pragma once

#include "algorithms/speckle/mosaic.hpp"
#include "algorithms/speckle/phases.hpp"
#include "algorithms/speckle/screen.hpp"
#include "algorithms/speckle/seeing.hpp"

namespace opticl::speckle {

/// Takes a batch of tiles at a time from the burst to their restored spectra.
class TileReconstructor {
 public:
  TileReconstructor(const Device& device, const Macros& source, const Tiling& tiling, const Aperture& aperture,
                    int frames, int batch, const SpeckleOptions& options);
  /// The most tiles in a batch that so many bytes allow and the device can keep busy; 0 if not even one.
  static int most_tiles(const Device& device, const Aperture& aperture, int frames, int depth, std::int64_t bytes);

  int batch() const { return whole_.tiles; }
  const Transforms& transforms() const { return whole_; }
  void enqueue(Queue& queue, const Burst& burst, const SeeingMeter& seeing, const DeviceArray& tiles, int first,
               int count, const DeviceArray& restored) const;

 private:
  Transforms whole_, halved_;
  TileSpectra spectra_, low_, hann_;
  Aligner aligner_;
  PhaseRestorer phases_;
  DeviceArray shifts_;
};

}  // namespace opticl::speckle

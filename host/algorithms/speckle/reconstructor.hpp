#pragma once

#include "algorithms/speckle/camera.hpp"
#include "algorithms/speckle/mosaic.hpp"
#include "algorithms/speckle/phases.hpp"
#include "algorithms/speckle/seeing.hpp"

namespace opticl::speckle {

/// Takes a batch of tiles at a time from the frames' detail to their restored spectra.
class TileReconstructor {
 public:
  TileReconstructor(const Device& device, const Tiling& tiling, const Aperture& aperture, const NoiseModel& noise,
                    int frames, int batch, const SpeckleOptions& options);
  /// The most tiles in a batch that so many bytes allow and the device can keep busy; 0 if not even one.
  static int most_tiles(const Device& device, const Aperture& aperture, int frames, const SpeckleOptions& options,
                        std::int64_t bytes);

  int batch() const { return whole_.tiles; }
  const Transforms& transforms() const { return composing_; }
  /// The field turned by `angle` during the burst.
  void enqueue(Queue& queue, const Detail& detail, float angle, const SeeingMeter& seeing, const DeviceArray& tiles,
               Batch batch, const Restored& restored) const;
  /// Right after that, the same tiles of the narrow band.
  void enqueue_narrow(Queue& queue, const Detail& narrow, float angle, const DeviceArray& narrow_tiles, Batch batch,
                      const Restored& broad, const Restored& restored) const;

 private:
  void align(Queue& queue, const Detail& detail, float angle, const DeviceArray& tiles, Batch batch) const;

  Tiling tiling_;
  int limit_;
  Transforms whole_, halved_, composing_;
  TileSpectra spectra_, low_, hann_;
  Aligner aligner_;
  Camera camera_;
  std::optional<PhaseRestorer> phases_;
  DeviceArray shifts_, estimates_;
  std::optional<TileSpectra> narrow_;
  Kernel start_, drift_, blend_, cross_, filter_;
};

}  // namespace opticl::speckle

#pragma once

#include <opticl/speckle.hpp>

#include "algorithms/speckle/spectra.hpp"
#include "algorithms/speckle/tables.hpp"

namespace opticl::speckle {

/// What the spectral ratio is compared with.
struct SeeingModel {
  Conditions conditions;
  SeeingTables tables;
  Prior prior;
  /// There are no optics, so the tables are guessed from each burst.
  bool guessed = false;
};

/// `zoom` is how much coarser the channel is than the frames.
SeeingModel described_model(const Device& device, const Aperture& aperture, const SpeckleOptions& options,
                            const Tiling& tiling, int zoom);
bool has_optics(const SpeckleOptions& options);

/// The bins that a profile is made from: eight directions for each step, off the axes, where a camera's stripes fall.
std::vector<Bin> profile_bins(int side);

/// Measures each tile's D / r0, and the correction over the field.
class SeeingMeter {
 public:
  SeeingMeter(const Device& device, const Aperture& aperture, Band band, const Tiling& tiling, int frames,
              DeviceArray noise_shape);

  /// How the power in whole tiles' transforms falls with frequency.
  void measure_profile(Queue& queue, const Transforms& transforms, const DeviceArray& selection, Batch batch) const;
  /// The spectral ratio, once the tiles have their noise.
  void measure_ratio(Queue& queue, const TileSpectra& hann, const DeviceArray& powers, const DeviceArray& tiles,
                     Batch batch) const;
  /// Once all tiles are measured, chooses the D / r0 that each uses: `given`, unless that is 0.
  void fit(Queue& queue, const SeeingModel& model, const DeviceArray& selection, const DeviceArray& tiles,
           double given) const;

  /// For the aligner to fill: those of each slot of every tile.
  const DeviceArray& shifts() const { return shifts_; }
  /// One record of Seeing.
  const DeviceArray& typical() const { return typical_; }
  /// The frequency at which the signal ends, over the diffraction limit, where the data clearly put it elsewhere.
  /// Waits.
  std::optional<double> other_cutoff(Queue& queue) const;

 private:
  Band band_;
  Tiling tiling_;
  double cutoff_;
  float hann_share_;
  DeviceArray noise_shape_, profile_bins_, typical_, profiles_, rings_, shifts_, fits_;
  Kernel measure_profile_, measure_rings_, fit_, settle_, guess_;
};

}  // namespace opticl::speckle

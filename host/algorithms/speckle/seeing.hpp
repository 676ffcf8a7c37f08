#pragma once

#include <opticl/speckle.hpp>

#include "algorithms/common/frames.hpp"
#include "algorithms/speckle/spectra.hpp"
#include "algorithms/speckle/tables.hpp"

namespace opticl::speckle {

/// How a tile's noise power is found.
struct NoiseModel {
  /// Places in a transform that hold noise alone or, if there are too few, those with the least signal.
  DeviceArray bins;
  /// For each bin of the band, its noise over that of those places.
  DeviceArray shape;
  /// Where the sampling leaves no noise band and there are flat frames: the noise power per count of brightness.
  float per_count = 0;
  /// There is neither.
  bool includes_signal = false;
};

NoiseModel noise_model(const Device& device, const Frames& frames, const Aperture& aperture,
                       const SpeckleOptions& options);

/// Measures each tile's noise and D / r0.
class SeeingMeter {
 public:
  SeeingMeter(const Device& device, const Aperture& aperture, Band band, const SeeingTables& tables, NoiseModel noise,
              int tiles);

  /// `transforms` hold the whole tiles' spectra.
  void measure_noise(Queue& queue, const Transforms& transforms, const DeviceArray& selection, const DeviceArray& tiles,
                     int first, int count) const;
  /// Likewise, how their power falls with frequency.
  void measure_profile(Queue& queue, const Transforms& transforms, const DeviceArray& selection, int first,
                       int count) const;
  void fit(Queue& queue, const TileSpectra& hann, const DeviceArray& selection, const DeviceArray& tiles, int first,
           int count) const;
  /// Once all tiles are fitted, chooses the value that each uses: `given`, unless that is 0.
  void settle(Queue& queue, const DeviceArray& tiles, double given) const;

  const DeviceArray& noise_shape() const { return noise_.shape; }
  bool overestimates_noise() const { return noise_.includes_signal; }
  /// One record of Seeing.
  const DeviceArray& typical() const { return typical_; }
  /// The frequency at which the signal ends, over the diffraction limit, where the data clearly put it elsewhere.
  /// Waits.
  std::optional<double> other_cutoff(Queue& queue) const;

 private:
  Band band_;
  double cutoff_;
  float hann_share_;
  NoiseModel noise_;
  DeviceArray table_, typical_, profiles_;
  Kernel measure_noise_, measure_profile_, fit_, settle_;
};

}  // namespace opticl::speckle

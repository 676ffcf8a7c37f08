#pragma once

#include "algorithms/speckle/spectra.hpp"
#include "algorithms/speckle/tables.hpp"

namespace opticl::speckle {

/// Restores tiles' spectra but for the transfer function: phases from the bispectrum, amplitudes from the power.
class PhaseRestorer {
 public:
  /// The bispectrum links frequencies up to `depth` bins apart.
  PhaseRestorer(const Device& device, const Aperture& aperture, int depth, int batch);
  static std::int64_t bytes_per_tile(const Aperture& aperture, int depth);

  /// `restored` is (all tiles, bins, 4).
  void enqueue(Queue& queue, const TileSpectra& spectra, const DeviceArray& selection, const DeviceArray& noise_shape,
               const DeviceArray& tiles, int first, int count, const DeviceArray& restored) const;

 private:
  int limit_;
  int chunks_ = 0;
  DeviceArray steps_, couplings_, by_row_, by_ring_, ring_starts_, links_, phases_;
  Kernel bispectrum_, restore_;
};

}  // namespace opticl::speckle

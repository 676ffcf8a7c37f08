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

  void enqueue(Queue& queue, const TileSpectra& spectra, const DeviceArray& selection, const DeviceArray& noises,
               int count) const;

  /// For each bin of each tile: its value, and what the burst's two halves make of its phase.
  const DeviceArray& masked() const { return masked_; }
  const DeviceArray& halves() const { return halves_; }

 private:
  int limit_;
  int rows_ = 0;
  DeviceArray steps_, couplings_, columns_, runs_, by_row_, by_ring_, ring_starts_, links_, phases_, masked_, halves_;
  Kernel bispectrum_, grow_, sweep_, mask_, pair_;
};

}  // namespace opticl::speckle

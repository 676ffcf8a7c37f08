#pragma once

#include <opticl/fft.hpp>
#include <opticl/text.hpp>

#include "algorithms/speckle/layout.hpp"

namespace opticl::speckle {

/// What of a tile's spectrum a telescope fills; lengths are in bins.
struct Aperture {
  int tile;
  /// The diffraction limit.
  double limit;
  double obscuration;

  /// Up to where phases are restored, and where alignment and seeing look.
  double radius() const { return std::min(0.95 * limit, tile / 2.0 - 2); }
  double low_radius() const { return std::min(0.3 * limit, tile / 4.0 - 2); }
  Band band(int depth) const { return {static_cast<int>(radius()) + 1, depth}; }
  Band low_band() const { return {static_cast<int>(low_radius()) + 2, 0}; }
};

/// What the frames went through, besides turbulence.
struct Conditions {
  /// Of adaptive optics at their best, for Noll's modes from the first.
  Numbers efficiencies;
  /// Each frame is the sharpest of so many.
  int draws = 1;
};

/// What the atmosphere does on average. Each is (levels, rows, rings, 2): the levels are of ever less correction, or
/// else of ever less luck in the choice of frames, the rows are a geometric series of D / r0, and the rings of
/// frequency.
struct SeeingTables {
  static constexpr int most_levels = 65;
  static constexpr int rows = 52;
  static constexpr double least = 1.5;
  static constexpr double most = 40;

  static Table shape_of(const DeviceArray& table) { return {table.shape()[0], rows, table.shape()[2], least, most}; }

  /// The spectral ratio, plain and steadied, stretched as seeing.cl does it.
  DeviceArray ratios;
  /// The logarithms of the still-air transfer function over the turbulent one's rms, and over the stack's.
  DeviceArray log_gains;
};

/// From the disk cache, or simulated on the device.
SeeingTables seeing_tables(const Device& device, const Aperture& aperture, const Conditions& conditions,
                           FftBackend backend);

}  // namespace opticl::speckle

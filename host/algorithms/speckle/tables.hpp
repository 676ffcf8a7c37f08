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

/// What the atmosphere does on average, in rings of frequency, for a geometric series of D / r0. Each is (levels, rows,
/// rings), where the levels are of ever less correction by adaptive optics.
struct SeeingTables {
  static constexpr int rows = 18;
  static constexpr double least = 1.5;
  static constexpr double most = 40;

  static Table shape_of(const ArraySpec& table) { return {table.shape[0], rows, table.shape[2], least, most}; }

  /// The spectral ratio, stretched as seeing.cl does it.
  HostArray ratio;
  /// The logarithm of the still-air transfer function over the turbulent one's rms.
  HostArray log_gain;
};

/// From the disk cache, or simulated on the device. Unless the correction `fades`, they have one level.
SeeingTables seeing_tables(const Device& device, const Aperture& aperture, const Numbers& efficiencies, bool fades,
                           FftBackend backend);

}  // namespace opticl::speckle

#pragma once

#include <opticl/header.hpp>

#include "algorithms/wavefront/pupil.hpp"

namespace opticl::wavefront {

/// The light in each cell of a slope grid, NaN where it has no slopes.
struct FluxMap {
  std::vector<float> fluxes;
  int width = 0, height = 0;

  std::vector<std::uint8_t> lit() const;
  /// From how far the rim's cells are filled. Its radius is 0 unless an annulus explains that.
  Aperture aperture() const;
};

/// Follows a pupil from run to run, but not its noise, since every change makes later steps plan again.
Aperture steadied(const Aperture& found, const Aperture& before);
/// None, or the card that `wavefront` reads.
Header aperture_cards(const Aperture& aperture);

}  // namespace opticl::wavefront

#pragma once

#include "algorithms/common/lattice.hpp"

namespace opticl {

struct LatticeFit {
  Lattice lattice;
  /// In pixels: the rms distance of the picture's parts from the lattice, and the standard error of its pitch.
  double scatter = 0, pitch_error = 0;
};

/// The lattice of a plenoptic sensor, from the Fourier peaks of any picture (H, W[, C]) that it took. `dark` may be
/// empty. It starts from a `stated` one where the peaks disagree with that. Refuses a picture that shows none.
LatticeFit fit_lenslet_lattice(const Device& device, const DeviceArray& picture, const DeviceArray& dark,
                               FftBackend backend, const std::optional<Lattice>& stated = {});

}  // namespace opticl

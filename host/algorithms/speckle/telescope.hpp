#pragma once

#include "algorithms/basic/turbulence.hpp"
#include "algorithms/speckle/layout.hpp"

namespace opticl::speckle {

/// The diffraction limit in cycles per pixel, for a diameter in m, a wavelength in nm and pixels in arcsec.
double cutoff_of(double diameter, double wavelength, double pixel_scale);

/// Images a point through phase screens.
class Telescope {
 public:
  /// Makes `count` images at a time, of `side` x `side`, through a pupil `diameter` samples wide that may look through
  /// places up to `sweep` samples apart.
  Telescope(const Device& device, int count, int side, double diameter, double obscuration, int sweep,
            FftBackend backend);

  void draw_screens(Queue& queue, int seed, int first);
  /// Complex, with the point at the first pixel; valid until the next call.
  const DeviceArray& point_images(Queue& queue, double d_over_r0, Bin place = {}) const;
  /// Their transforms, likewise.
  const DeviceArray& transfer_functions(Queue& queue, double d_over_r0) const;

 private:
  int count_, side_;
  double diameter_;
  float obscuration_;
  PhaseScreens turbulence_;
  std::shared_ptr<const FftPlan> fft_;
  DeviceArray screens_, input_, output_;
  Kernel pupil_waves_, intensity_;
};

}  // namespace opticl::speckle

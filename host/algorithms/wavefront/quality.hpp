#pragma once

#include <opticl/fft.hpp>

#include "algorithms/common/frames.hpp"

namespace opticl {

/// Sums up phase maps of zero mean, and images a point through them. Strehl ratio and image leave out the tilt.
class PhaseQuality {
 public:
  /// `wavelength` is in the phase's unit.
  PhaseQuality(const Device& device, const Frames& phases, double wavelength, bool with_psf, FftBackend backend);

  ArraySpec psf_spec() const;
  void enqueue_psf(Queue& queue, const DeviceArray& phase, const DeviceArray& psf) const;
  /// Refuses maps that are all NaN.
  Report measure(Queue& queue, const DeviceArray& phase, bool with_strehl) const;

 private:
  void assess(Queue& queue, const DeviceArray& phase) const;

  Frames phases_;
  float turns_;
  int side_ = 0;
  std::shared_ptr<const FftPlan> fft_;
  DeviceArray qualities_, pupil_, focus_;
  Kernel assess_, pupil_field_, intensity_;
};

}  // namespace opticl

#pragma once

#include "algorithms/wavefront/passes.hpp"

namespace opticl::wavefront {

/// Looks at slopes beside the phase that was made of them. Each call waits.
class SlopeSurvey {
 public:
  /// All rms, of the rises between neighbours, in the slopes' unit.
  struct Misfit {
    double left = 0, whole = 0, without_tilt = 0;
  };
  struct Findings {
    std::vector<Misfit> frames;
    /// It changes when the pupil does.
    std::vector<float> checksum;
  };

  SlopeSurvey(const Device& device, const Frames& phases);

  void mask(Queue& queue, const DeviceArray& slopes, const DeviceArray& mask, const DeviceArray& known,
            const DeviceArray& masked) const;
  /// The phase is of the slopes times `scale`.
  Findings survey(Queue& queue, const DeviceArray& slopes, const DeviceArray& phase, double scale) const;
  /// (frames, cells) uint8.
  HostArray lit(const Device& device, const DeviceArray& slopes) const;
  /// In subapertures, from how the differences between slopes vary over the frames. NaN if they do not grow with
  /// distance.
  double fried_parameter(const Device& device, const DeviceArray& slopes, double radians) const;

 private:
  Frames phases_;
  Grid grid_;
  int groups_;
  Program program_;
  Kernel mask_, survey_;
  DeviceArray sums_;
  HostArray fetched_;
};

}  // namespace opticl::wavefront

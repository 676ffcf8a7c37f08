#pragma once

#include <opticl/wavefront.hpp>

#include "algorithms/basic/frames.hpp"
#include "algorithms/basic/lattice.hpp"

namespace opticl {

/// Of one frame's shifts, as the kernel leaves it.
struct ShiftSummary {
  float spots, mean_x, mean_y, rms, largest;
};

/// Makes float32 frames without dark signal, hot pixels or cosmic rays.
class FrameCleaner {
 public:
  FrameCleaner(const Device& device, DType dtype, const Frames& frames, const CentroidsOptions& options);
  /// Fills the first `count` frames of `cleaned`.
  void enqueue(Queue& queue, const DeviceArray& frames, int first, int count, const DeviceArray& cleaned) const;

 private:
  Frames frames_;
  int widest_;
  float gain_;
  DeviceArray dark_;
  Kernel clean_;
};

/// What spots are measured against.
struct Sensor {
  Cells cells;
  /// (x, y) for each cell, NaN where it has no spot. Empty measures places instead of shifts.
  DeviceArray places;
  /// For correlation: the picture that holds the template (empty for each frame's own), and its cell.
  DeviceArray model;
  int model_cell = 0;
};

/// Registers clean frames to a sensor's lattice, and measures the shift of each lit cell.
class SpotMeter {
 public:
  SpotMeter(const Device& device, Sensor sensor, int frames, int batch, const CentroidsOptions& options);

  /// `cleaned` holds the frames from `first` on.
  void enqueue(Queue& queue, const DeviceArray& cleaned, int first, int count) const;
  const Sensor& sensor() const { return sensor_; }
  /// (frames, cells) complex64, NaN where unlit.
  const DeviceArray& shifts() const { return shifts_; }
  const DeviceArray& summaries() const { return summaries_; }

 private:
  Sensor sensor_;
  bool correlates_;
  float threshold_;
  float min_signal_;
  DriftMeter drift_;
  DeviceArray spots_, shifts_, summaries_;
  Kernel measure_, select_;
};

}  // namespace opticl

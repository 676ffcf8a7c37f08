#pragma once

#include <opticl/wavefront.hpp>

#include "algorithms/common/frames.hpp"
#include "algorithms/common/lattice.hpp"
#include "algorithms/wavefront/records.hpp"

namespace opticl::wavefront {

/// Makes float32 frames without dark signal, hot pixels or cosmic rays.
class FrameCleaner {
 public:
  FrameCleaner(const Device& device, DType dtype, const Frames& frames, const HostArray& dark, int despike, float gain);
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
  /// What frames are multiplied by, so that squares neither overflow nor vanish.
  float gain = 1;
  /// (x, y) for each cell, NaN where it has no spot. Empty measures places instead of shifts.
  DeviceArray places;
  /// For correlation: the picture that holds the template (empty for each frame's own), and its cell.
  DeviceArray model;
  int model_cell = 0;
};

/// The side of the largest upright square in a cell.
int window_side(const Cells& cells);
/// A cell's window, if all of it is on the sensor.
std::optional<Window> window_of(const Cells& cells, int cell);

/// A kernel of window.cl, and the work-items that it takes for each window.
struct WindowKernel {
  WindowKernel(const Device& device, const Cells& cells, DType dtype, const std::string& name);
  Extent work(int windows, int frames = 1) const;

  int side, lanes;
  Kernel kernel;
};

/// Of one cell.
double correlation_cost(const Cells& cells);
Program correlation_program(const Device& device, const Cells& cells);

/// The share of a node's weight that must be lit for it to have a slope.
constexpr float least_node_weight = 0.7F;
Program slopes_program(const Device& device, DType dtype = DType::float32);

/// Registers clean frames to a sensor's lattice, and measures the shift of each lit cell.
class SpotMeter {
 public:
  SpotMeter(const Device& device, Sensor sensor, int frames, int batch, const CentroidsOptions& options);

  /// `cleaned` holds the frames from `first` on.
  void enqueue(Queue& queue, const DeviceArray& cleaned, int first, int count) const;
  const Sensor& sensor() const { return sensor_; }
  /// (frames, cells) complex64, NaN where unlit; and likewise each spot's flux and width.
  const DeviceArray& shifts() const { return shifts_; }
  const DeviceArray& shapes() const { return shapes_; }
  /// Of the last batch.
  const DeviceArray& spots() const { return spots_; }
  const DeviceArray& summaries() const { return summaries_; }

 private:
  Sensor sensor_;
  CentroidMethod method_;
  float threshold_;
  float min_signal_;
  bool centred_;
  std::optional<DriftMeter> drift_;
  std::optional<WindowKernel> in_windows_;
  DeviceArray windows_, spots_, shifts_, shapes_, summaries_;
  Kernel measure_, select_;
};

}  // namespace opticl::wavefront

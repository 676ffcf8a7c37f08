#pragma once

#include "algorithms/wavefront/spot_meter.hpp"

namespace opticl {

/// A square grid of the lattice's pitch, along its step a, that covers the lit cells.
struct SlopeGrid {
  /// The lattice indices of the first node, and their change from one row to the next.
  Complex first;
  Complex down;
  int width = 0;
  int height = 0;
};

struct SensorCalibration {
  Sensor sensor;
  SlopeGrid grid;
  int spots = 0;
};

/// Finds the lattice of `options.reference`, its lit cells and their spots. Refuses a reference without any.
SensorCalibration calibrate_sensor(const Device& device, const Frames& frames, const CentroidsOptions& options);

}  // namespace opticl

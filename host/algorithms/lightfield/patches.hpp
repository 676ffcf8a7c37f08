#pragma once

#include "algorithms/lightfield/sensor.hpp"

namespace opticl {

/// Columns and rows of places at the lattice indices first + x + y down.
struct LensletBlock {
  Point first, down;
  int columns = 1, rows = 1;
};

/// Renders views from a focused plenoptic camera's small pictures, each with the patch that its neighbours show.
class Patches {
 public:
  /// The `sample`'s usual patch sets the views' size. Refuses one whose lenslets show no pictures.
  Patches(const Device& device, const Sensor& sensor, const Cells& cells, const LensletBlock& block, DType dtype,
          const HostArray& sample);

  /// (V, U, H, W).
  Shape shape() const;
  double usual() const { return usual_; }
  void enqueue(Queue& queue, const DeviceArray& raw, const DeviceArray& views) const;

 private:
  void measure(Queue& queue, const DeviceArray& raw) const;

  const Sensor& sensor_;
  Cells cells_;
  LensletBlock block_;
  float usual_ = NAN;
  Program program_;
  DeviceArray grey_, costs_, patches_;
};

}  // namespace opticl

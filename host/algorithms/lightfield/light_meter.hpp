#pragma once

#include "algorithms/lightfield/light_field.hpp"

namespace opticl {

/// Finds the views that are black or missing, as the corners of a plenoptic camera's grid are.
class LightMeter {
 public:
  struct Reading {
    /// The candidates that have values, and at least a tenth of a bright view's light and weight.
    ViewMask usable;
    bool has_light = false;
    /// The last of two or four channels is positive somewhere.
    bool has_weights = false;
  };

  LightMeter(const Device& device, const LightField& field);

  /// Strips of one light field add up.
  void add(Queue& queue, const DeviceArray& views) const;
  /// Waits, and starts afresh.
  Reading read(Queue& queue, const ViewMask& candidates) const;

 private:
  LightField field_;
  DeviceArray sums_;
  Kernel kernel_;
};

}  // namespace opticl

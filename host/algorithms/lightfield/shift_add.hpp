#pragma once

#include "algorithms/lightfield/light_field.hpp"

namespace opticl {

struct ViewRange {
  int first;
  int end;
};

/// For each row of the grid. Refuses a radius that holds no view.
std::vector<ViewRange> views_within(const LightField& field, double radius);

/// Refocuses at any disparities by averaging bilinear samples of the views within an aperture.
class ShiftAdd final : public Refocuser {
 public:
  ShiftAdd(const Device& device, const LightField& field, const std::vector<double>& disparities, double aperture);
  void enqueue(Queue& queue, const DeviceArray& views, const DeviceArray& stack) const override;

  static int halo(const LightField& field, const std::vector<double>& disparities);
  static std::vector<std::int64_t> scratch_bytes(const LightField& field, int planes);

 private:
  LightField field_;
  int planes_;
  int rows_per_item_;
  DeviceArray aperture_;
  DeviceArray shifts_;
  Kernel kernel_;
};

}  // namespace opticl

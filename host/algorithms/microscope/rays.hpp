#pragma once

#include "algorithms/lightfield/light_field.hpp"

namespace opticl {

/// The ray model of a light-field microscope: each view is the sum of the volume's planes, each moved in proportion
/// to its depth and sampled bilinearly. Arrays are float32: the volume (P, H, W C) and the views (N, H, W C).
class Rays {
 public:
  /// What becomes of a sum in the array that is written.
  enum class Update {
    replace,
    divide,    ///< the operand over the sum, or 0 where the operand is NaN
    multiply,  ///< the old value times the sum over the operand
  };

  /// `tangents` gives, for each view, the pixels along x and y that it moves by for a unit of depth.
  Rays(const Device& device, const LightField& field, const std::vector<std::array<double, 2>>& tangents,
       const Numbers& depths);

  void project(Queue& queue, const DeviceArray& volume, const DeviceArray& views, Update update = Update::replace,
               const DeviceArray& operand = {}) const;
  /// The adjoint of `project`.
  void backproject(Queue& queue, const DeviceArray& views, const DeviceArray& volume, Update update = Update::replace,
                   const DeviceArray& operand = {}) const;

 private:
  void gather(Queue& queue, const DeviceArray& shifts, const DeviceArray& from, const DeviceArray& to, Update update,
              const DeviceArray& operand) const;

  LightField field_;
  /// (N, P, 2) and (P, N, 2).
  DeviceArray forward_, backward_;
  Kernel gather_;
};

}  // namespace opticl

#pragma once

#include <opticl/lightfield.hpp>

namespace opticl {

/// Brings the planes of a photographed focal stack (P, H, W[, C]) to the magnification, place and exposure of its
/// middle one.
class StackRegistration {
 public:
  StackRegistration(const Device& device, const ArraySpec& stack);

  /// Gives float32 planes, which hold until the next call.
  const DeviceArray& enqueue(Queue& queue, const DeviceArray& stack) const;
  /// Of each plane in the last call. It waits.
  Numbers magnifications(Queue& queue) const;

 private:
  struct Level {
    int reduction;
    DeviceArray planes;
  };

  Program program_;
  /// The coarsest first.
  std::vector<Level> levels_;
  DeviceArray motions_, chained_, registered_;
};

}  // namespace opticl

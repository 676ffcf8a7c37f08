#pragma once

#include "algorithms/lightfield/light_field.hpp"

namespace opticl {

/// An all-in-focus picture that is finer than a view. The views sample the scene at different fractions of a pixel.
class Upscaler {
 public:
  Upscaler(const Device& device, const LightField& field, const ViewMask& used, const GridOrder& order, int factor);

  /// From the all-in-focus `picture` of a view's size.
  void enqueue(Queue& queue, const DeviceArray& views, const DeviceArray& disparity, const DeviceArray& picture,
               const DeviceArray& fine) const;

 private:
  LightField field_;
  int factor_;
  Program program_;
  DeviceArray placed_, keys_, seen_, misfits_, means_, spare_;
};

}  // namespace opticl

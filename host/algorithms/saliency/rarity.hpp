#pragma once

#include "algorithms/saliency/model.hpp"

namespace opticl::saliency {

/// Finds the one item that differs from the rest in colour, orientation or size.
class Rarity {
 public:
  /// Pictures of `size`, and maps at every third of their pixels.
  Rarity(const Device& device, const Frames& frames, Size size, Size points);

  /// From whitened colours, four floats a pixel.
  void enqueue(Queue& queue, const DeviceArray& pixels) const;
  /// Beside a map whose peak is 1.
  const DeviceArray& map() const { return map_; }

 private:
  Size size_, points_;
  int frames_;
  Program program_;
  DeviceArray along_rows_, features_, products_, distances_, map_;
};

}  // namespace opticl::saliency

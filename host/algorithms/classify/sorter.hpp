#pragma once

#include "algorithms/classify/model.hpp"

namespace opticl::classify {

/// Lists a strip's pixels so that like ones come together. The order decides only how fast a forest is.
class Sorter {
 public:
  static constexpr int bytes_per_pixel = 10;
  static bool suits(const Device& device, const Model& model, const Tables& forest, const Features& features);

  Sorter(const Device& device, const Tables& forest, const Features& features);
  const DeviceArray& enqueue(Queue& queue, const DeviceArray& strip, int pixels);

 private:
  void grow_tree(Queue& queue, const DeviceArray& strip, int pixels, int depth) const;

  Device device_;
  double feature_cost_;
  DeviceArray scales_, splits_, sums_, counts_, cells_, ranks_, order_;
  Kernel measure_, split_, find_, start_, list_;
};

}  // namespace opticl::classify

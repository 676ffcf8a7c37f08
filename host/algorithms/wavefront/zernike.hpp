#pragma once

#include "algorithms/basic/frames.hpp"

namespace opticl {

/// Fits Noll's first terms to each phase map, over that frame's own pupil. The device forms the normal equations, in
/// pieces short enough for single precision; the host adds those up and solves.
class ZernikeFit {
 public:
  ZernikeFit(const Device& device, const Frames& phases, int terms, std::optional<double> radius);

  void enqueue(Queue& queue, const DeviceArray& phase) const;
  /// Refuses more terms than the pupil can tell apart.
  Report report(Queue& queue) const;

 private:
  void multiply(Queue& queue, int first, int count) const;

  Frames phases_;
  int terms_;
  float radius_;
  int piece_cells_;
  int pieces_;
  DeviceArray circle_, design_, products_;
  Kernel find_circle_, fill_design_;
};

}  // namespace opticl

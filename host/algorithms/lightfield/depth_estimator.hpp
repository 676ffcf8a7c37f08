#pragma once

#include <opticl/lightfield.hpp>

namespace opticl {

/// One method of finding depth, planned for one input.
class DepthEstimator {
 public:
  virtual ~DepthEstimator() = default;
  /// The picture and the confidence may be empty.
  virtual void enqueue(Queue& queue, const DeviceArray& input, const DeviceArray& disparity, const DeviceArray& picture,
                       const DeviceArray& confidence) = 0;
  /// The disparities that it tries.
  virtual Sweep planes() const = 0;
};

/// (P, H, W), or (P, H, W, C) with up to four channels.
inline bool is_stack(const ArraySpec& spec) { return spec.rank() == 3 || (spec.rank() == 4 && spec.shape[3] <= 4); }

/// So many that the outermost view moves by a quarter of a pixel from one to the next, up to 1024.
Sweep planes_for(const ArraySpec& light_field, Interval range);

std::unique_ptr<DepthEstimator> plan_sweep(const Device& device, const ArraySpec& light_field,
                                           const DepthOptions& options);
std::unique_ptr<DepthEstimator> plan_focus(const Device& device, const ArraySpec& input, const DepthOptions& options);

}  // namespace opticl

#pragma once

#include "algorithms/common/semi_global.hpp"
#include "algorithms/lightfield/light_field.hpp"

namespace opticl {

/// What a plan depends on in the views' values.
struct Sighting {
  ViewMask used;
  bool has_weights = false;
  /// Empty for the method's own.
  std::optional<Interval> range;
  GridOrder order;
};

struct DepthMaps {
  /// The last two may be empty.
  DeviceArray disparity, picture, confidence;
};

/// One method of finding depth, planned for one input.
class DepthEstimator {
 public:
  virtual ~DepthEstimator() = default;
  virtual void enqueue(Queue& queue, const DeviceArray& input, const DepthMaps& maps, bool may_wait) = 0;
  /// The disparities that it tries.
  virtual Sweep planes() const = 0;
  virtual Report report(Queue& /*queue*/) const { return {}; }
};

/// From costs to disparities: semi-global aggregation, a fit between planes, and a weighted median.
class Winners {
 public:
  /// Takes what memory is left, so make it last.
  Winners(const Device& device, int width, int height, Sweep planes);

  /// (H, W, 4) float32 and (H, W) bytes, whose edges the disparities follow. They start out flat.
  const DeviceArray& colours() const { return colours_; }
  const DeviceArray& guide() const { return guide_; }
  /// A pixel's bytes in the costs.
  int stride() const { return 16 * volume_.chunks(); }

  void enqueue(Queue& queue, const std::function<void(const Rect& tile, const DeviceArray& costs)>& fill_costs,
               const DepthMaps& maps) const;

 private:
  Sweep planes_;
  DeviceArray colours_, guide_, picks_;
  SemiGlobal volume_;
  Kernel pick_, smooth_;
};

inline float step_of(const Sweep& planes) {
  return static_cast<float>((planes.last - planes.first) / (planes.count - 1));
}

/// (P, H, W), or (P, H, W, C) with up to four channels.
inline bool is_stack(const ArraySpec& spec) { return spec.rank() == 3 || (spec.rank() == 4 && spec.shape[3] <= 4); }

inline Interval default_range(std::optional<DepthMethod> method) {
  return method == DepthMethod::sweep ? Interval{-2, 2} : Interval{-1, 1};
}

/// So many that the outermost view moves by a quarter of a pixel from one to the next, up to 1024.
Sweep planes_for(const LightField& field, const ViewMask& used, Interval range);

std::unique_ptr<DepthEstimator> plan_sweep(const Device& device, const ArraySpec& light_field,
                                           const DepthOptions& options, const Sighting& sighting);
std::unique_ptr<DepthEstimator> plan_focus(const Device& device, const ArraySpec& input, const DepthOptions& options,
                                           const Sighting& sighting);

}  // namespace opticl

#pragma once

#include "algorithms/lightfield/light_field.hpp"

namespace opticl {

/// Matches scattered patches among the views near the middle, over a wide range, to see how the scene lies.
class Probe {
 public:
  struct Findings {
    /// Of the patches that matched clearly, rising.
    Numbers disparities;
    /// The grid's rows and its columns give opposite signs.
    bool signs_disagree = false;
    /// Many patches have texture, and hardly any of them matched.
    bool views_disagree = false;

    /// Without the few at each end that may be chance.
    std::optional<Interval> range() const;
  };

  Probe(const Device& device, const LightField& field, const ViewMask& used, std::optional<Flip> flip);
  /// Waits for the device.
  Findings run(Queue& queue, const DeviceArray& views) const;

 private:
  LightField field_;
  int reference_ = -1;
  DeviceArray partners_, costs_, picks_;
  Kernel compare_, pick_;
};

}  // namespace opticl

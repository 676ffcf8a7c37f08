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
    /// The views move down along a row of the grid, and across along a column.
    bool exchanged = false;
    /// Many patches have texture, and hardly any of them matched.
    bool views_disagree = false;

    /// Without the few at each end that may be chance.
    std::optional<Interval> range() const;
    /// Of a grid that was `given` in one order and `used` in another, or whose signs disagree.
    std::optional<std::string> warning(const GridOrder& given, const GridOrder& used) const;
  };

  /// One that is `only_for_order` looks at fewer patches, over a shorter range.
  Probe(const Device& device, const LightField& field, const ViewMask& used, const GridOrder& order,
        bool only_for_order = false);
  /// Waits for the device.
  Findings run(Queue& queue, const DeviceArray& views) const;

 private:
  LightField field_;
  int reference_ = -1;
  DeviceArray partners_, costs_, picks_;
  Kernel compare_, pick_;
};

}  // namespace opticl

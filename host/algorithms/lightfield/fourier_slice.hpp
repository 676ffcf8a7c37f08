#pragma once

#include <opticl/fft.hpp>

#include "algorithms/lightfield/light_field.hpp"

namespace opticl {

/// Refocuses through one 4D transform of each channel, and a 2D slice of it for each plane.
class FourierSlice final : public Refocuser {
 public:
  FourierSlice(const Device& device, const LightField& field, const std::vector<double>& disparities,
               const ViewMask& used, FftBackend backend);
  void enqueue(Queue& queue, const DeviceArray& views, const DeviceArray& stack) const override;

  static int halo(const LightField& field, const std::vector<double>& disparities);
  static std::vector<std::int64_t> scratch_bytes(const LightField& field, const std::vector<double>& disparities,
                                                 FftBackend backend);

  struct Size {
    int grid_rows, grid_columns, height, width;
  };

 private:
  int channels_, planes_;
  Size size_, padded_;
  std::shared_ptr<const FftPlan> forward_, inverse_;
  DeviceArray weights_, table_, disparities_, field_, spectrum_, slices_, pictures_;
  Kernel pad_, cut_, crop_;
};

}  // namespace opticl

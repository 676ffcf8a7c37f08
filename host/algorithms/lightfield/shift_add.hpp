#pragma once

#include "algorithms/lightfield/light_field.hpp"

namespace opticl {

/// Refocuses by averaging bilinear samples of any of the views.
class ShiftAdd final : public Refocuser {
 public:
  /// How many pixels further along an axis one plane's sample lies, in one of so many rows or columns of views.
  using Offset = std::function<double(int plane, int view, int views)>;

  ShiftAdd(const Device& device, const LightField& field, int planes, const Offset& offset, const ViewMask& used,
           const FocalStackOptions& options);
  void enqueue(Queue& queue, const DeviceArray& views, const DeviceArray& stack) const override;

  static int halo(const LightField& field, const std::vector<double>& disparities);
  static std::vector<std::int64_t> scratch_bytes(const Device& device, const LightField& field, int planes);

 private:
  LightField field_;
  int planes_, pitch_, rows_per_item_, lanes_;
  DeviceArray used_, shifts_, padded_, sums_, counts_;
  Kernel add_columns_, add_rows_;
  std::optional<RowPadder> pad_;
};

}  // namespace opticl

#pragma once

#include <opticl/device.hpp>

namespace opticl {

/// The axes of a (V, U, H, W[, C]) array, by name.
struct LightField {
  /// Refuses other shapes, and sizes beyond the kernels' indices.
  explicit LightField(const ArraySpec& spec);

  int row_values() const { return width * channels; }
  LightField with_height(int rows) const;

  DType dtype;
  int grid_rows = 0;
  int grid_columns = 0;
  int height = 0;
  int width = 0;
  int channels = 1;
};

/// One method of making a focal stack, planned for one light field.
class Refocuser {
 public:
  virtual ~Refocuser() = default;
  virtual void enqueue(Queue& queue, const DeviceArray& views, const DeviceArray& stack) const = 0;
};

}  // namespace opticl

#pragma once

#include <opticl/array.hpp>

namespace opticl {

/// An array in a device's memory, made by Device::allocate. Copies share their values; the last one returns the
/// memory to the device's pool.
class DeviceArray {
 public:
  DeviceArray() = default;
  DeviceArray(ArraySpec spec, std::shared_ptr<void> buffer) : spec_(std::move(spec)), buffer_(std::move(buffer)) {}

  const ArraySpec& spec() const { return spec_; }
  const Shape& shape() const { return spec_.shape; }
  DType dtype() const { return spec_.dtype; }
  bool empty() const { return spec_.empty(); }
  /// The cl_mem.
  void* handle() const { return buffer_.get(); }
  /// The start of the same memory, seen as another type or shape.
  DeviceArray viewed_as(ArraySpec spec) const;

 private:
  ArraySpec spec_;
  std::shared_ptr<void> buffer_;
};

using DeviceArrays = std::vector<DeviceArray>;

}  // namespace opticl

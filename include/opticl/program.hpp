#pragma once

#include <array>
#include <concepts>
#include <map>
#include <opticl/array.hpp>
#include <opticl/discovery.hpp>

namespace opticl {

/// A number of work-items along each axis.
struct Extent {
  std::int64_t x = 1;
  std::int64_t y = 1;
  std::int64_t z = 1;

  std::int64_t count() const { return x * y * z; }
};

/// The text of a macro, written the same in every locale.
struct Macro {
  template <std::integral T>
  Macro(T value) : text(std::to_string(value)) {}
  Macro(double value);
  Macro(const char* code) : text(code) {}
  Macro(std::string code) : text(std::move(code)) {}
  /// The OpenCL C name of the type.
  Macro(DType dtype);
  /// An array's initialiser.
  Macro(const std::vector<int>& values);

  std::string text;
};

using Macros = std::map<std::string, Macro>;

/// An entry point of a program, with the work-group shape that it runs in. Use it from one thread at a time.
struct Kernel {
  std::string name;
  Extent group;
  /// The cl_kernel.
  std::shared_ptr<void> handle;
};

/// A compiled .cl file, made by Device::program.
class Program {
 public:
  Program(DeviceInfo device, std::shared_ptr<void> handle) : device_(std::move(device)), handle_(std::move(handle)) {}

  /// `group` is a wish: it is halved until the device and the kernel allow it. A kernel that declares
  /// `reqd_work_group_size` gets that shape instead.
  Kernel kernel(const std::string& name, Extent group = {64}) const;

 private:
  DeviceInfo device_;
  std::shared_ptr<void> handle_;
};

}  // namespace opticl

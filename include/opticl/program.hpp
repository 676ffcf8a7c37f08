#pragma once

#include <array>
#include <concepts>
#include <future>
#include <map>
#include <opticl/array.hpp>
#include <opticl/discovery.hpp>

namespace opticl {

/// The operations that a work-item is taken to need, unless its launch says otherwise.
constexpr double light_cost = 1000;

/// A number of work-items along each axis.
struct Extent {
  std::int64_t x = 1;
  std::int64_t y = 1;
  std::int64_t z = 1;
  /// About the most operations that one of them takes.
  double cost = light_cost;

  std::int64_t count() const { return x * y * z; }
};

/// Work whose items each loop through so many operations.
inline Extent costing(double operations, Extent work) { return {work.x, work.y, work.z, light_cost + operations}; }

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
class Kernel {
 public:
  struct Built {
    std::string name;
    Extent group;
    /// The cl_kernel.
    std::shared_ptr<void> handle;
    /// Its program never asks for a launch's size or for get_group_id, so a long launch may run in pieces.
    bool divisible = false;
  };

  Kernel() = default;
  explicit Kernel(std::shared_future<Built> built) : built_(std::move(built)) {}

  bool empty() const { return !built_.valid(); }
  /// Waits, if its program is still being compiled.
  const Built& built() const { return built_.get(); }
  const Extent& group() const { return built().group; }

  /// The work of so many groups, each of which shares out `operations`.
  Extent groups(Extent count, double operations = 0) const {
    return costing(operations / static_cast<double>(group().count()), {count.x * group().x, count.y, count.z});
  }

 private:
  std::shared_future<Built> built_;
};

/// A compiled .cl file, made by Device::program.
class Program {
 public:
  struct Built {
    DeviceInfo device;
    /// The cl_program.
    std::shared_ptr<void> handle;
    bool divisible = false;
  };

  explicit Program(std::shared_future<Built> built) : built_(std::move(built)) {}

  /// `group` is a wish: it is halved until the device and the kernel allow it. A kernel that declares
  /// `reqd_work_group_size` gets that shape instead.
  Kernel kernel(const std::string& name, Extent group = {64}) const;

 private:
  std::shared_future<Built> built_;
};

}  // namespace opticl

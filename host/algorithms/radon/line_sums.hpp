#pragma once

#include <opticl/radon.hpp>

#include "algorithms/radon/shared_runs.hpp"

namespace opticl {

/// The 2D transform of some pictures, and its adjoint. It works on float32 sums (4 B, N, 2N - 1), whose offsets come
/// last so that a stage reads along rows.
class LineSums {
 public:
  /// `picture` and `stored` are the types that `transform` and `load` are given.
  LineSums(const Device& device, int pictures, int n, DType picture, DType stored, RadonLayout layout);

  int pictures() const { return sums_[0].shape()[0] / 4; }
  int side() const { return sums_[0].shape()[1]; }
  /// What `transform` and `load` fill, and `store` and `backproject` take. The last spoils it.
  const DeviceArray& sums() const { return sums_[0]; }

  void transform(Queue& queue, const DeviceArray& pictures, int width, int height) const;
  void backproject(Queue& queue, const DeviceArray& pictures) const;
  /// From and to (B, 4, 2N - 1, N), in the layout.
  void load(Queue& queue, const DeviceArray& stored) const;
  void store(Queue& queue, const DeviceArray& stored) const;
  /// Either may be empty.
  void describe(Queue& queue, const DeviceArray& angles, const DeviceArray& offsets) const;

 private:
  /// Returns which of the two arrays has the result.
  int run_stages(Queue& queue, int from, bool adjoint) const;

  std::array<DeviceArray, 2> sums_;
  /// Each stage's block and base.
  std::vector<std::array<int, 2>> stages_;
  std::optional<SharedRuns> shared_runs_;
  std::map<std::string, Kernel> kernels_;
};

/// The blocks and bases of the stages that join `length` samples. The smallest factor joins last.
std::vector<std::array<int, 2>> stages_joining(int length);

}  // namespace opticl

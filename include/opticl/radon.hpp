#pragma once

#include <opticl/algorithm.hpp>

namespace opticl {

struct RadonOptions {
  bool adjoint = false;
  std::optional<LastAxis> last_axis;
};

/// Sums a 2D, 3D or 4D array along discrete lines or planes, to float32. With L the focal stack's discrete line:
///
///     (y, x)            -> (quadrant, d, s)   y = L(s, x) + d - (N - 1), after padding to N x N
///     (z, y, x)         -> (d, s2, s1)        z = L(s1, x) + L(s2, y) + d - (X - 1) - (Y - 1)
///     (u1, u2, x1, x2)  -> (s1, s2, d1, d2)   xi = L(si, ui) + di - (Ui - 1)
///
/// Quadrant 1 is of the transposed picture, and 2 and 3 are 0 and 1 of that picture upside down.
class Radon : public Algorithm {
 public:
  using Options = RadonOptions;
  static const Declaration<Options>& declaration();

  Radon(const Device& device, const ArraySpec& array, const Options& options = {});
  ~Radon() override;

 private:
  void schedule(Queue& queue, const DeviceArrays& inputs, const DeviceArrays& outputs) override;

  struct Plan;
  std::unique_ptr<Plan> plan_;
};

}  // namespace opticl

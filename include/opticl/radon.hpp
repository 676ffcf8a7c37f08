#pragma once

#include <opticl/fft.hpp>

namespace opticl {

enum class RadonLayout { opticl, adrt };

struct RadonOptions {
  bool adjoint = false;
  std::optional<LastAxis> last_axis;
  /// Gives the picture (N, N) whose sums are nearest to those of a 2D transform.
  bool inverse = false;
  /// Three axes are pictures (B, H, W), and no volume.
  bool batch = false;
  RadonLayout layout = RadonLayout::opticl;
  FftBackend fft = FftBackend::vkfft;
  bool angles = false;
  bool offsets = false;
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

  Report report() const override;

 private:
  void schedule(Queue& queue, const DeviceArrays& inputs, const DeviceArrays& outputs) override;
  void complete(Queue& queue, const DeviceArrays& inputs, const DeviceArrays& outputs) override;
  std::vector<std::string> inspect() const override;

  struct Plan;
  std::unique_ptr<Plan> plan_;
};

}  // namespace opticl

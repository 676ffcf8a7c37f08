#pragma once

#include <opticl/algorithm.hpp>

/// A light field is (V, U, H, W[, C]). A point at (x, y) with disparity d appears in view (v, u) at
/// (x - d (u - uc), y - d (v - vc)), where (vc, uc) is the middle of the grid.
namespace opticl {

enum class FocalMethod { afst, shift_add };

struct FocalStackOptions {
  /// By default afst, unless the grid is not square or another option needs shift-add.
  std::optional<FocalMethod> method;
  std::optional<Sweep> disparities;
  /// The radius, in view steps, within which views are used.
  std::optional<double> aperture;
};

/// Refocuses a light field of uint8, uint16 or float32 to a float32 stack (P, H, W[, C]).
/// One that is too large for the device works through `run` alone, in strips.
class FocalStack : public Algorithm {
 public:
  using Options = FocalStackOptions;
  static const Declaration<Options>& declaration();

  FocalStack(const Device& device, const ArraySpec& light_field, const Options& options = {});
  ~FocalStack() override;

  const std::vector<double>& disparities() const;
  int strips() const;
  Report report() const override;
  std::vector<std::string> labels(int output) const override;

 private:
  void schedule(Queue& queue, const DeviceArrays& inputs, const DeviceArrays& outputs) override;
  void stream(const HostArrays& inputs, const HostArrays& outputs) override;

  struct Plan;
  std::unique_ptr<Plan> plan_;
};

struct LightFieldSceneOptions {
  GridSize views{9, 9};
  GridSize size{256, 256};
  double max_disparity = 1;
  double noise = 0;
  bool grey = false;
  int seed = 1;
};

/// Renders a uint8 light field of layers that hide each other, and the true disparity of its centre view.
class LightFieldScene : public Algorithm {
 public:
  using Options = LightFieldSceneOptions;
  static const Declaration<Options>& declaration();

  explicit LightFieldScene(const Device& device, const Options& options = {});

 private:
  void schedule(Queue& queue, const DeviceArrays& inputs, const DeviceArrays& outputs) override;

  Options options_;
  DeviceArray layers_;
  Kernel render_views_;
  Kernel render_disparity_;
};

}  // namespace opticl

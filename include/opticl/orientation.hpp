#pragma once

#include <opticl/algorithm.hpp>

namespace opticl {

struct OrientOptions {
  Scene photographs;
  std::optional<ControlPoints> gcp;
  /// Names, parted by commas.
  std::optional<std::string> check_points;
  /// Horizontal and vertical, in m.
  std::optional<Numbers> gps_accuracy;
  std::optional<std::string> crs;
  /// For the job, which reads the photographs.
  std::optional<std::string> images;
  /// For photographs that say nothing of their lens, or have poses from a table: mm and um.
  std::optional<double> focal_length;
  std::optional<double> pixel_size;
  bool summary = false;
};

/// Finds the poses and the lenses of a block of photographs. Planning does the work, since the outputs depend on it.
/// The first output is float64 (N, 6): X, Y, Z, and omega, phi and kappa in degrees. Its value is the Scene.
class Orient : public Algorithm {
 public:
  using Options = OrientOptions;
  static const Declaration<Options>& declaration();

  Orient(const Device& device, const Options& options);

  const Scene& scene() const { return scene_; }
  Report report() const override { return report_; }
  Value value(int output) const override;
  std::vector<std::string> labels(int output) const override;

 private:
  void schedule(Queue& queue, const DeviceArrays& inputs, const DeviceArrays& outputs) override;

  Scene scene_;
  Report report_;
  HostArray poses_, summary_;
};

}  // namespace opticl

#pragma once

#include <opticl/algorithm.hpp>

/// Features of photographs, and their matches.
namespace opticl {

constexpr int descriptor_length = 128;

struct FeatureOptions {
  /// By default one for 160 pixels, from 512 to 8000.
  std::optional<int> count;
};

/// Extrema of differences of Gaussians, spread over a picture (H, W[, C]), with RootSIFT descriptors. `features` is
/// float32 (N, 4): x, y, scale and angle, the strongest of each part of the picture first, and NaN in rows left over.
/// `descriptors` is uint8 (N, 128). A run waits once, to choose among the extrema.
class Features : public Algorithm {
 public:
  using Options = FeatureOptions;
  static const Declaration<Options>& declaration();

  Features(const Device& device, const ArraySpec& picture, const Options& options = {});
  ~Features() override;

 private:
  void schedule(Queue& queue, const DeviceArrays& inputs, const DeviceArrays& outputs) override;

  struct Plan;
  std::unique_ptr<Plan> plan_;
};

struct FeatureMatchOptions {
  /// Of the nearest descriptor's distance to the second nearest's.
  double ratio = 0.8;
};

/// Gives int32 (N): for each row of the first descriptors, its row among the second or -1. Each must be the other's
/// nearest, by the ratio.
class FeatureMatch : public Algorithm {
 public:
  using Options = FeatureMatchOptions;
  static const Declaration<Options>& declaration();

  FeatureMatch(const Device& device, const std::vector<ArraySpec>& descriptors, const Options& options = {});

 private:
  void schedule(Queue& queue, const DeviceArrays& inputs, const DeviceArrays& outputs) override;
  void search(Queue& queue, const DeviceArray& queries, const DeviceArray& others, const DeviceArray& rows);

  float ratio_;
  bool in_lanes_;
  int parts_;
  DeviceArray widened_, nearest_, proposals_, proposal_count_;
  Kernel widen_, search_, propose_, confirm_;
};

}  // namespace opticl

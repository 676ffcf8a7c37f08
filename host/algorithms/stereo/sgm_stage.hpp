#pragma once

#include "algorithms/common/semi_global.hpp"
#include "algorithms/stereo/levels.hpp"
#include "algorithms/stereo/speckles.hpp"

namespace opticl::stereo {

/// Semi-global matching at one size. A wide range is first matched at half that size, by another stage, and each
/// pixel is then searched in a window of levels.
class SgmStage {
 public:
  /// The pictures are reduced `downsample` times.
  SgmStage(const Device& device, const MatchJob& job, const MatcherOptions& options, int downsample = 1);
  /// Takes what memory is left, so call it last.
  void plan_volumes(const Device& device, SharedVolumes* shared);

  /// `confidence` may be empty.
  void enqueue(Queue& queue, const DeviceArray& left, const DeviceArray& right, const DeviceArray& confidence) const;
  const DeviceArray& disparity() const { return right_.grey(); }

  const Levels& left() const { return left_; }
  const Levels& right() const { return right_; }
  /// Four arrays with a word or more for each pixel, which are free after `enqueue`.
  std::array<DeviceArray, 4> spare() const { return {winners_, left_.grey(), right_keys_, left_codes_}; }

 private:
  void choose_windows(Queue& queue) const;

  Levels left_, right_;
  int width_, height_, lowest_, levels_, paths_;
  bool is_polished_;
  Penalties penalties_;
  DeviceArray left_codes_, right_codes_, winners_, right_keys_, windows_;
  SpeckleFilter speckles_;
  std::unique_ptr<SgmStage> coarser_;
  std::optional<SemiGlobal> volume_;
  Kernel soften_, census_, costs_, find_, check_, median_, find_thin_, choose_;
};

}  // namespace opticl::stereo

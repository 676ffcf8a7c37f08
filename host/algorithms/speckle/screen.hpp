#pragma once

#include "algorithms/basic/frames.hpp"
#include "algorithms/speckle/layout.hpp"

namespace opticl::speckle {

/// The macros with which kernels read a burst.
Macros burst_macros(DType dtype, bool corrected);

/// Drops blank and cut-off frames, and ranks the rest by sharpness.
class FrameScreen {
 public:
  FrameScreen(const Device& device, const Frames& frames, const Macros& source, double keep);

  /// Looks at the rows that the burst holds. All of them must have been seen before `select`.
  void measure(Queue& queue, const Burst& burst) const;
  /// Fills the burst's selection and slots, and starts the tiles' records.
  void select(Queue& queue, const Burst& burst, const Tiling& tiling, const DeviceArray& tiles) const;
  void copy_best(Queue& queue, const Burst& burst, const DeviceArray& best) const;
  /// Counted from 0. Waits for the queue.
  std::vector<double> bad_frames(Queue& queue) const;

  static constexpr int block = 8;

 private:
  Frames frames_;
  float keep_;
  DeviceArray blocks_, typical_, totals_, scores_;
  Kernel measure_blocks_, typical_blocks_, measure_frames_, select_frames_, start_tiles_, copy_best_;
};

}  // namespace opticl::speckle

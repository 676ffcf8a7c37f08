#pragma once

#include <opticl/integers.hpp>

namespace opticl::stereo {

/// Turns regions of fewer than `least` values into NaN. Neighbours within `tolerance` belong together.
class SpeckleFilter {
 public:
  SpeckleFilter(const Device& device, int width, int height, int least, float tolerance)
      : width_(width), height_(height), least_(least), tolerance_(tolerance) {
    for (DeviceArray* array : {&parents_, &lengths_, &sizes_}) *array = device.allocate(DType::int32, {height, width});
    const Program program = device.program("stereo/speckles.cl");
    start_ = program.kernel("start_regions", {64, 4});
    join_ = program.kernel("join_regions", {64, 4});
    count_ = program.kernel("count_regions", {32, 4});
    drop_ = program.kernel("drop_small_regions", {256});
  }

  void enqueue(Queue& queue, const DeviceArray& values) const {
    if (least_ <= 1) return;
    const int count = width_ * height_;
    queue.fill(sizes_);
    queue.launch(start_, costing(200, {width_, height_}), values, width_, height_, tolerance_, parents_, lengths_);
    queue.launch(join_, {width_, height_}, values, width_, height_, tolerance_, parents_);
    queue.launch(count_, costing(1000, {divide_up(width_, 16), height_}), parents_, lengths_, width_, height_, least_,
                 sizes_);
    queue.launch(drop_, {count}, parents_, sizes_, count, least_, values);
  }

 private:
  int width_, height_, least_;
  float tolerance_;
  DeviceArray parents_, lengths_, sizes_;
  Kernel start_, join_, count_, drop_;
};

}  // namespace opticl::stereo

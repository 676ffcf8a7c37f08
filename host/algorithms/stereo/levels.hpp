#pragma once

#include "algorithms/stereo/matcher.hpp"

namespace opticl::stereo {

/// A picture in grey, and as bytes from 1 to 255 whose rows are padded to a multiple of 8, and by 16 more zeros.
class Levels {
 public:
  Levels(const Device& device, const ArraySpec& picture, int downsample);

  void make_grey(Queue& queue, const DeviceArray& picture) const;
  /// With the histogram of `model`, which is this or has made its bytes already.
  void make_bytes(Queue& queue, const Levels& model) const;

  /// Three bytes to a word, after `make_bytes`.
  void make_colours(Queue& queue, const DeviceArray& picture, const DeviceArray& colours) const;

  const DeviceArray& grey() const { return grey_; }
  const DeviceArray& bytes() const { return bytes_; }

  struct Size {
    int width, height, pitch;
  };
  const Size& size() const { return size_; }

 private:
  PictureShape source_;
  int downsample_;
  Size size_;
  DeviceArray grey_, bytes_, range_, cumulative_, table_;
  Kernel to_grey_, sample_, match_, to_bytes_, to_colours_;
};

}  // namespace opticl::stereo

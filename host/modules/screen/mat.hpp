#pragma once

#include <opencv2/core/mat.hpp>
#include <opticl/array.hpp>

namespace opticl::io {

/// OpenCV's view of an (H, W[, C]) array of uint8, uint16 or float32.
inline cv::Mat mat_of(const HostArray& array) {
  const int depth = array.dtype() == DType::uint8 ? CV_8U : array.dtype() == DType::uint16 ? CV_16U : CV_32F;
  const int channels = array.spec().rank() == 3 ? array.shape()[2] : 1;
  return {array.shape()[0], array.shape()[1], CV_MAKETYPE(depth, channels), array.bytes().data()};
}

}  // namespace opticl::io

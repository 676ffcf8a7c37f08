#include "algorithms/saliency/faces.hpp"

#include <opencv2/core/ocl.hpp>
#include <opencv2/objdetect.hpp>
#include <opticl/fail.hpp>

namespace opticl::saliency {
namespace {

std::vector<Face> find_faces(const HostArray& grey) {
  constexpr double scale_step = 1.1;
  constexpr int least_agreeing = 3;
  // OpenCV would open a device of its own.
  cv::ocl::setUseOpenCL(false);
  thread_local cv::CascadeClassifier cascade;
  if (cascade.empty() && !cascade.load(OPTICL_FACE_CASCADE))
    fail("faces need {}, which comes with opencv-data", OPTICL_FACE_CASCADE);
  std::vector<cv::Rect> boxes;
  cascade.detectMultiScale(cv::Mat(grey.shape()[0], grey.shape()[1], CV_8U, grey.bytes().data()), boxes, scale_step,
                           least_agreeing);
  std::vector<Face> faces;
  for (const cv::Rect& box : boxes)
    faces.push_back({box.x + (box.width - 1) / 2.0, box.y + (box.height - 1) / 2.0, 1.0 * box.width});
  return faces;
}

}  // namespace
}  // namespace opticl::saliency

extern "C" const opticl::saliency::FacesModule opticl_faces{opticl::saliency::find_faces};

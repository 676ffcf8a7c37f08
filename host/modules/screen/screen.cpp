#include <opticl/fail.hpp>

#include <opencv2/highgui.hpp>
#include <opencv2/imgproc.hpp>
#include <opencv2/videoio.hpp>

#include "io/modules.hpp"
#include "modules/screen/mat.hpp"

namespace opticl::io {
namespace {

cv::Mat bgr_of(const HostArray& picture) {
  cv::Mat bgr;
  cv::cvtColor(mat_of(picture), bgr, picture.spec().rank() == 3 ? cv::COLOR_RGB2BGR : cv::COLOR_GRAY2BGR);
  return bgr;
}

Video open_camera(int number) {
  const auto capture = std::make_shared<cv::VideoCapture>(number, cv::CAP_V4L2);
  if (!capture->isOpened()) refuse("there is no such camera, or it is in use");
  const double rate = capture->get(cv::CAP_PROP_FPS);
  return {.frames_per_second = rate > 0 && rate < 1e4 ? rate : 25, .next_frame = [capture] {
            cv::Mat bgr;
            if (!capture->read(bgr)) return Frame();
            const HostArray rgb(DType::uint8, {bgr.rows, bgr.cols, 3});
            cv::cvtColor(bgr, mat_of(rgb), cv::COLOR_BGR2RGB);
            return Frame{{rgb, true}};
          }};
}

Key show_in_window(const HostArray& picture, const std::string& title, bool wait) {
  cv::imshow("opticl", bgr_of(picture));
  cv::setWindowTitle("opticl", title);
  do {
    const int key = cv::waitKey(wait ? 50 : 1);
    if (key == 'q' || key == 27 || cv::getWindowProperty("opticl", cv::WND_PROP_VISIBLE) == 0) return Key::close;
    if (key == 'n' || key == ' ' || key == '\t') return Key::next;
    if (key == 'p' || key == '\b') return Key::previous;
  } while (wait);
  return Key::none;
}

}  // namespace
}  // namespace opticl::io

extern "C" const opticl::io::ScreenModule opticl_screen{opticl::io::open_camera, opticl::io::show_in_window};

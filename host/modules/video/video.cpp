#include <opencv2/highgui.hpp>
#include <opencv2/imgproc.hpp>
#include <opencv2/videoio.hpp>

#include "io/modules.hpp"
#include "modules/pictures/mat.hpp"
#include "runtime/fail.hpp"

namespace opticl::io {
namespace {

cv::Mat bgr_of(const HostArray& picture) {
  cv::Mat bgr;
  cv::cvtColor(mat_of(picture), bgr, picture.spec().rank() == 3 ? cv::COLOR_RGB2BGR : cv::COLOR_GRAY2BGR);
  return bgr;
}

Video open_capture(const Path& path, std::optional<int> camera) {
  const auto capture = std::make_shared<cv::VideoCapture>();
  if (camera) capture->open(*camera, cv::CAP_V4L2);
  if (!camera) capture->open(std::filesystem::absolute(path).string(), cv::CAP_FFMPEG);
  if (!capture->isOpened())
    refuse("{}",
           camera ? "there is no such camera, or it is in use" : "it is damaged, or not a video that can be decoded");
  const double rate = capture->get(cv::CAP_PROP_FPS);
  return {[capture] {
            cv::Mat bgr;
            if (!capture->read(bgr)) return HostArray();
            HostArray frame(DType::uint8, {bgr.rows, bgr.cols, 3});
            cv::cvtColor(bgr, mat_of(frame), cv::COLOR_BGR2RGB);
            return frame;
          },
          std::max<std::int64_t>(std::lround(capture->get(cv::CAP_PROP_FRAME_COUNT)), 0),
          rate > 0 && rate < 1e4 ? rate : 25,
          {path}};
}

std::function<void(const HostArray&)> create_video(const Path& path, const ArraySpec& picture,
                                                   double frames_per_second) {
  const std::string extension = extension_of(path), code = extension == ".avi"    ? "MJPG"
                                                           : extension == ".webm" ? "VP80"
                                                                                  : "mp4v";
  const auto writer = std::make_shared<cv::VideoWriter>(
      path.string(), cv::CAP_FFMPEG, cv::VideoWriter::fourcc(code[0], code[1], code[2], code[3]), frames_per_second,
      cv::Size(picture.shape[1], picture.shape[0]));
  if (!writer->isOpened()) refuse("no encoder is at hand for {}; use .mp4 or .avi", extension);
  return [writer, path, written = 0](const HostArray& frame) mutable {
    if (!frame.empty()) return ++written, writer->write(bgr_of(frame));
    // OpenCV does not report a full disk, so the frames are counted again.
    writer->release();
    cv::VideoCapture check(path.string(), cv::CAP_FFMPEG);
    if (check.get(cv::CAP_PROP_FRAME_COUNT) < written - 1)
      fail("the video could not be written whole; is the disk full?");
  };
}

bool show_picture(const HostArray& picture, bool wait) {
  cv::imshow("opticl", bgr_of(picture));
  for (;;) {
    const int key = cv::waitKey(wait ? 50 : 1);
    if (key == 'q' || key == 27 || cv::getWindowProperty("opticl", cv::WND_PROP_VISIBLE) == 0) return false;
    if (!wait) return true;
  }
}

}  // namespace
}  // namespace opticl::io

extern "C" const opticl::io::VideoModule opticl_video{opticl::io::open_capture, opticl::io::create_video,
                                                      opticl::io::show_picture};

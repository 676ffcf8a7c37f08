// Follows the focus of attention through a video, with frames in cv::Mat: camera VIDEO.
#include <iostream>
#include <opencv2/imgproc.hpp>
#include <opencv2/videoio.hpp>
#include <opticl/saliency.hpp>

int main(int argc, char** argv) try {
  cv::VideoCapture video = argc > 1 ? cv::VideoCapture(argv[1]) : cv::VideoCapture(0);
  cv::Mat bgr;
  if (!video.read(bgr)) throw opticl::InputError("there are no frames");

  const opticl::Device device = opticl::Device::open();
  const opticl::HostArray frame = device.pinned({opticl::DType::uint8, {bgr.rows, bgr.cols, 3}});
  opticl::Saliency saliency(device, frame.spec(), {.flicker = 1});
  const opticl::HostArray map = device.pinned(saliency.outputs()[0]);
  // OpenCV works straight in the pinned arrays.
  const cv::Mat rgb(bgr.size(), CV_8UC3, frame.bytes().data()), values(bgr.size(), CV_32F, map.bytes().data());
  do {
    cv::cvtColor(bgr, rgb, cv::COLOR_BGR2RGB);
    saliency.run({frame}, {map});
    cv::Point focus;
    cv::minMaxLoc(values, nullptr, nullptr, nullptr, &focus);
    std::cout << focus.x << ' ' << focus.y << '\n';
  } while (video.read(bgr));
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}

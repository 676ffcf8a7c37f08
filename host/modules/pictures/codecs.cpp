#include <opencv2/imgcodecs.hpp>
#include <opencv2/imgproc.hpp>

#include "io/formats.hpp"
#include "modules/pictures/mat.hpp"
#include "modules/pictures/pictures.hpp"
#include "runtime/fail.hpp"

namespace opticl::io {

Dataset read_picture(const InputFile& file, const ReadOptions& options) {
  if (file.size() > std::numeric_limits<int>::max()) refuse("the limit for this format is 2 GiB; use TIFF or .npy");
  std::string bytes = file.text(0, file.size());
  const bool grey = inspect_picture(file, bytes);
  cv::Mat decoded;
  try {
    decoded = cv::imdecode(cv::Mat(1, static_cast<int>(bytes.size()), CV_8U, bytes.data()),
                           cv::IMREAD_ANYDEPTH | cv::IMREAD_ANYCOLOR);
  } catch (const cv::Exception& error) {
    refuse("the picture cannot be decoded: {}", error.err);
  }
  if (decoded.empty()) refuse("the picture is damaged or truncated, and cannot be decoded");

  const bool colour = decoded.channels() > 1 && !grey;
  ArraySpec spec{decoded.depth() == CV_16U ? DType::uint16 : DType::uint8, {decoded.rows, decoded.cols}};
  if (colour) spec.shape.push_back(3);
  const HostArray array = allocate(options, spec);
  if (colour) {
    cv::cvtColor(decoded, mat_of(array), cv::COLOR_BGR2RGB);
  } else {
    cv::extractChannel(decoded, mat_of(array), 0);
  }
  return {array, colour};
}

void write_picture(const Path& path, const std::string& extension, const HostArray& picture) {
  const cv::Mat rgb = mat_of(picture);
  cv::Mat stored;
  if (rgb.channels() == 3) {
    cv::cvtColor(rgb, stored, extension == ".pgm" ? cv::COLOR_RGB2GRAY : cv::COLOR_RGB2BGR);
  } else if (extension == ".ppm") {
    cv::cvtColor(rgb, stored, cv::COLOR_GRAY2BGR);
  } else {
    stored = rgb;
  }
  std::vector<uchar> bytes;
  try {
    if (!cv::imencode(extension, stored, bytes)) fail("the picture cannot be encoded");
  } catch (const cv::Exception&) {
    refuse("{} cannot hold a picture of {} x {}; use .tif or .npy", extension, rgb.cols, rgb.rows);
  }
  write_file(path, {{reinterpret_cast<const char*>(bytes.data()), bytes.size()}});
}

}  // namespace opticl::io

extern "C" const opticl::io::PicturesModule opticl_pictures{opticl::io::read_picture, opticl::io::write_picture,
                                                            opticl::io::render, opticl::io::contact_sheet};

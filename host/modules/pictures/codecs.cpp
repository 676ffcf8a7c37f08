#include <opticl/fail.hpp>

#include <opencv2/imgcodecs.hpp>
#include <opencv2/imgproc.hpp>

#include "io/formats.hpp"
#include "modules/pictures/mat.hpp"
#include "modules/pictures/pictures.hpp"

namespace opticl::io {

Stored open_bmp(const OpenFile& file) {
  if (file->size() > std::numeric_limits<int>::max()) refuse("the limit for this format is 2 GiB; use TIFF or .npy");
  std::string bytes = file->text(0, file->size());
  const auto field = [&]<class T>(std::size_t at, T value) -> std::int64_t {
    if (at + sizeof value > bytes.size()) refuse("the file is truncated");
    return std::memcpy(&value, &bytes[at], sizeof value), value;
  };
  // OpenCV would complain of a short file on its own. OS/2's shorter header has sides below 65536.
  if (field(14, 0U) >= 40) {
    const std::int64_t width = field(18, 0), height = std::abs(field(22, 0)), compression = field(30, 0U);
    check_density(*file, width, height, 1 << 16);
    if (compression != 1 && compression != 2)
      file->expect(field(10, 0U),
                   {DType::uint8, checked_shape({height, (width * field(28, std::uint16_t{}) + 31) / 32 * 4})});
  }
  cv::Mat decoded;
  try {
    decoded = cv::imdecode(cv::Mat(1, static_cast<int>(bytes.size()), CV_8U, bytes.data()), cv::IMREAD_ANYCOLOR);
  } catch (const cv::Exception& error) {
    refuse("the picture cannot be decoded: {}", error.err);
  }
  if (decoded.empty()) refuse("the picture is damaged or truncated, and cannot be decoded");
  Stored stored{{DType::uint8, {decoded.rows, decoded.cols}}, [decoded](int /*first*/, const HostArray& whole) {
                  decoded.channels() > 1 ? cv::cvtColor(decoded, mat_of(whole), cv::COLOR_BGR2RGB)
                                         : decoded.copyTo(mat_of(whole));
                }};
  if ((stored.colour = decoded.channels() > 1)) stored.spec.shape.push_back(3);
  return stored;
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

std::map<std::string, Numbers> read_storage(const std::string& text) try {
  const cv::FileStorage file(text, cv::FileStorage::READ | cv::FileStorage::MEMORY);
  std::map<std::string, Numbers> entries;
  for (const cv::FileNode& node : file.root()) {
    Numbers& values = entries[node.name()];
    const cv::FileNode list = node.isMap() ? node["data"] : node;
    for (const cv::FileNode& value : list) {
      if (value.isInt() || value.isReal()) values.push_back(value.real());
    }
  }
  return entries;
} catch (const cv::Exception&) {
  refuse("it is neither Middlebury's calib.txt nor a file that OpenCV wrote");
}

}  // namespace opticl::io

extern "C" const opticl::io::PicturesModule opticl_pictures{
    opticl::io::open_bmp,      opticl::io::write_picture, opticl::io::render,      opticl::io::contact_sheet,
    opticl::io::join_pictures, opticl::io::shown_range,   opticl::io::read_storage};

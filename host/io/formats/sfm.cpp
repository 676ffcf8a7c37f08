// The cameras that structure from motion gives: COLMAP's models, and OpenSfM's reconstructions.
#include <Eigen/Geometry>
#include <fstream>
#include <nlohmann/json.hpp>
#include <opticl/fail.hpp>

#include "io/formats.hpp"
#include "io/rows.hpp"

namespace opticl::io {
namespace {

/// A point X is at `rotation` X + `translation` in a camera that looks along z, with y down.
/// A photograph, or only what its camera says of it.
struct Shot {
  Photograph photograph;
  /// The model's own name for the camera.
  std::string camera;
  Lens lens;
};

Shot posed(const std::string& file, const Eigen::Matrix3d& rotation, const Eigen::Vector3d& translation, Shot shot) {
  Photograph& photograph = shot.photograph;
  photograph.name = Path(file).stem().string();
  photograph.file = file;
  Eigen::Map<Eigen::Vector3d>(photograph.camera.position.data()) = -rotation.transpose() * translation;
  std::array<double, 9> rows{};
  Eigen::Map<Eigen::Matrix<double, 3, 3, Eigen::RowMajor>>(rows.data()) =
      rotation.transpose() * Eigen::Vector3d(1, -1, -1).asDiagonal();
  photograph.camera.turn_to(rows);
  if (!rotation.allFinite() || !translation.allFinite()) photograph.problem = "has a pose that is not all numbers";
  return shot;
}

Scene scene_of(std::vector<Shot> shots) {
  std::ranges::sort(shots, {}, [](const Shot& shot) { return shot.photograph.file; });
  Scene scene;
  std::map<std::string, int> lens_ids;
  for (Shot& shot : shots) {
    const int id = lens_ids.emplace(shot.camera, lens_ids.size() + 1).first->second;
    scene.lenses[id] = shot.lens;
    shot.photograph.lens_id = id;
    shot.photograph.key = static_cast<int>(scene.photographs.size()) + 1;
    scene.photographs.push_back(shot.photograph);
  }
  return scene;
}

Shape size_of_camera(double width, double height) {
  if (!(std::min(width, height) >= 1 && std::max(width, height) < 1e6))
    refuse("a camera has {} x {} pixels", width, height);
  return {static_cast<int>(height), static_cast<int>(width)};
}

struct ColmapModel {
  std::string name;
  /// One or two, and then the principal point.
  std::size_t focal_lengths;
  /// The terms of distortion, which are the first of the model's.
  std::size_t terms = 0;
  LensModel model = LensModel::ordinary;

  std::size_t parameters() const { return focal_lengths + 2 + terms; }
};

/// In the order of their numbers.
const std::vector<ColmapModel> colmap_models{{"SIMPLE_PINHOLE", 1},
                                             {"PINHOLE", 2},
                                             {"SIMPLE_RADIAL", 1, 1},
                                             {"RADIAL", 1, 2},
                                             {"OPENCV", 2, 4},
                                             {"OPENCV_FISHEYE", 2, 4, LensModel::fisheye},
                                             {"FULL_OPENCV", 2, 8},
                                             {"FOV", 2, 1, LensModel::field_of_view},
                                             {"SIMPLE_RADIAL_FISHEYE", 1, 1, LensModel::fisheye},
                                             {"RADIAL_FISHEYE", 1, 2, LensModel::fisheye},
                                             {"THIN_PRISM_FISHEYE", 2, 8, LensModel::thin_prism_fisheye},
                                             {"RAD_TAN_THIN_PRISM_FISHEYE", 2, 12, LensModel::fisheye624},
                                             {"SIMPLE_DIVISION", 1, 1, LensModel::division},
                                             {"DIVISION", 2, 1, LensModel::division},
                                             {"SIMPLE_FISHEYE", 1, 0, LensModel::fisheye},
                                             {"FISHEYE", 2, 0, LensModel::fisheye},
                                             {"EUCM", 2, 2, LensModel::unified}};

const ColmapModel& colmap_model(std::size_t number, const std::string& name) {
  if (name == "EQUIRECTANGULAR" || name == std::to_string(colmap_models.size()))
    refuse("its cameras are panoramas, and no lens shows all round; cut them into perspective pictures first");
  if (number >= colmap_models.size())
    refuse("the camera model {} is not known; 'colmap image_undistorter' removes it", name);
  return colmap_models[number];
}

Shot colmap_camera(const ColmapModel& model, double width, double height, const Numbers& values) {
  if (values.size() != model.parameters())
    refuse("a {} camera has {} parameters, and this one has {}", model.name, model.parameters(), values.size());
  const std::size_t after = model.focal_lengths;
  Lens lens{{values[0], values[after - 1]}, {values[after] - 0.5, values[after + 1] - 0.5}, {}, model.model};
  std::ranges::copy(std::span(values).last(model.terms), lens.distortion.begin());
  return {.photograph = {.size = size_of_camera(width, height)}, .lens = lens};
}

Shot colmap_image(const Numbers& pose, double camera, const std::string& name, const std::map<double, Shot>& cameras) {
  if (!cameras.contains(camera)) refuse("{} was taken by camera {}, which the model lacks", name, camera);
  Shot shot = cameras.at(camera);
  shot.camera = to_string(camera);
  return posed(name, Eigen::Quaterniond(pose[0], pose[1], pose[2], pose[3]).normalized().toRotationMatrix(),
               Eigen::Vector3d(&pose[4]), shot);
}

std::vector<std::string_view> words_of(std::string_view line) {
  auto words = split(line, " \t");
  std::erase(words, "");
  return words;
}

Numbers numbers_of(std::span<const std::string_view> words) {
  Numbers numbers;
  for (const std::string_view word : words) numbers.push_back(parsed<double>(word));
  return numbers;
}

/// It goes line by line, since a large model's observations pass the limit on a text file.
void for_lines(const Path& path, const std::function<void(std::string_view)>& use) {
  concerning(path.string(), [&] {
    const InputFile file(path);
    if (file.size() < 64 << 20) return void(std::ranges::for_each(lines_of(read_text(path)), use));
    std::ifstream stream(path);
    for (std::string line; std::getline(stream, line);) use(trimmed(line));
  });
}

std::vector<Shot> colmap_text(const Path& folder) {
  std::map<double, Shot> cameras;
  for_lines(folder / "cameras.txt", [&](std::string_view line) {
    const auto words = words_of(line);
    if (words.empty() || line.starts_with('#')) return;
    if (words.size() < 5)
      refuse("'{}' is not a camera's number, model, width, height and parameters", line.substr(0, 80));
    const auto model = std::ranges::find(colmap_models, lower_case(words[1]),
                                         [](const ColmapModel& each) { return lower_case(each.name); });
    cameras[parsed<double>(words[0])] =
        colmap_camera(colmap_model(model - colmap_models.begin(), std::string(words[1])), parsed<double>(words[2]),
                      parsed<double>(words[3]), numbers_of(std::span(words).subspan(4)));
  });
  std::vector<Shot> photographs;
  for_lines(folder / "images.txt", [&](std::string_view line) {
    // Each image's second line, which may be empty, has numbers alone, three to an observation.
    const auto words = words_of(line.substr(0, 2000));
    const auto is_word = [](std::string_view word) { return word.find_first_not_of("0123456789.-+eE") != word.npos; };
    const bool has_name =
        words.size() == 10 || (words.size() > 10 && std::any_of(words.begin() + 9, words.end(), is_word));
    if (line.starts_with('#') || !has_name) return;
    photographs.push_back(colmap_image(numbers_of(std::span(words).subspan(1, 7)), parsed<double>(words[8]),
                                       std::string(words[9].data(), line.end()), cameras));
  });
  return photographs;
}

/// Little-endian values, one after another.
class BinaryFile {
 public:
  explicit BinaryFile(const Path& path) : file_(path) {}

  template <class T>
  T next() {
    T value{};
    if (at_ + static_cast<std::int64_t>(sizeof value) > file_.size())
      refuse("{} is truncated", file_.path().filename().string());
    file_.read(at_, std::as_writable_bytes(std::span(&value, 1)));
    return at_ += sizeof value, value;
  }
  Numbers doubles(std::size_t count) {
    Numbers values(count);
    for (double& value : values) value = next<double>();
    return values;
  }
  void skip(std::uint64_t count, std::int64_t size) {
    at_ += static_cast<std::int64_t>(std::min<std::uint64_t>(count, file_.size())) * size;
  }

 private:
  InputFile file_;
  std::int64_t at_ = 0;
};

std::vector<Shot> colmap_binary(const Path& folder) {
  std::map<double, Shot> cameras;
  BinaryFile camera_file(folder / "cameras.bin"), image_file(folder / "images.bin");
  for (auto count = camera_file.next<std::uint64_t>(); count > 0; --count) {
    const auto key = camera_file.next<std::uint32_t>(), number = camera_file.next<std::uint32_t>();
    const auto width = static_cast<double>(camera_file.next<std::uint64_t>()),
               height = static_cast<double>(camera_file.next<std::uint64_t>());
    const ColmapModel model = colmap_model(number, std::to_string(number));
    cameras[key] = colmap_camera(model, width, height, camera_file.doubles(model.parameters()));
  }
  std::vector<Shot> photographs;
  for (auto count = image_file.next<std::uint64_t>(); count > 0; --count) {
    image_file.skip(1, 4);
    const Numbers pose = image_file.doubles(7);
    const auto camera = image_file.next<std::uint32_t>();
    std::string name;
    for (char letter = 0; (letter = image_file.next<char>()) != 0;) name += letter;
    image_file.skip(image_file.next<std::uint64_t>(), 24);
    photographs.push_back(colmap_image(pose, camera, name, cameras));
  }
  return photographs;
}

Shot opensfm_camera(const nlohmann::json& cameras, const std::string& name) {
  const nlohmann::json& camera = cameras.at(name);
  const std::string type = camera.value("projection_type", "perspective");
  const bool fisheye = type == "fisheye" || type == "fisheye_opencv";
  if (!fisheye && type != "perspective" && type != "brown" && type != "radial" && type != "simple_radial")
    refuse("its camera type {} is not known", type);
  const auto number = [&](const char* key) { return camera.value(key, 0.0); };
  const double width = camera.at("width"), height = camera.at("height"), longer = std::max(width, height);
  const Xy focal_length =
      camera.contains("focal") ? Xy{number("focal"), number("focal")} : Xy{camera.at("focal_x"), camera.at("focal_y")};
  return {.photograph = {.size = size_of_camera(width, height)},
          .camera = name + camera.dump(),
          .lens = Lens{{longer * focal_length[0], longer * focal_length[1]},
                       {(width - 1) / 2 + longer * number("c_x"), (height - 1) / 2 + longer * number("c_y")},
                       {number("k1"), number("k2"), number(fisheye ? "k3" : "p1"), number(fisheye ? "k4" : "p2"),
                        fisheye ? 0 : number("k3")},
                       fisheye ? LensModel::fisheye : LensModel::ordinary}};
}

}  // namespace

Scene read_colmap(const Path& folder) {
  Scene survey =
      scene_of(exists(folder / "images.bin") ? concerning(folder.string(), [&] { return colmap_binary(folder); })
                                             : colmap_text(folder));
  const bool binary = exists(folder / "images.bin");
  for (const char* name : {"cameras", "images"}) survey.files.push_back((folder / name) += binary ? ".bin" : ".txt");
  // A model on the Earth's own axes has its cameras about an Earth's radius out, and looking back.
  double inwards = 0, downwards = 0;
  for (const Photograph& photograph : survey.photographs) {
    const Eigen::Vector3d position(photograph.camera.position.data());
    const auto rows = photograph.camera.rotation();
    inwards += std::abs(position.norm() - 6.37e6) < 3e4
                   ? position.normalized().dot(Eigen::Vector3d(rows[2], rows[5], rows[8]))
                   : -1,
        downwards += rows[8];
  }
  if (inwards > std::max(downwards, 0.0)) survey.frame = SceneFrame::geocentric;
  return survey;
}

Scene parse_opensfm(const std::string& text) try {
  // The points are most of the file, and are not needed.
  const auto all =
      nlohmann::json::parse(text, [](int depth, nlohmann::json::parse_event_t event, const nlohmann::json& parsed) {
        return depth > 2 || event != nlohmann::json::parse_event_t::key || parsed != "points";
      });
  std::vector<Shot> photographs;
  std::optional<Xyz> reference;
  for (const auto& reconstruction : all.is_array() ? all : nlohmann::json::array({all})) {
    const auto place = reconstruction.value("reference_lla", nlohmann::json::object());
    const Xyz own{place.value("longitude", 0.0), place.value("latitude", 0.0), place.value("altitude", 0.0)};
    // Without a place on the Earth, later reconstructions have frames of their own.
    if (reference && (own != *reference || own == Xyz{})) continue;
    reference = own;
    for (const auto& [name, shot] : reconstruction.at("shots").items()) {
      const Eigen::Vector3d turn(shot.at("rotation").get<Xyz>().data());
      photographs.push_back(posed(name, Eigen::AngleAxisd(turn.norm(), turn.normalized()).toRotationMatrix(),
                                  Eigen::Vector3d(shot.at("translation").get<Xyz>().data()),
                                  opensfm_camera(reconstruction.at("cameras"), shot.at("camera"))));
    }
  }
  Scene survey = scene_of(photographs);
  if (reference.value_or(Xyz{}) != Xyz{}) survey.frame = SceneFrame::utm_offsets, survey.reference = *reference;
  return survey;
} catch (const nlohmann::json::exception& error) {
  refuse("it is not an OpenSfM reconstruction: {}", error.what());
}

}  // namespace opticl::io

// A scene as COLMAP's text model, whose first pixel's centre is at (0.5, 0.5).
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <Eigen/Geometry>
#include <nlohmann/json.hpp>
#include <opticl/fail.hpp>

#include "io/file.hpp"
#include "io/formats.hpp"

namespace opticl::io {
namespace {

/// From the ground's axes to those of a camera that looks along z, with y down.
Eigen::Matrix3d to_camera(const Camera& camera) {
  return Eigen::Vector3d(1, -1, -1).asDiagonal() * Eigen::Matrix3d(camera.rotation().data());
}

std::string cameras_text(const Scene& scene) {
  std::string text = "# CAMERA_ID, MODEL, WIDTH, HEIGHT, PARAMS[]\n";
  for (const auto& [id, lens] : scene.lenses) {
    const Shape& size = std::ranges::find(scene.photographs, id, &Photograph::lens_id)->size;
    const bool fisheye = lens.model == LensModel::fisheye;
    if (!fisheye && lens.model != LensModel::ordinary)
      refuse("only ordinary lenses and OpenCV's fisheyes can be saved");
    text += fmt::format("{} {} {} {} {} {} {} {}\n", id, fisheye ? "OPENCV_FISHEYE" : "FULL_OPENCV", size[1], size[0],
                        fmt::join(lens.focal_length, " "), lens.principal_point[0] + 0.5, lens.principal_point[1] + 0.5,
                        fmt::join(std::span(lens.distortion).first(fisheye ? 4 : 8), " "));
  }
  return text;
}

double reprojection_error(const Scene& scene, const Photograph& photograph, const Xyz& point, const Xy& pixel) {
  const Eigen::Vector3d own = to_camera(photograph.camera) *
                              (Eigen::Vector3d(point.data()) - Eigen::Vector3d(photograph.camera.position.data()));
  const Xy expected = scene.lenses.at(photograph.lens_id.value()).pixel_of({own.x() / own.z(), -own.y() / own.z()});
  return std::hypot(expected[0] - pixel[0], expected[1] - pixel[1]);
}

/// The deepest that holds them all.
Path common_folder(const Scene& scene) {
  Path folder = std::filesystem::absolute(scene.photographs.at(0).file).lexically_normal().parent_path();
  for (const Photograph& photograph : scene.photographs) {
    while (*std::filesystem::absolute(photograph.file).lexically_normal().lexically_relative(folder).begin() == "..")
      folder = folder.parent_path();
  }
  return folder;
}

}  // namespace

std::map<std::string, std::string> colmap_files(const Scene& scene, const Path& folder) {
  struct Image {
    const Photograph* photograph = nullptr;
    std::vector<std::string> observations;
  };
  std::map<int, Image> images;
  for (const Photograph& photograph : scene.photographs) images[photograph.key] = {&photograph};
  std::string points = "# POINT3D_ID, X, Y, Z, R, G, B, ERROR, TRACK[] as (IMAGE_ID, POINT2D_IDX)\n";
  int id = 0;
  for (const GroundPoint& point : scene.points) {
    if (point.surveyed || !point.position) continue;
    ++id;
    std::string track;
    double error = 0;
    for (const auto& [key, pixel] : point.pixels) {
      Image& image = images.at(key);
      track += fmt::format(" {} {}", key, image.observations.size());
      image.observations.push_back(fmt::format("{:.3f} {:.3f} {}", pixel[0] + 0.5, pixel[1] + 0.5, id));
      error += reprojection_error(scene, *image.photograph, *point.position, pixel) /
               static_cast<double>(point.pixels.size());
    }
    points += fmt::format("{} {:.5f} 128 128 128 {:.4f}{}\n", id, fmt::join(*point.position, " "), error, track);
  }
  const Path pictures = common_folder(scene);
  std::string poses = "# IMAGE_ID, QW, QX, QY, QZ, TX, TY, TZ, CAMERA_ID, NAME\n# POINTS2D[] as (X, Y, POINT3D_ID)\n";
  for (const auto& [key, image] : images) {
    const Photograph& photograph = *image.photograph;
    const Eigen::Quaterniond turn = Eigen::Quaterniond(to_camera(photograph.camera)).normalized();
    const Eigen::Vector3d shift = -(turn * Eigen::Vector3d(photograph.camera.position.data()));
    const Path name = std::filesystem::absolute(photograph.file).lexically_normal().lexically_relative(pictures);
    poses +=
        fmt::format("{} {} {} {} {} {} {} {} {} {}\n{}\n", key, turn.w(), turn.x(), turn.y(), turn.z(), shift.x(),
                    shift.y(), shift.z(), photograph.lens_id.value(), name.string(), joined(image.observations, " "));
  }
  const nlohmann::ordered_json block{{"format", "opticl-block"},
                                     {"version", 1},
                                     {"crs", scene.crs},
                                     {"images", resolved(pictures).lexically_relative(resolved(folder)).string()}};
  return {{"cameras.txt", cameras_text(scene)},
          {"images.txt", poses},
          {"points3D.txt", points},
          {block_file, block.dump(2, ' ', false, nlohmann::json::error_handler_t::replace) + "\n"}};
}

Path apply_block_file(const Path& folder, Scene& scene) try {
  const Path path = folder / block_file;
  if (!exists(path)) return {};
  const auto block = nlohmann::json::parse(read_text(path));
  if (block.value("format", "") != "opticl-block") return {};
  if (block.at("version") != 1) refuse("{}: a later opticl wrote it", path.string());
  scene.crs = block.at("crs");
  scene.frame = SceneFrame::cartesian;
  scene.files.push_back(path);
  return folder / block.at("images").get<std::string>();
} catch (const nlohmann::json::exception& error) {
  refuse("{}: it is damaged: {}", (folder / block_file).string(), error.what());
}

}  // namespace opticl::io

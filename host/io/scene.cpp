#include <fmt/format.h>

#include <opticl/fail.hpp>

#include "geometry/ground.hpp"
#include "io/modules.hpp"
#include "io/rows.hpp"
#include "io/series.hpp"
#include "platform/parallel.hpp"

namespace opticl::io {
namespace {

/// Where the name says, or else beside the project; in any case, and with any picture's extension if it has none.
std::optional<Path> locate(const Path& folder, std::string name) {
  std::ranges::replace(name, '\\', '/');
  const Path stated = (folder / name).lexically_normal();
  const std::string wanted = lower_case(stated.filename().string());
  std::error_code ignored;
  for (const Path& place : {stated.parent_path(), folder, folder / stated.parent_path().filename()}) {
    if (is_regular_file(place / stated.filename(), ignored)) return place / stated.filename();
    for (const auto& entry : std::filesystem::directory_iterator(place.empty() ? "." : place, ignored)) {
      const Path& path = entry.path();
      if (lower_case(path.filename().string()) == wanted ||
          (lower_case(path.stem().string()) == wanted && has_data_extension(path)))
        return path;
    }
  }
  return {};
}

/// A larger picture is read in strips, if its format allows.
constexpr std::int64_t most_bytes_read_whole = 256 << 20;

void attach_picture(Photograph& photograph, const ReadOptions& options) {
  const ReadOptions as_stored{.stored_orientation = true,
                              .nodata = options.nodata,
                              .scaling = options.scaling,
                              .allow_network = options.allow_network};
  photograph.picture = [=, file = photograph.file] { return with_nan(read(file, as_stored)).array; };
  photograph.spec = [=, file = photograph.file] {
    const Stored stored = open_stored(file, as_stored);
    ArraySpec spec = stored.spec;
    if (stored.alpha && --spec.shape.back() == 1) spec.shape.pop_back();
    return spec;
  };
  if (!photograph.problem.empty() || !photograph.rpc) return;
  const Stored stored = open_detached(photograph.file, as_stored);
  if (!stored.piecewise || stored.spec.bytes() <= most_bytes_read_whole) return;
  photograph.rows = [stored](int first, int count) {
    ArraySpec spec = stored.spec;
    spec.shape[0] = count;
    const HostArray rows(spec);
    stored.read(first, rows);
    // All strips have one type, whether or not they have holes.
    const bool may_have_holes = stored.alpha || stored.metadata.has_nodata();
    const HostArray values = with_nan(dataset_of(stored, rows)).array;
    return may_have_holes ? values.converted(DType::float32) : values;
  };
}

/// In a folder of masks: the one that is named as the picture is, with or without its extension and `_mask`.
std::optional<Path> mask_in(const Path& folder, const Path& picture) {
  for (const std::string& name :
       {picture.stem().string() + "_mask", picture.filename().string() + ".png", picture.stem().string()}) {
    std::optional<Path> found = locate(folder, name);
    if (std::error_code ignored; found && !equivalent(*found, picture, ignored)) return found;
  }
  return {};
}

void attach_mask(Photograph& photograph, const Path& file, const ReadOptions& options) {
  const Stored stored = open_detached(
      file, {.palette = Palette::indices, .stored_orientation = true, .allow_network = options.allow_network});
  const Shape& shape = stored.spec.shape;
  const Shape picture = photograph.spec().shape;
  if (shape.size() < 2 || shape[0] != picture[0] || shape[1] != picture[1])
    refuse("{} has the shape {}, and {} has {}", file.string(), to_string(shape), photograph.name, to_string(picture));
  photograph.mask = [stored](int first, int count) {
    ArraySpec spec = stored.spec;
    if (stored.piecewise) spec.shape[0] = count;
    const HostArray rows(spec);
    stored.read(stored.piecewise ? first : 0, rows);
    const HostArray values = rows.converted(DType::float32);
    const std::int64_t width = spec.shape[1], channels = spec.count() / spec.shape[0] / width;
    const auto all = values.values<float>().subspan(stored.piecewise ? 0 : first * width * channels);
    HostArray mask(DType::float32, {count, spec.shape[1]});
    for (std::int64_t i = 0; i < count * width; ++i) mask.values<float>()[i] = all[i * channels];
    return mask;
  };
}

void attach_masks(Scene& scene, const ReadOptions& options) {
  const std::vector<Path> files = listed_files(options.masks);
  const bool in_folder = files.size() == 1 && is_folder(files[0]);
  if (!in_folder && files.size() != scene.photographs.size())
    refuse("it names {} file(s), and there are {} pictures; an empty name stands for no mask", files.size(),
           scene.photographs.size());
  for (std::size_t i = 0; i < scene.photographs.size(); ++i) {
    Photograph& photograph = scene.photographs[i];
    const Path file = in_folder ? mask_in(files[0], photograph.file).value_or("") : files[i];
    if (file.empty() || !photograph.problem.empty()) continue;
    attach_mask(photograph, file, options);
    scene.files.push_back(file);
  }
  if (std::ranges::none_of(scene.photographs, [](const Photograph& each) { return each.mask != nullptr; }))
    refuse("there is no mask for any of the pictures");
}

/// OpenSfM's export_geocoords writes whole map coordinates, and keeps the reference that they no longer count from.
void recognise_map_coordinates(Scene& scene) {
  // In m: no survey reaches so far from its reference, and a map's origin is hardly nearer.
  constexpr double far = 50e3;
  if (scene.frame != SceneFrame::utm_offsets || scene.photographs.empty()) return;
  const Xyz& first = scene.photographs[0].camera.position;
  if (!(std::hypot(first[0], first[1]) > far)) return;
  const Xy reference{scene.reference[0], scene.reference[1]};
  const std::string zone = stereo::utm_zone_at(reference);
  const Xy in_zone = scene.geodesy.convert(zone, {reference}, false, true)[0];
  scene.frame = SceneFrame::cartesian;
  if (std::hypot(first[0] - in_zone[0], first[1] - in_zone[1]) < far) scene.crs = zone;
}

bool has_colmap_model(const Path& folder) {
  return (exists(folder / "cameras.txt") && exists(folder / "images.txt")) ||
         (exists(folder / "cameras.bin") && exists(folder / "images.bin"));
}

/// A project's folder stands for the model or reconstruction in its usual place there. Empty if it has none.
Path project_in(const Path& path) {
  const std::string name = lower_case(path.stem().string());
  if (!is_folder(path))
    return (name == "cameras" || name == "images" || name == "points3d") && has_colmap_model(path.parent_path())
               ? Path(path).remove_filename() / "."
               : path;
  for (const char* place : {".", "0", "sparse", "sparse/0"}) {
    if (has_colmap_model(path / place)) return path / place;
  }
  for (const char* file : {"reconstruction.json", "opensfm/reconstruction.json"}) {
    if (exists(path / file)) return path / file;
  }
  return {};
}

/// A folder's JPEGs, or else its pictures of the commonest format. Results and maps may lie beside them.
std::vector<Path> photographs_in(const Path& folder) {
  std::map<std::string, std::vector<Path>> by_format;
  for (const Path& entry : in_natural_order(folder)) {
    const Format* format = format_named(entry);
    if (format && !is_folder(entry) && (format->name == "JPEG" || format->name == "PNG" || format->name == "TIFF"))
      by_format[format->name].push_back(entry);
  }
  if (by_format.empty() && is_folder(folder / "images")) return photographs_in(folder / "images");
  if (by_format.empty())
    refuse("{}: it holds no photographs, and neither a COLMAP model nor a reconstruction.json", folder.string());
  if (by_format["JPEG"].size() > 1) return by_format["JPEG"];
  return std::ranges::max_element(by_format, {}, [](const auto& group) { return group.second.size(); })->second;
}

Scene pictures_without_project(const std::vector<Path>& paths, const ReadOptions& options) {
  if (std::optional<Scene> scene = read_satellite_scene(paths, options)) return *scene;
  Scene scene;
  scene.photographs.resize(paths.size());
  parallel_for(paths.size(), [&](std::size_t i) {
    Shape size = open_stored(paths[i], {.stored_orientation = true, .allow_network = options.allow_network}).spec.shape;
    size.resize(2, 1);
    scene.photographs[i] = {.key = static_cast<int>(i) + 1,
                            .name = paths[i].stem().string(),
                            .file = paths[i].string(),
                            .exposure = read_exposure(paths[i], size)};
  });
  return scene;
}

Scene parsed_project(const Path& path) {
  if (is_folder(path)) return read_colmap(path);
  if (has_data_extension(path))
    refuse("{}: one picture gives no heights; give two or more, or a project", path.string());
  return concerning(path.string(), [&] {
    const std::string text = read_text(path);
    if (trimmed(text).starts_with('<')) return parse_epp(text);
    if (extension_of(path) != ".json" && !trimmed(text).starts_with('[')) return parse_camera_table(text);
    Scene survey = parse_opensfm(text);
    if (survey.frame == SceneFrame::utm_offsets && path.filename().string().find("topocentric") != std::string::npos)
      survey.frame = SceneFrame::topocentric;
    return survey;
  });
}

void locate_pictures(Scene& survey, const Path& project, const Path& picture_folder) {
  std::vector<Path> folders{picture_folder.empty() ? is_folder(project) ? project : project.parent_path()
                                                   : picture_folder};
  if (picture_folder.empty() && !survey.photographs.empty() && survey.photographs[0].lens_id) {
    for (const char* place : {"images", "../images", "../../images", ".."})
      folders.push_back((folders[0] / place).lexically_normal());
  }
  const auto found = [&](const Photograph& photograph) {
    std::optional<Path> file;
    for (auto folder = folders.begin(); folder != folders.end() && !file; ++folder)
      file = locate(*folder, photograph.file);
    return file;
  };
  // A row that starts with # is a comment, unless a photograph has that name.
  if (std::erase_if(survey.photographs, [&](const Photograph& photograph) {
        return photograph.file.starts_with('#') && !found(photograph);
      }) > 0) {
    int key = 0;
    for (Photograph& photograph : survey.photographs) photograph.key = ++key;
  }
  for (Photograph& photograph : survey.photographs) {
    const auto file = found(photograph);
    if (!file && photograph.problem.empty())
      photograph.problem = fmt::format(
          "is missing: there is no {}, nor a file of that name {}; `images` names their folder", photograph.file,
          picture_folder.empty() ? "beside " + project.filename().string() : "in " + picture_folder.string());
    if (file) photograph.file = file->string();
  }
}

}  // namespace

Scene read_scene(const std::vector<Path>& paths, const ReadOptions& options) {
  const NetworkPermit permit(options.allow_network);
  const Path project = paths.size() == 1 ? project_in(paths[0]) : Path();
  Scene scene = project.empty()
                    ? pictures_without_project(paths.size() == 1 ? photographs_in(paths[0]) : paths, options)
                    : parsed_project(project);
  if (!project.empty()) {
    if (!options.rpc_files.empty()) refuse("`rpc` goes with pictures, and {} is a project", project.string());
    const Path stated = is_folder(project) ? apply_block_file(project, scene) : Path();
    locate_pictures(scene, project,
                    options.picture_folder.empty() && is_folder(stated) ? stated : options.picture_folder);
    if (!is_folder(project)) scene.files.push_back(project);
  }
  for (Photograph& photograph : scene.photographs) {
    attach_picture(photograph, options);
    std::ranges::copy(files_behind(photograph.file, options), std::back_inserter(scene.files));
  }
  if (!options.masks.empty()) concerning("`masks`", [&] { attach_masks(scene, options); });
  // GDAL loads only when one of these is called.
  scene.geodesy = {[](const std::string& crs) { return OPTICL_WITH_GDAL ? geo().geodesy().measures(crs) : Xyz{}; },
                   permitted(options, [](const auto&... all) { return geo().geodesy().convert(all...); }),
                   permitted(options, [](const auto&... all) { return geo().geodesy().undulations(all...); }),
                   [](const auto&... all) { return geo().geodesy().vertical(all...); },
                   [](const auto&... all) { return geo().geodesy().compound(all...); }};
  recognise_map_coordinates(scene);
  return scene;
}

}  // namespace opticl::io

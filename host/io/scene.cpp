#include <fmt/format.h>

#include <opticl/fail.hpp>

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

Scene satellite_survey(const std::vector<Path>& paths) {
  Scene survey;
  for (const Path& path : paths) {
    concerning(path.string(), [&] { InputFile{path}; });
    // GDAL finds RPCs in more places than a picture's sidecars.
    std::ranges::copy(concerning(path.string(), [&] { return geo().files_of(path); }),
                      std::back_inserter(survey.files));
    const auto rpc = geo().describe(path).rpc;
    if (!rpc)
      refuse(
          "{}: it has no RPCs, in itself or in a file beside it. Other photographs need a project or a table of their "
          "cameras",
          path.string());
    survey.photographs.push_back({.key = static_cast<int>(survey.photographs.size()) + 1,
                                  .name = path.stem().string(),
                                  .file = path.string(),
                                  .rpc = rpc});
  }
  return survey;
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
  const auto has_rpc = [&](const Path& path) { return OPTICL_WITH_GDAL && exists(path) && geo().describe(path).rpc; };
  // Scenes come in twos and threes, and asking GDAL about a whole flight would only take time.
  constexpr std::ptrdiff_t most_asked = 3;
  if (std::any_of(paths.begin(), paths.begin() + std::min(std::ssize(paths), most_asked), has_rpc))
    return satellite_survey(paths);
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
    const Path stated = is_folder(project) ? apply_block_file(project, scene) : Path();
    locate_pictures(scene, project,
                    options.picture_folder.empty() && is_folder(stated) ? stated : options.picture_folder);
    if (!is_folder(project)) scene.files.push_back(project);
  }
  for (Photograph& photograph : scene.photographs) {
    attach_picture(photograph, options);
    std::ranges::copy(files_behind(photograph.file, options), std::back_inserter(scene.files));
  }
  // GDAL loads only when one of these is called.
  scene.geodesy = {[](const auto&... all) { return geo().geodesy().measures(all...); },
                   permitted(options, [](const auto&... all) { return geo().geodesy().convert(all...); }),
                   permitted(options, [](const auto&... all) { return geo().geodesy().undulations(all...); })};
  return scene;
}

}  // namespace opticl::io

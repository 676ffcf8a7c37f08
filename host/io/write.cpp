#include <unistd.h>

#include <cstring>
#include <map>
#include <random>
#include <set>

#include "io/formats.hpp"
#include "io/modules.hpp"
#include "io/numbering.hpp"
#include "io/planes.hpp"
#include "io/series.hpp"
#include "runtime/fail.hpp"

namespace opticl::io {
namespace fs = std::filesystem;
namespace {

const std::map<std::string, void (*)(const Path&, const Dataset&)> exact_formats{
    {".npy", write_npy},  {".fits", write_fits}, {".fit", write_fits}, {".fts", write_fits},
    {".tif", write_tiff}, {".tiff", write_tiff}, {".pfm", write_pfm}};
/// With whether they can hold 16 bits.
const std::map<std::string, bool> picture_formats{{".png", true},  {".ppm", true},   {".pgm", true},
                                                  {".jpg", false}, {".jpeg", false}, {".bmp", false}};

using RecordFormats = std::map<std::string, void (*)(const Path&, const Output&)>;

/// For the kinds that are rows of records, not pictures.
const RecordFormats* record_formats(Kind kind) {
  static const std::map<Kind, RecordFormats> formats{
      {Kind::table, {{".csv", write_csv}, {".npy", write_rows_npy}}},
      {Kind::polygons,
       {{".geojson", write_geojson},
        {".json", write_geojson},
        {".gpkg", write_geopackage},
        {".csv", write_polygons_csv},
        {".npy", write_polygons_npy}}},
      {Kind::points, {{".ply", write_ply}, {".xyz", write_xyz}, {".csv", write_csv}, {".npy", write_rows_npy}}}};
  const auto found = formats.find(kind);
  return found == formats.end() ? nullptr : &found->second;
}

bool is_geographic(const Output& output) {
  const bool placed = Georeference::of(output.header) || (OPTICL_WITH_GDAL && find_card(output.header, "CLASSES"));
  return placed && output.array.spec().rank() <= 3;
}

bool wants_folder(const Path& path, Kind kind) {
  return kind == Kind::light_field && (!path.has_extension() || is_folder(path));
}

/// Names for the views. Views of another grid would mix with these, so a folder that has any is refused.
std::vector<Path> view_paths(const Path& folder, const Shape& shape) {
  const std::size_t digits = std::to_string(std::max(shape[0], shape[1]) - 1).size();
  std::vector<Path> paths;
  for (int v = 0; v < shape[0]; ++v) {
    for (int u = 0; u < shape[1]; ++u)
      paths.push_back(folder / fmt::format("view_{0:0{2}}_{1:0{2}}.png", v, u, digits));
  }
  const std::set<Path> replaced(paths.begin(), paths.end());
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(folder, ignored)) {
    if (SeriesFile(entry.path()).pattern != "view_#_#.png" || replaced.contains(entry.path())) continue;
    refuse("{} belongs to another grid of views; choose an empty folder", entry.path().string());
  }
  return paths;
}

Path resolved(const Path& path) {
  std::error_code error;
  const Path target = fs::weakly_canonical(fs::absolute(path), error);
  return error ? fs::absolute(path) : target;
}

}  // namespace

Writer::~Writer() {
  std::error_code ignored;
  for (const Staged& file : staged_) fs::remove(file.temporary, ignored);
}

void Writer::check_place(const Path& path) {
  if (is_folder(path)) refuse("{}: it is a folder, and a file name is needed", path.string());
  std::error_code ignored;
  if (fs::exists(path, ignored) && !fs::is_regular_file(path, ignored))
    refuse("{}: it is not a regular file", path.string());
  Path folder = resolved(path).parent_path();
  while (!fs::exists(folder, ignored) && folder.has_relative_path()) folder = folder.parent_path();
  if (!is_folder(folder)) refuse("{}: {} is not a folder", path.string(), folder.string());
  if (access(folder.c_str(), W_OK | X_OK) != 0) {
    refuse("{}: cannot write in {}: {}", path.string(), folder.string(), std::strerror(errno));
  }
}

void Writer::check(const Path& path, Kind kind) {
  if (wants_folder(path, kind)) return check_place(path / "view.png");
  check_place(path);
  const std::string extension = extension_of(path);
  if (kind == Kind::survey && extension == ".epp") return;
  if (const auto* formats = record_formats(kind)) {
    if (formats->contains(extension)) return;
    std::vector<std::string> names;
    for (const auto& format : *formats) names.push_back(format.first);
    refuse("{}: the extension picks the format; use one of {}", path.string(), joined(names));
  }
  if (!exact_formats.contains(extension) && !picture_formats.contains(extension)) {
    refuse(
        "{}: the extension picks the format; use .npy, .fits, .tif or .pfm for values, or .png, .jpg, .bmp or .ppm for "
        "a picture",
        path.string());
  }
}

void Writer::protect(const Path& path) { protected_.insert(resolved(path)); }

void Writer::stage(const Path& path, const std::function<void(const Path&)>& write) {
  check_place(path);
  const Path final = resolved(path);
  if (!protected_.insert(final).second) {
    refuse("{}: it is an input or another output, and would be replaced; choose another name", path.string());
  }

  const Path temporary = final.parent_path() /
                         fmt::format(".opticl-{}-{:08x}.tmp{}", getpid(), std::random_device()(), extension_of(path));
  staged_.push_back({temporary, final});
  try {
    fs::create_directories(final.parent_path());
    write(temporary);
  } catch (const InputError& error) {
    refuse("{}: {}", path.string(), error.what());
  } catch (const std::runtime_error& error) {
    fail("{}: it could not be written: {}", path.string(), error.what());
  }
}

void Writer::add(const Path& path, const Output& output) {
  check(path, output.kind);
  if (const auto* formats = record_formats(output.kind)) {
    return stage(path, [&](const Path& temporary) { formats->at(extension_of(path))(temporary, output); });
  }
  if (extension_of(path) == ".epp") return add_survey(path, output);
  const bool folder = wants_folder(path, output.kind);
  const std::string extension = folder ? ".png" : extension_of(path);
  const auto exact = exact_formats.find(extension);
  const bool picture = exact == exact_formats.end();
  const bool deep = picture && picture_formats.at(extension);
  const auto save = [&](const Path& name, const HostArray& array) {
    stage(name, [&](const Path& temporary) {
      if (picture) return pictures().write_picture(temporary, extension, array);
      if (exact->second == write_tiff && is_geographic(output))
        return geo().write_tiff(temporary, array, output.header);
      exact->second(temporary, {array, has_channels(output), output.header});
    });
  };

  const auto numbering = Numbering::of(path.filename().string());
  if (!folder && !numbering) {
    return save(path, picture ? concerning(path.string(), [&] { return pictures().contact_sheet(output, deep); })
                              : output.array);
  }
  const HostArray planes =
      concerning(path.string(), [&] { return picture ? pictures().render(output, deep) : as_planes(output); });
  const std::vector<Path> views = folder ? view_paths(path, output.array.shape()) : std::vector<Path>{};
  for (int i = 0; i < planes.shape()[0]; ++i) {
    save(folder ? views[i] : path.parent_path() / numbering->name(i), planes.slice(i));
  }
}

void Writer::add_survey(const Path& path, const Output& output) {
  const auto survey = std::any_cast<Survey>(output.attachment.value);
  add_text(path, epp_text(survey));
  for (int i = 0; i < std::ssize(survey.photographs); ++i)
    add(path.parent_path() / survey.photographs[i].file, {output.array.slice(i), Kind::image});
}

void Writer::add_text(const Path& path, std::string_view text) {
  stage(path, [&](const Path& temporary) { write_file(temporary, {text}); });
}

void Writer::commit() {
  // The first file comes last, so that it vouches for the others.
  std::ranges::reverse(staged_);
  for (const Staged& file : staged_) {
    std::error_code error;
    if (const auto old = fs::status(file.final, error); !error)
      fs::permissions(file.temporary, old.permissions(), error);
    fs::rename(file.temporary, file.final, error);
    if (error) fail("{}: it could not be written: {}", file.final.string(), error.message());
  }
  staged_.clear();
}

void write(const Path& path, const Output& output) {
  Writer writer;
  writer.add(path, output);
  writer.commit();
}

}  // namespace opticl::io

#include <map>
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

}  // namespace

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

void write(const Path& path, const Output& output) {
  Writer writer;
  writer.add(path, output);
  writer.commit();
}

}  // namespace opticl::io

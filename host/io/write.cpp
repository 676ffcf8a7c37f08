#include <fmt/format.h>

#include <cmath>
#include <map>
#include <opticl/fail.hpp>
#include <opticl/kinds.hpp>
#include <opticl/parameter.hpp>
#include <set>

#include "io/formats.hpp"
#include "io/modules.hpp"
#include "io/series.hpp"
#include "platform/parallel.hpp"

namespace opticl::io {
namespace fs = std::filesystem;
namespace {

/// With whether they can hold 16 bits.
const std::map<std::string, bool> picture_formats{{".png", true},  {".ppm", true},   {".pgm", true},
                                                  {".jpg", false}, {".jpeg", false}, {".bmp", false}};

bool needs_gdal(const Output& output, const HostArray& values) {
  const auto has = [&](const char* key) { return OPTICL_WITH_GDAL && find_card(output.header, key); };
  const bool one_picture = values.spec().rank() == (has_channels(output) ? 3 : 2);
  return one_picture && (Georeference::of(output.header) || has("CLASSES") || has("NODATA1"));
}

/// A picture in an input's scale gets an alpha channel if it has missing values.
HostArray with_alpha(const HostArray& picture, const Output& output) {
  const std::int64_t pixels = std::int64_t{picture.shape()[0]} * picture.shape()[1];
  if (!output.scale || as_planes(output).shape()[0] != 1) return picture;
  const HostArray values = with_nan({output.array, has_channels(output), output.header}).array;
  if (values.dtype() != DType::float32 ||
      std::ranges::none_of(values.values<float>(), [](float value) { return std::isnan(value); }))
    return picture;
  const auto shown = static_cast<int>(picture.spec().count() / pixels),
             given = static_cast<int>(values.spec().count() / pixels);
  HostArray result(picture.dtype(), {picture.shape()[0], picture.shape()[1], shown + 1});
  visit(picture.dtype(), [&]<class T>(T) {
    const T* from = picture.values<T>().data();
    T* to = result.values<T>().data();
    for (auto pixel = values.values<float>(); !pixel.empty(); pixel = pixel.subspan(given), from += shown) {
      to = std::copy_n(from, shown, to);
      *to++ = std::ranges::all_of(pixel.first(given), [](float value) { return std::isnan(value); })
                  ? T{}
                  : std::numeric_limits<T>::max();
    }
  });
  return result;
}

/// `values` are the output's, or a picture of them, or one plane of either.
void save(const Path& path, const Output& output, const HostArray& values) {
  const std::string extension = extension_of(path);
  const ExactWriter exact = exact_writer(extension);
  if (extension == ".png") return write_file(path, {png_bytes(values)});
  if (!exact) return pictures().write_picture(path, extension, values);
  if (exact == write_tiff && needs_gdal(output, values)) {
    const TiffSink file = geo().create_tiff(path, values.spec(), output.header);
    return file(values, {}, {}), file({}, {}, output.warnings);
  }
  exact(path, Outgoing::of(output, values));
}

void save_planes_as_video(const Path& path, const Output& output) {
  constexpr double planes_per_second = 10;
  const HostArray planes = pictures().render(output, false);
  const auto encode = video().create(path, planes.slice(0).spec(), planes_per_second);
  for (int i = 0; i < planes.shape()[0]; ++i) encode(planes.slice(i));
  encode({});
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

ExactWriter exact_writer(const std::string& extension) {
  static const std::map<std::string, ExactWriter> writers{
      {".npy", write_npy},  {".fits", write_fits}, {".fit", write_fits}, {".fts", write_fits},
      {".tif", write_tiff}, {".tiff", write_tiff}, {".pfm", write_pfm}};
  return writers.contains(extension) ? writers.at(extension) : nullptr;
}

Outgoing Outgoing::of(const HostArray& array) {
  return {array.spec(), [array](const auto& use) { use(array); }};
}

Outgoing Outgoing::of(const Output& output, const HostArray& values) {
  Outgoing data = of(values);
  data.colour = has_channels(output), data.header = output.header, data.warnings = output.warnings;
  return data;
}

const std::vector<std::string>& colour_maps() {
  static const std::vector<std::string> names{"grey",   "viridis", "magma", "inferno",
                                              "plasma", "cividis", "turbo", "twilight"};
  return names;
}

HostArray picture_of(const Output& output) { return pictures().contact_sheet(output, false); }
HostArray side_by_side(const HostArrays& parts) { return pictures().side_by_side(parts); }
Interval range_of(const Output& output) { return pictures().range_of(output); }

void Writer::check(const Path& path, Kind kind) {
  if (wants_folder(path, kind)) return check_place(path / "view.png");
  check_place(path);
  const std::string extension = extension_of(path);
  if ((kind == Kind::survey && extension == ".epp") || (kind == Kind::planes && has_video_extension(path))) return;
  if (const auto& formats = rules_of(kind).record_formats; !formats.empty()) {
    if (formats.contains(extension)) return;
    std::vector<std::string> names;
    for (const auto& format : formats) names.push_back(format.first);
    refuse("{}: the extension picks the format; use one of {}", path.string(), joined(names));
  }
  if (!exact_writer(extension) && !picture_formats.contains(extension)) {
    refuse(
        "{}: the extension picks the format; use .npy, .fits, .tif or .pfm for values, or .png, .jpg, .bmp or .ppm for "
        "a picture",
        path.string());
  }
}

void Writer::add_file(const Path& path, const Output& output) {
  check(path, output.kind);
  const std::string extension = extension_of(path);
  if (const auto& formats = rules_of(output.kind).record_formats; !formats.empty())
    return stage(path, [&](const Path& temporary) { formats.at(extension)(temporary, output); });
  if (extension == ".epp") return add_survey(path, output);
  if (wants_folder(path, output.kind)) return add_planes(view_paths(path, output.array.shape()), output);
  stage(path, [&](const Path& temporary) {
    if (exact_writer(extension)) return save(temporary, output, output.array);
    if (has_video_extension(path)) return save_planes_as_video(temporary, output);
    const HostArray picture = pictures().contact_sheet(output, picture_formats.at(extension));
    save(temporary, output, extension == ".png" ? with_alpha(picture, output) : picture);
  });
}

TiffSink Writer::add_in_pieces(const Path& path, const ArraySpec& spec, const Header& header) {
  TiffSink file;
  stage(path, [&](const Path& temporary) { file = geo().create_tiff(temporary, spec, header); });
  return [path, file](const HostArray& piece, std::array<int, 2> corner, const std::vector<std::string>& warnings) {
    writing(path, [&] { file(piece, corner, warnings); });
  };
}

void Writer::add_to(const Destination& destination, const Output& output) {
  const bool has_planes = rules_of(output.kind).record_formats.empty() && extension_of(destination.path()) != ".epp" &&
                          !wants_folder(destination.path(), output.kind);
  if (!destination.is_numbered() || !has_planes) return add_file(destination.pattern(), output);
  check(destination.pattern(), output.kind);
  std::vector<Path> paths(concerning(destination.pattern().string(), [&] { return as_planes(output); }).shape()[0]);
  for (int i = 0; i < std::ssize(paths); ++i) paths[i] = destination.path(i);
  if (const Path stale = destination.path(static_cast<int>(paths.size())); exists(stale))
    refuse(
        "{} belongs to an earlier, longer series, and would be read as part of this one; remove that or choose other "
        "names",
        stale.string());
  add_planes(paths, output);
}

void Writer::add_planes(const std::vector<Path>& paths, const Output& output) {
  const std::string extension = extension_of(paths[0]);
  const HostArray planes = concerning(paths[0].string(), [&] {
    return exact_writer(extension) ? as_planes(output) : pictures().render(output, picture_formats.at(extension));
  });
  const auto add_plane = [&](std::size_t i) {
    stage(paths[i], [&](const Path& temporary) { save(temporary, output, planes.slice(static_cast<int>(i))); });
  };
  // The first is staged first, since it vouches for the others.
  add_plane(0);
  parallel_for(paths.size() - 1, [&](std::size_t i) { add_plane(i + 1); });
}

void Writer::add_survey(const Path& path, const Output& output) {
  const auto survey = std::any_cast<Survey>(output.attachment.value);
  add_text(path, epp_text(survey));
  for (int i = 0; i < std::ssize(survey.photographs); ++i)
    add_file(path.parent_path() / survey.photographs[i].file, {output.array.slice(i), Kind::image});
}

void write(const Path& path, const Output& output) {
  Writer writer;
  writer.add(path, output);
  writer.commit();
}

}  // namespace opticl::io

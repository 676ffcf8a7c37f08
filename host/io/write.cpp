#include <fmt/format.h>

#include <cmath>
#include <map>
#include <opticl/fail.hpp>
#include <opticl/kinds.hpp>
#include <opticl/parameter.hpp>
#include <set>

#include "io/formats.hpp"
#include "io/modules.hpp"
#include "io/render.hpp"
#include "io/series.hpp"
#include "platform/parallel.hpp"

namespace opticl::io {
namespace fs = std::filesystem;
namespace {

/// A picture in an input's scale gets an alpha channel if it has missing values.
HostArray with_alpha(const HostArray& picture, const Output& output) {
  const std::int64_t pixels = std::int64_t{picture.shape()[0]} * picture.shape()[1];
  if (!output.scale || as_planes(output).shape()[0] != 1) return picture;
  const HostArray values = with_nan({output.array, has_channels(output), output.metadata}).array;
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
  format_to_write(path)->write(path, Outgoing::of(output, values));
}

void save_planes_as_video(const Path& path, const Output& output) {
  constexpr double planes_per_second = 10;
  const HostArray planes = render(output, false);
  const auto encode = video().create(path, planes.slice(0).spec(), planes_per_second, output.metadata.pixel_aspect);
  for (int i = 0; i < planes.shape()[0]; ++i) encode(planes.slice(i), i / planes_per_second);
  encode({}, 0);
}

bool keeps_16_bits(const Path& path) { return format_to_write(path)->content == Content::deep_pictures; }

/// Only a GeoTIFF can hold the bands' scales.
Output fit_for(const Path& path, const Output& output) {
  const Format* format = format_to_write(path);
  const bool holds_scales =
      format && format->name == "TIFF" && is_for_gdal(output.array.spec(), has_channels(output), output.metadata);
  return holds_scales ? output : in_physical_units(output);
}

bool wants_folder(const Path& path, Kind kind) {
  return (kind == Kind::light_field || kind == Kind::scene) && (!path.has_extension() || is_folder(path));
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

Output in_physical_units(Output output) {
  if (!output.metadata.needs_scaling()) return output;
  const Dataset physical = in_physical_units(Dataset{output.array, has_channels(output), output.metadata});
  output.array = physical.array;
  output.metadata = physical.metadata;
  output.scale.reset();
  return output;
}

Outgoing Outgoing::of(const HostArray& array) {
  return {array.spec(), [array](const auto& use) { use(array); }};
}

Outgoing Outgoing::of(const Output& output, const HostArray& values) {
  Outgoing data = of(values);
  data.colour = has_channels(output);
  data.metadata = output.metadata;
  data.warnings = output.warnings;
  return data;
}

const std::vector<std::string>& colour_maps() {
  static const std::vector<std::string> names{"grey",   "viridis", "magma", "inferno",
                                              "plasma", "cividis", "turbo", "twilight"};
  return names;
}

HostArray picture_of(const Output& output) { return contact_sheet(in_physical_units(output), false); }
Interval range_of(const Output& output) { return shown_range(in_physical_units(output)); }

void Writer::check(const Path& path, Kind kind) {
  if (wants_folder(path, kind)) return check_place(path / "view.png");
  check_place(path);
  const std::string extension = extension_of(path);
  if ((kind == Kind::scene && extension == ".epp") || (kind == Kind::planes && has_video_extension(path))) return;
  if (const auto& formats = rules_of(kind).record_formats; !formats.empty()) {
    if (formats.contains(extension)) return;
    std::vector<std::string> names;
    for (const auto& format : formats) names.push_back(format.first);
    refuse("{}: the extension picks the format; use one of {}", path.string(), joined(names));
  }
  if (!format_to_write(path))
    refuse("{}: the extension picks the format; use {} for values, or {} for a picture", path.string(),
           extensions_for({Content::arrays, Content::one_plane}),
           extensions_for({Content::pictures, Content::deep_pictures}));
}

void Writer::add_file(const Path& path, const Output& output) {
  check(path, output.kind);
  if (output.array.empty()) refuse("{}: the output has no values in the host's memory", path.string());
  const std::string extension = extension_of(path);
  if (const auto& formats = rules_of(output.kind).record_formats; !formats.empty())
    return stage(path, [&](const Path& temporary) { formats.at(extension)(temporary, output); });
  if (extension == ".epp" || (output.kind == Kind::scene && wants_folder(path, output.kind)))
    return add_scene(path, output);
  if (wants_folder(path, output.kind))
    return add_planes(view_paths(path, output.array.shape()), in_physical_units(output));
  const Output fit = fit_for(path, output);
  stage(path, [&](const Path& temporary) {
    if (keeps_values(format_to_write(path))) return save(temporary, fit, fit.array);
    if (has_video_extension(path)) return save_planes_as_video(temporary, fit);
    const HostArray picture = contact_sheet(fit, keeps_16_bits(path));
    save(temporary, fit, extension == ".png" ? with_alpha(picture, fit) : picture);
  });
}

TiffSink Writer::add_in_pieces(const Path& path, const ArraySpec& spec, const Metadata& metadata) {
  TiffSink file;
  stage(path, [&](const Path& temporary) { file = geo().create_tiff(temporary, spec, metadata); });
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
  add_planes(paths, in_physical_units(output));
}

void Writer::add_planes(const std::vector<Path>& paths, const Output& output) {
  const HostArray planes = concerning(paths[0].string(), [&] {
    return keeps_values(format_to_write(paths[0])) ? as_planes(output) : render(output, keeps_16_bits(paths[0]));
  });
  parallel_for(paths.size(), [&](std::size_t i) {
    Output plane = output;
    plane.metadata.times = output.metadata.times.size() == paths.size() ? Numbers{output.metadata.times[i]} : Numbers();
    stage(paths[i], [&](const Path& temporary) { save(temporary, plane, planes.slice(static_cast<int>(i))); });
  });
}

void Writer::add_scene(const Path& path, const Output& output) {
  if (!std::holds_alternative<Scene>(output.value)) refuse("{}: the output has lost its cameras", path.string());
  const auto& scene = std::get<Scene>(output.value);
  const bool has_pictures = output.array.spec().rank() > 2;
  if (!has_pictures) {
    if (!wants_folder(path, output.kind))
      refuse("{}: an e-foto project cannot hold these lenses; name a folder", path.string());
    for (const char* other : {"images.bin", "frames.txt"}) {
      if (exists(path / other))
        refuse("{} belongs to another model, and would be read with this one", (path / other).string());
    }
    for (const auto& [name, text] : colmap_files(scene, path)) add_text(path / name, text);
    return;
  }
  if (wants_folder(path, output.kind)) return add_geotagged(path, scene, output.array);
  add_text(path, epp_text(scene));
  for (int i = 0; i < std::ssize(scene.photographs); ++i)
    add_file(path.parent_path() / scene.photographs[i].file, {output.array.slice(i), Kind::image});
}

void Writer::add_geotagged(const Path& folder, Scene scene, const HostArray& pictures) {
  std::vector<Xy> places;
  for (const Photograph& photograph : scene.photographs)
    places.push_back({photograph.camera.position[0] + photograph.gps_error[0],
                      photograph.camera.position[1] + photograph.gps_error[1]});
  places = geo().geodesy().convert(scene.crs, places, true, true);
  parallel_for(places.size(), [&](std::size_t i) {
    Photograph& photograph = scene.photographs[i];
    const Camera& camera = photograph.camera;
    const Exposure exposure{
        .camera = "opticl simulate aerial",
        .focal_length = camera.focal_length / camera.affine[1],
        .geotag = Geotag{{places[i][0], places[i][1], camera.position[2] + photograph.gps_error[2]}}};
    photograph.file = photograph.name + ".jpg";
    stage(folder / photograph.file, [&](const Path& temporary) {
      const HostArray picture = pictures.slice(static_cast<int>(i));
      save(temporary, {picture, Kind::image}, picture);
      const std::string jpeg = InputFile(temporary).text(0, static_cast<std::int64_t>(file_size(temporary)));
      write_file(temporary, {with_exposure(jpeg, exposure, picture.shape())});
    });
  });
  add_text(folder / "gcp_list.txt", gcp_list_text(scene));
}

void write(const Path& path, const Output& output) {
  Writer writer;
  writer.add(path, output);
  writer.commit();
}

}  // namespace opticl::io

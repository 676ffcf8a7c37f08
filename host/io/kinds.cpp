#include <opticl/fail.hpp>
#include <opticl/kinds.hpp>
#include <opticl/parameter.hpp>

#include "io/formats.hpp"

namespace opticl::io {
namespace {

using Paths = std::vector<Path>;

Dataset one_file(const Paths& paths, const ReadOptions& options) {
  if (paths.size() != 1) refuse("one file is needed, and {} were given", paths.size());
  return read(paths[0], options);
}

Dataset views_or_planes(const Paths& paths, const ReadOptions& options) {
  ReadOptions either = options;
  either.or_planes = true;
  return read_light_field(paths, either);
}

template <Dataset (*reader)(const Path&)>
Dataset text_file(const Paths& paths, const ReadOptions& /*options*/) {
  return reader(paths.at(0));
}

Dataset table_or_array(const Paths& paths, const ReadOptions& /*options*/) {
  if (!has_data_extension(paths.at(0))) return read_table(paths[0]);
  Dataset table = read(paths[0]);
  const int rows = table.array.shape()[0];
  table.array =
      table.array.converted(DType::float64).reshaped({rows, static_cast<int>(table.array.spec().count() / rows)});
  return table;
}

Dataset whole_raster(const Paths& paths, const ReadOptions& options) { return read_raster(paths.at(0), options); }

void write_rows_npy(const Path& path, const Output& output) { write_npy(path, Outgoing::of(values_of(output))); }

Value mask_raster(const Paths& paths, const ReadOptions& options) {
  return without_alpha(open_raster(paths, {.palette = Palette::indices, .allow_network = options.allow_network}));
}

Value training(const Paths& paths, const ReadOptions& options) { return open_training(paths.at(0), options); }
Value stereo_rig(const Paths& paths, const ReadOptions& /*options*/) { return read_stereo_rig(listed_files(paths)); }
Value scene(const Paths& paths, const ReadOptions& options) { return read_scene(paths, options); }

Value control_points(const Paths& paths, const ReadOptions& /*options*/) {
  return read_control_points(listed_files(paths));
}

Dataset file_bytes(const Paths& paths, const ReadOptions& /*options*/) {
  const std::string text = concerning(paths.at(0).string(), [&] { return read_text(paths[0]); });
  return {.array = HostArray::of(std::vector<std::uint8_t>(text.begin(), text.end())), .files = paths};
}

void write_bytes(const Path& path, const Output& output) { write_file(path, {as_text(output.array)}); }

}  // namespace

Paths listed_files(const Paths& paths) {
  if (paths.size() != 1 || exists(paths[0])) return paths;
  const std::string list = paths[0].string();
  const auto names = split(list, ",");
  return {names.begin(), names.end()};
}

const KindRules& rules_of(Kind kind) {
  static const std::map<Kind, KindRules> table{
      {Kind::array, {.read = one_file, .streams = true}},
      {Kind::image, {.read = one_file, .streams = true, .channel_rank = 3}},
      {Kind::planes, {.read = one_file, .channel_rank = 4}},
      {Kind::frames, {.read = read_frames, .from_files = true, .from_folder = true, .streams = true}},
      {Kind::light_field,
       {.read = read_light_field, .from_files = true, .from_folder = true, .has_views = true, .channel_rank = 5}},
      {Kind::views_or_planes, {.read = views_or_planes, .from_files = true, .from_folder = true, .has_views = true}},
      {Kind::map, {.read = one_file, .streams = true}},
      {Kind::table,
       {.read = table_or_array,
        .is_text = true,
        .record_formats = {{".csv", write_csv}, {".npy", write_rows_npy}, {".fits", write_rows_fits}},
        .rows = complete_rows}},
      {Kind::points,
       {.read = one_file,
        .record_formats = {{".ply", write_ply},
                           {".las", write_las},
                           {".xyz", write_xyz},
                           {".csv", write_csv},
                           {".npy", write_rows_npy}},
        .rows = complete_rows}},
      {Kind::scene, {.open = scene, .from_files = true, .channel_rank = 4}},
      {Kind::pictures, {.read = read_pictures, .streams = true, .channel_rank = -1}},
      {Kind::video, {.read = read_pictures, .streams = true}},
      {Kind::raster,
       {.read = whole_raster, .open = mask_raster, .from_files = true, .streams = true, .channel_rank = 3}},
      {Kind::polygons,
       {.read = one_file,
        .record_formats = {{".geojson", write_geojson},
                           {".json", write_geojson},
                           {".gpkg", write_geopackage},
                           {".csv", write_polygons_csv},
                           {".npy", write_rows_npy}},
        .rows = polygon_rows}},
      {Kind::colours, {.read = text_file<read_colours>, .is_text = true}},
      {Kind::training, {.open = training}},
      {Kind::mesh, {.record_formats = {{".ply", write_mesh}}}},
      {Kind::stereo_rig, {.open = stereo_rig, .is_text = true, .from_files = true}},
      {Kind::control, {.open = control_points, .is_text = true, .from_files = true}},
      {Kind::page, {.record_formats = {{".html", write_bytes}}}},
      {Kind::model,
       {.read = file_bytes, .is_text = true, .record_formats = {{".json", write_bytes}, {".model", write_bytes}}}}};
  return table.at(kind);
}

std::vector<Path> files_behind(Kind kind, const std::vector<Path>& paths, const ReadOptions& options) try {
  if (kind == Kind::scene) return read_scene(paths, options).files;
  if (kind == Kind::control || kind == Kind::stereo_rig) return listed_files(paths);
  if (rules_of(kind).is_text) return paths;
  std::vector<Path> files;
  for (const Path& path : paths) std::ranges::copy(files_behind(path, options), std::back_inserter(files));
  return files;
} catch (const Error&) {
  return paths;
}

HostArray values_of(const Output& output) {
  const auto rows = rules_of(output.kind).rows;
  return rows ? rows(output) : output.array;
}

bool has_channels(const Output& output) {
  const int channel_rank = rules_of(output.kind).channel_rank;
  const auto stated = output.metadata.last_axis;
  if (channel_rank < 0 || (stated && (output.kind == Kind::array || output.kind == Kind::map)))
    return ends_in_channels(output.array.spec(), stated);
  return output.array.spec().rank() == channel_rank;
}

HostArray as_planes(const Output& output) {
  const Shape& shape = output.array.shape();
  const int picture_axes = has_channels(output) ? 3 : 2;
  if (std::ssize(shape) < picture_axes) refuse("{} is not a picture; use .npy", to_string(shape));
  Shape planes(shape.end() - picture_axes, shape.end());
  planes.insert(planes.begin(), static_cast<int>(output.array.spec().count() / ArraySpec{{}, planes}.count()));
  return output.array.reshaped(planes);
}

}  // namespace opticl::io

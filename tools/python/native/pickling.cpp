// A result as plain Python values, with all that saving and showing its outputs takes.
#include <nanobind/stl/array.h>

#include "native.hpp"

namespace opticl::python {
namespace {

template <class T>
void take(const nb::handle& value, T& into) {
  into = nb::cast<T>(value);
}

nb::object array_state(const HostArray& array) { return array.empty() ? nb::none() : to_numpy(array); }
HostArray array_from(const nb::handle& state) {
  return state.is_none() ? HostArray() : from_numpy(nb::cast<Readable>(state));
}

using CameraTerms = std::array<double, sizeof(Camera) / sizeof(double)>;

nb::tuple scene_state(const Scene& scene) {
  nb::list photographs;
  for (const Photograph& each : scene.photographs)
    photographs.append(
        nb::make_tuple(each.key, each.name, each.file, each.size, std::bit_cast<CameraTerms>(each.camera)));
  nb::list points;
  for (const GroundPoint& point : scene.points)
    points.append(nb::make_tuple(point.name, point.surveyed, point.position, point.pixels));
  return nb::make_tuple("scene", photographs, points, scene.crs);
}

Scene scene_from(const nb::handle& state) {
  Scene scene;
  for (const nb::handle each : state[1]) {
    Photograph& photograph = scene.photographs.emplace_back();
    take(each[0], photograph.key);
    take(each[1], photograph.name);
    take(each[2], photograph.file);
    take(each[3], photograph.size);
    photograph.camera = std::bit_cast<Camera>(nb::cast<CameraTerms>(each[4]));
  }
  for (const nb::handle each : state[2]) {
    GroundPoint& point = scene.points.emplace_back();
    take(each[0], point.name);
    take(each[1], point.surveyed);
    take(each[2], point.position);
    take(each[3], point.pixels);
  }
  take(state[3], scene.crs);
  return scene;
}

nb::tuple value_state(const Value& value) {
  if (const auto* cloud = std::get_if<PointCloud>(&value))
    return nb::make_tuple("points", array_state(cloud->colours), cloud->origin, cloud->crs);
  if (const auto* table = std::get_if<Table>(&value)) return nb::make_tuple("table", table->keeps_every_row);
  if (const auto* model = std::get_if<ModelFile>(&value)) return nb::make_tuple("model", array_state(model->bytes));
  if (const auto* scene = std::get_if<Scene>(&value)) return scene_state(*scene);
  return nb::make_tuple("");
}

Value value_from(const nb::handle& state) {
  const auto kind = nb::cast<std::string>(state[0]);
  if (kind == "points")
    return PointCloud{array_from(state[1]), nb::cast<Xy>(state[2]), nb::cast<std::string>(state[3])};
  if (kind == "table") return Table{nb::cast<bool>(state[1])};
  if (kind == "model") return ModelFile{array_from(state[1])};
  if (kind == "scene") return scene_from(state);
  return {};
}

nb::tuple output_state(const job::NamedOutput& output) {
  const nb::object scale = output.scale ? nb::cast(static_cast<int>(*output.scale)) : nb::none();
  return nb::make_tuple(output.name, array_state(output.array), static_cast<int>(output.kind), scale,
                        to_strs(output.labels), to_cards(output.metadata), value_state(output.value),
                        to_strs(output.warnings));
}

job::NamedOutput output_from(const nb::handle& state) {
  job::NamedOutput output;
  take(state[0], output.name);
  output.array = array_from(state[1]);
  output.kind = static_cast<Kind>(nb::cast<int>(state[2]));
  if (!state[3].is_none()) output.scale = static_cast<DType>(nb::cast<int>(state[3]));
  take(state[4], output.labels);
  output.metadata = from_cards(nb::cast<nb::list>(state[5]));
  output.value = value_from(state[6]);
  take(state[7], output.warnings);
  return output;
}

}  // namespace

nb::tuple pickled(const job::Result& result) {
  nb::list outputs;
  for (const job::NamedOutput& output : result.outputs) outputs.append(output_state(output));
  return nb::make_tuple(outputs, result.sources);
}

job::Result unpickled(const nb::tuple& state) {
  job::Result result;
  for (const nb::handle output : state[0]) result.outputs.push_back(output_from(output));
  take(state[1], result.sources);
  return result;
}

}  // namespace opticl::python

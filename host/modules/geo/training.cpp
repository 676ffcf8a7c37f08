#include <fmt/format.h>

#include <cmath>
#include <opticl/fail.hpp>

#include "modules/geo/gdal.hpp"

namespace opticl::io::gdal {
namespace {

int class_field(OGRFeatureDefnH fields, const std::string& wanted) {
  std::vector<std::string> names;
  for (int i = 0; i < OGR_FD_GetFieldCount(fields); ++i)
    names.emplace_back(OGR_Fld_GetNameRef(OGR_FD_GetFieldDefn(fields, i)));
  const std::vector<std::string> usual{"class", "class_id", "classid", "c_id", "label", "category"};
  for (const std::string& name : wanted.empty() ? usual : std::vector{wanted}) {
    if (const int index = OGR_FD_GetFieldIndex(fields, name.c_str()); index >= 0) return index;
  }
  if (wanted.empty() && names.size() == 1) return 0;
  refuse("it has no field '{}'; `class-field` chooses among: {}", wanted.empty() ? "class" : wanted,
         names.empty() ? "(none)" : joined(names));
}

constexpr double no_class = -1;

struct Shape {
  Handle geometry;
  std::string name;
  double label = 0;
};

/// A table's columns of longitude and latitude say their system by their names.
Handle system_of(OGRLayerH layer) {
  if (OGRSpatialReferenceH own = OGR_L_GetSpatialRef(layer))
    return OSRIsLocal(own) ? Handle() : Handle(OSRClone(own), OSRRelease);
  for (const char* name : {"lon", "lng", "long", "longitude"}) {
    if (OGR_FD_GetFieldIndex(OGR_L_GetLayerDefn(layer), name) >= 0) return reference_of("EPSG:4326");
  }
  return {};
}

/// Says how many features have no place.
int add_shapes(OGRLayerH layer, const std::string& crs, const std::string& field, std::vector<Shape>& shapes) {
  const int index = class_field(OGR_L_GetLayerDefn(layer), field);
  const Handle source = system_of(layer);
  const bool reproject = source && !crs.empty();
  const Handle transform = reproject ? transformation(source, reference_of(crs)) : Handle();
  int placeless = 0;
  OGR_L_ResetReading(layer);
  while (const Handle feature{OGR_L_GetNextFeature(layer), OGR_F_Destroy}) {
    const Handle geometry(OGR_F_StealGeometry(feature), OGR_G_DestroyGeometry);
    if (!geometry || OGR_G_IsEmpty(geometry)) {
      ++placeless;
      continue;
    }
    const std::string name(trimmed(OGR_F_GetFieldAsString(feature, index)));
    if (name.empty()) refuse("feature {} has no class", OGR_F_GetFID(feature));
    if (reproject && (!transform || OGR_G_Transform(geometry, transform) != OGRERR_NONE))
      refuse("feature {} cannot be brought from {} to the raster's coordinates", OGR_F_GetFID(feature),
             OSRGetName(source));
    shapes.push_back({geometry, name});
  }
  return placeless;
}

std::vector<OGRLayerH> layers_of(GDALDatasetH file, const std::string& wanted, std::vector<std::string>& warnings) {
  std::vector<OGRLayerH> layers;
  std::vector<std::string> names;
  for (int i = 0; i < GDALDatasetGetLayerCount(file); ++i) {
    OGRLayerH layer = GDALDatasetGetLayer(file, i);
    if (OGR_L_GetGeomType(layer) == wkbNone) continue;
    names.emplace_back(OGR_L_GetName(layer));
    if (wanted.empty() || wanted == names.back()) layers.push_back(layer);
  }
  if (names.empty()) refuse("it has no polygons or points; a table needs columns x and y, or longitude and latitude");
  if (layers.empty()) refuse("it has no layer '{}', but: {}", wanted, joined(names));
  if (layers.size() > 1)
    warnings.push_back(
        fmt::format("its layers {} are all taken together; choose one as in file.gpkg[{}]", joined(names), names[0]));
  return layers;
}

/// Numbers stay as they are; names are numbered from 1 in their order.
std::map<int, std::string> number(std::vector<Shape>& shapes) {
  const bool numeric = std::ranges::all_of(
      shapes, [](const Shape& shape) { return CPLGetValueType(shape.name.c_str()) != CPL_VALUE_STRING; });
  std::ranges::stable_sort(shapes, {}, &Shape::name);
  std::map<int, std::string> names;
  for (Shape& shape : shapes) {
    if (!numeric && (names.empty() || names.rbegin()->second != shape.name))
      names.emplace(names.size() + 1, shape.name);
    shape.label = numeric ? CPLAtof(shape.name.c_str()) : static_cast<double>(names.size());
    if (shape.label < 0) refuse("classes are whole numbers from 0, and one is {}", shape.name);
  }
  return names;
}

/// float32 (height, width), from a pixel on. Where shapes overlap, the last wins.
HostArray drawn(const std::vector<const Shape*>& shapes, const Georeference& place, std::array<int, 2> corner,
                int width, int height) {
  const Handle canvas(GDALCreate(GDALGetDriverByName("MEM"), "", width, height, 1, GDT_Float32, nullptr), GDALClose);
  auto transform = place.transform;
  GDALApplyGeoTransform(std::array(transform).data(), corner[0], corner[1], transform.data(), &transform[3]);
  GDALSetGeoTransform(canvas, transform.data());
  GDALFillRaster(GDALGetRasterBand(canvas, 1), no_class, 0);
  std::vector<OGRGeometryH> handles;
  std::vector<double> labels;
  for (const Shape* shape : shapes) {
    handles.push_back(shape->geometry);
    labels.push_back(shape->label);
  }
  HostArray pixels(DType::float32, {height, width, 1});
  int band = 1;
  if (GDALRasterizeGeometries(canvas, 1, &band, static_cast<int>(handles.size()), handles.data(), nullptr, nullptr,
                              labels.data(), nullptr, nullptr, nullptr) != CE_None ||
      GDALRasterIOEx(GDALGetRasterBand(canvas, 1), GF_Read, 0, 0, width, height, pixels.bytes().data(), width, height,
                     GDT_Float32, 0, 0, nullptr) != CE_None)
    fail("the polygons could not be drawn: {}", CPLGetLastErrorMsg());
  return pixels;
}

/// The pixels that a shape's envelope reaches.
OGREnvelope reach_of(const Shape& shape, const Georeference& place) {
  OGREnvelope ground, pixels;
  OGR_G_GetEnvelope(shape.geometry, &ground);
  std::array<double, 6> inverse{};
  if (!GDALInvGeoTransform(std::array(place.transform).data(), inverse.data()))
    refuse("the raster's pixels have no area");
  for (int corner = 0; corner < 4; ++corner) {
    double x = 0, y = 0;
    GDALApplyGeoTransform(inverse.data(), corner % 2 ? ground.MaxX : ground.MinX,
                          corner / 2 ? ground.MaxY : ground.MinY, &x, &y);
    pixels.Merge(std::floor(x), std::floor(y));
  }
  return pixels;
}

/// A plot that holds no pixel's centre becomes a point. Says how many did, and how many shapes lie outside the raster.
std::vector<std::string> keep_small_plots(std::vector<Shape>& shapes, const ArraySpec& spec,
                                          const Georeference& place) {
  constexpr int widest_plot = 32;
  int small = 0, outside = 0;
  for (Shape& shape : shapes) {
    const OGREnvelope reach = reach_of(shape, place);
    const bool is_outside =
        !(reach.MaxX >= 0 && reach.MaxY >= 0 && reach.MinX < spec.shape[1] && reach.MinY < spec.shape[0]);
    outside += is_outside;
    const double side = std::max(reach.MaxX - reach.MinX, reach.MaxY - reach.MinY) + 1;
    if (is_outside || OGR_G_GetDimension(shape.geometry) < 2 || side > widest_plot) continue;
    const HostArray pixels = drawn({&shape}, place, {static_cast<int>(reach.MinX), static_cast<int>(reach.MinY)},
                                   static_cast<int>(side), static_cast<int>(side));
    if (std::ranges::max(pixels.values<float>()) > no_class) continue;
    OGREnvelope ground;
    OGR_G_GetEnvelope(shape.geometry, &ground);
    shape.geometry = {OGR_G_CreateGeometry(wkbPoint), OGR_G_DestroyGeometry};
    OGR_G_AddPoint_2D(shape.geometry, (ground.MinX + ground.MaxX) / 2, (ground.MinY + ground.MaxY) / 2);
    ++small;
  }
  std::vector<std::string> notes;
  if (small > 0)
    notes.push_back(fmt::format("{} plot(s) hold no pixel's centre, and each labels the pixel that it lies in", small));
  if (outside > 0) notes.push_back(fmt::format("{} of its {} features lie outside the raster", outside, shapes.size()));
  return notes;
}

Labels labels_in(GDALDatasetH file, const std::string& layer, const ArraySpec& spec, const Metadata& metadata,
                 const std::string& field) {
  // Without a georeference, polygons are in pixels, with whole numbers at their centres.
  const Georeference place = metadata.place.value_or(Georeference{{-0.5, 1, 0, -0.5, 0, 1}});
  const auto shapes = std::make_shared<std::vector<Shape>>();
  std::vector<std::string> warnings;
  int placeless = 0;
  for (OGRLayerH each : layers_of(file, layer, warnings)) placeless += add_shapes(each, place.crs, field, *shapes);
  if (placeless > 0) warnings.push_back(fmt::format("{} feature(s) have no place, and are left out", placeless));
  if (shapes->empty()) refuse("it has no polygons or points");
  Labels labels{
      {{DType::float32, {spec.shape[0], spec.shape[1], 1}}}, number(*shapes), keep_small_plots(*shapes, spec, place)};
  labels.raster.metadata.declare_nodata(no_class);
  // By each strip's first row, since one may be read again.
  const auto conflicts = std::make_shared<std::map<int, std::int64_t>>();
  labels.raster.read = [=](int first_row, const HostArray& rows) {
    std::vector<const Shape*> order;
    for (const Shape& shape : *shapes) order.push_back(&shape);
    const HostArray highest = drawn(order, place, {0, first_row}, rows.shape()[1], rows.shape()[0]);
    std::ranges::reverse(order);
    const HostArray lowest = drawn(order, place, {0, first_row}, rows.shape()[1], rows.shape()[0]);
    std::int64_t& count = (*conflicts)[first_row] = 0;
    std::ranges::transform(highest.values<float>(), lowest.values<float>(), highest.values<float>().begin(),
                           [&](float one, float other) {
                             count += one != other;
                             return one == other ? one : no_class;
                           });
    highest.copy_to(rows);
  };
  labels.raster.warnings = [=] {
    std::vector<std::string> all = warnings;
    std::int64_t total = 0;
    for (const auto& strip : *conflicts) total += strip.second;
    if (total > 0)
      all.push_back(fmt::format("{} pixel(s) lie in features of different classes, and are left out", total));
    return all;
  };
  return labels;
}

}  // namespace

std::optional<Training> open_training(const Path& path, const std::string& layer) {
  const Scope scope;
  static constexpr std::array<const char*, 3> columns{"X_POSSIBLE_NAMES=x,easting,lon,lng,long,longitude",
                                                      "Y_POSSIBLE_NAMES=y,northing,lat,latitude"};
  const auto open = [name = exists(path) ? absolute(path) : path] {
    return open_dataset(name.string(), GDAL_OF_VECTOR, extension_of(name) == ".csv" ? columns.data() : nullptr);
  };
  if (const auto file = open(); !file || GDALDatasetGetLayerCount(file) == 0) return {};
  return [open, layer](const ArraySpec& spec, const Metadata& metadata, const std::string& field) {
    const Scope reading;
    const auto file = open();
    if (!file) refuse("it can no longer be opened");
    return labels_in(file, layer, spec, metadata, field);
  };
}

Training training_of_geojson(const std::string& text) {
  return [text](const ArraySpec& spec, const Metadata& metadata, const std::string& field) {
    const Scope reading;
    const std::array<const char*, 2> drivers{"GeoJSON"};
    const Handle file(
        text.starts_with('{') ? GDALOpenEx(text.c_str(), GDAL_OF_VECTOR, drivers.data(), nullptr, nullptr) : nullptr,
        GDALClose);
    if (!file) refuse("labels are a raster (H, W), or the bytes of GeoJSON");
    return labels_in(file, "", spec, metadata, field);
  };
}

}  // namespace opticl::io::gdal

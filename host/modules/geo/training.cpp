#include <opticl/fail.hpp>

#include <gdal_alg.h>
#include <ogrsf_frmts.h>

#include "modules/geo/gdal.hpp"

namespace opticl::io::gdal {
namespace {

int class_field(OGRFeatureDefn& fields, const std::string& wanted) {
  std::vector<std::string> names;
  for (int i = 0; i < fields.GetFieldCount(); ++i) names.emplace_back(fields.GetFieldDefn(i)->GetNameRef());
  const std::vector<std::string> usual{"class", "class_id", "classid", "c_id", "label", "category"};
  for (const std::string& name : wanted.empty() ? usual : std::vector{wanted}) {
    if (const int index = fields.GetFieldIndex(name.c_str()); index >= 0) return index;
  }
  if (wanted.empty() && names.size() == 1) return 0;
  refuse("it has no field '{}'; `class-field` chooses among: {}", wanted.empty() ? "class" : wanted,
         names.empty() ? "(none)" : joined(names));
}

struct Shapes {
  std::vector<std::unique_ptr<OGRGeometry>> geometries;
  std::vector<std::string> classes;
};

Shapes shapes_of(GDALDataset& file, const std::string& crs, const std::string& field) {
  Shapes shapes;
  const OGRSpatialReference target = crs.empty() ? OGRSpatialReference() : reference_of(crs);
  for (OGRLayer* layer : file.GetLayers()) {
    if (layer->GetGeomType() == wkbNone) continue;
    const int index = class_field(*layer->GetLayerDefn(), field);
    const bool reproject = layer->GetSpatialRef() && !crs.empty();
    const std::unique_ptr<OGRCoordinateTransformation> transform(
        reproject ? OGRCreateCoordinateTransformation(layer->GetSpatialRef(), &target) : nullptr);
    for (auto& feature : *layer) {
      std::unique_ptr<OGRGeometry> geometry(feature->StealGeometry());
      if (!geometry) continue;
      if (!feature->IsFieldSetAndNotNull(index)) refuse("feature {} has no class", feature->GetFID());
      if (reproject && (!transform || geometry->transform(transform.get()) != OGRERR_NONE)) {
        refuse("feature {} cannot be brought from {} to the raster's coordinates", feature->GetFID(),
               layer->GetSpatialRef()->GetName());
      }
      shapes.geometries.push_back(std::move(geometry));
      shapes.classes.emplace_back(trimmed(feature->GetFieldAsString(index)));
    }
  }
  if (shapes.geometries.empty()) refuse("it has no polygons");
  return shapes;
}

/// Numbers stay as they are; names are numbered from 1 in their order.
std::vector<double> numbered(const std::vector<std::string>& classes, std::map<int, std::string>& names) {
  const bool numeric = std::ranges::all_of(
      classes, [](const std::string& text) { return CPLGetValueType(text.c_str()) != CPL_VALUE_STRING; });
  std::map<std::string, double> numbers;
  for (const std::string& text : classes) numbers[text] = numeric ? CPLAtof(text.c_str()) : 0;
  for (auto& [text, number] : numbers) {
    if (!numeric) {
      number = static_cast<double>(names.size() + 1);
      names[static_cast<int>(number)] = text;
    }
    if (number == 0) refuse("class 0 stands for unknown; number the classes from 1");
  }
  std::vector<double> values;
  for (const std::string& text : classes) values.push_back(numbers[text]);
  return values;
}

}  // namespace

std::optional<Training> open_training(const Path& path) {
  const Scope scope;
  const auto open = [name = exists(path) ? absolute(path) : path] { return open_dataset(name, GDAL_OF_VECTOR); };
  if (const auto file = open(); !file || file->GetLayerCount() == 0) return {};
  return [open](const ArraySpec& spec, const Metadata& metadata, const std::string& field) {
    const Scope reading;
    // Without a georeference, polygons are in pixels, with whole numbers at their centres.
    const Georeference place = metadata.place.value_or(Georeference{{-0.5, 1, 0, -0.5, 0, 1}});
    const auto file = open();
    if (!file) refuse("it can no longer be opened");
    const auto shapes = std::make_shared<Shapes>(shapes_of(*file, place.crs, field));
    Labels labels{{{DType::float32, {spec.shape[0], spec.shape[1], 1}}}};
    labels.raster.read = [shapes, place, values = numbered(shapes->classes, labels.names)](int first_row,
                                                                                           const HostArray& rows) {
      const int height = rows.shape()[0], width = rows.shape()[1];
      const GDALDatasetUniquePtr canvas(
          GetGDALDriverManager()->GetDriverByName("MEM")->Create("", width, height, 1, GDT_Float32, nullptr));
      auto transform = place.transform;
      transform[0] += first_row * transform[2];
      transform[3] += first_row * transform[5];
      canvas->SetGeoTransform(transform.data());
      std::vector<OGRGeometryH> handles;
      for (const auto& geometry : shapes->geometries) handles.push_back(OGRGeometry::ToHandle(geometry.get()));
      int band = 1;
      std::vector<double> burnt = values;
      if (GDALRasterizeGeometries(canvas.get(), 1, &band, static_cast<int>(handles.size()), handles.data(), nullptr,
                                  nullptr, burnt.data(), nullptr, nullptr, nullptr) != CE_None ||
          canvas->GetRasterBand(1)->RasterIO(GF_Read, 0, 0, width, height, rows.bytes().data(), width, height,
                                             type_of(rows.dtype()), 0, 0, nullptr) != CE_None) {
        fail("the polygons could not be drawn: {}", CPLGetLastErrorMsg());
      }
    };
    return labels;
  };
}

}  // namespace opticl::io::gdal

#include <ogrsf_frmts.h>

#include <fmt/format.h>

#include <cmath>
#include <opticl/fail.hpp>

#include "modules/geo/gdal.hpp"

namespace opticl::io::gdal {
namespace {

/// A point or a line where there are too few vertices for more, and null for none.
std::unique_ptr<OGRGeometry> geometry_of(const Polygon& polygon, const std::optional<Georeference>& place) {
  OGRLinearRing ring;
  for (const auto& [x, y] : polygon.vertices) {
    const auto ground = place ? place->ground(x, y) : std::array<double, 2>{1.0 * x, 1.0 * y};
    ring.addPoint(ground[0], ground[1]);
  }
  if (polygon.vertices.empty()) return {};
  if (polygon.vertices.size() == 1) return std::make_unique<OGRPoint>(ring.getX(0), ring.getY(0));
  if (polygon.vertices.size() == 2) return std::make_unique<OGRLineString>(ring);
  auto area = std::make_unique<OGRPolygon>();
  ring.closeRings();
  if (ring.isClockwise()) ring.reversePoints();
  area->addRing(&ring);
  return area;
}

/// GeoJSON is in longitude and latitude on the Earth.
void check_on_earth(const std::vector<Polygon>& polygons, const Georeference& place, const OGRSpatialReference& from) {
  const OGRSpatialReference earth = reference_of("EPSG:4326");
  const std::unique_ptr<OGRCoordinateTransformation> transform(OGRCreateCoordinateTransformation(&from, &earth));
  const auto has_place = [&](const std::array<int, 2>& vertex) {
    auto [x, y] = place.ground(vertex[0], vertex[1]);
    return transform->Transform(1, &x, &y) && std::abs(y) <= 90;
  };
  const auto is_whole = [&](const Polygon& polygon) { return std::ranges::all_of(polygon.vertices, has_place); };
  if (transform && std::ranges::all_of(polygons, is_whole)) return;
  refuse(
      "GeoJSON holds longitudes and latitudes on the Earth, and {}; save it as .gpkg or .csv, which keep the raster's "
      "own coordinates",
      transform ? "part of this hull lies off it" : "this raster's coordinates cannot be turned into those");
}

}  // namespace

void write_polygons(const Path& path, const std::string& format, const std::vector<Polygon>& polygons,
                    const Metadata& metadata) {
  const Scope scope;
  const auto place = metadata.place;
  const bool placed = place && !place->crs.empty(), json = format == "GeoJSON";
  OGRSpatialReference reference = placed ? reference_of(place->crs) : OGRSpatialReference();
  if (placed && json) check_on_earth(polygons, *place, reference);
  // Drivers insist on their extensions and do not all notice a full disk, so they write to memory.
  const std::string memory = fmt::format("/vsimem/{}.{}", path.stem().string(), lower_case(format));
  GDALDatasetUniquePtr file(
      GetGDALDriverManager()->GetDriverByName(format.c_str())->Create(memory.c_str(), 0, 0, 0, GDT_Unknown, nullptr));
  const std::array<const char*, 3> standard{"RFC7946=YES", "COORDINATE_PRECISION=9"};
  const bool all_areas =
      std::ranges::all_of(polygons, [](const Polygon& polygon) { return polygon.vertices.size() > 2; });
  OGRLayer* layer = file ? file->CreateLayer("hull", placed ? &reference : nullptr, all_areas ? wkbPolygon : wkbUnknown,
                                             json && placed ? const_cast<char**>(standard.data()) : nullptr)
                         : nullptr;
  if (!layer) fail("{}", CPLGetLastErrorMsg());
  for (const auto& [name, type] :
       {std::pair("class", OFTInteger), {"count", OFTInteger64}, {"area_px", OFTReal}, {"area", OFTReal}}) {
    OGRFieldDefn field(name, type);
    if (layer->CreateField(&field) != OGRERR_NONE) fail("{}", CPLGetLastErrorMsg());
  }
  const auto t = place.value_or(Georeference()).transform;
  for (const Polygon& polygon : polygons) {
    OGRFeature feature(layer->GetLayerDefn());
    feature.SetField("class", polygon.label);
    feature.SetField("count", static_cast<GIntBig>(polygon.count));
    feature.SetField("area_px", polygon.area());
    feature.SetField("area", polygon.area() * std::abs(t[1] * t[5] - t[2] * t[4]));
    feature.SetGeometryDirectly(geometry_of(polygon, place).release());
    if (layer->CreateFeature(&feature) != OGRERR_NONE) fail("{}", CPLGetLastErrorMsg());
  }
  file.reset();
  vsi_l_offset size = 0;
  const std::unique_ptr<GByte, void (*)(void*)> bytes(VSIGetMemFileBuffer(memory.c_str(), &size, TRUE), VSIFree);
  Scope::check();
  write_file(path, {{reinterpret_cast<const char*>(bytes.get()), size}});
}

}  // namespace opticl::io::gdal

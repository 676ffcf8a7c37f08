#include <fmt/format.h>

#include <cmath>
#include <opticl/fail.hpp>

#include "modules/geo/gdal.hpp"

namespace opticl::io::gdal {
namespace {

/// A point or a line where there are too few vertices for more, and null for none.
OGRGeometryH geometry_of(const Polygon& polygon, const std::optional<Georeference>& place) {
  std::vector<Xy> corners;
  for (const auto& [x, y] : polygon.vertices) corners.push_back(place ? place->ground(x, y) : Xy{1.0 * x, 1.0 * y});
  if (corners.empty()) return nullptr;
  const auto line = [&](OGRwkbGeometryType type) {
    OGRGeometryH geometry = OGR_G_CreateGeometry(type);
    for (const auto& [x, y] : corners) OGR_G_AddPoint_2D(geometry, x, y);
    return geometry;
  };
  if (corners.size() < 3) return line(corners.size() == 1 ? wkbPoint : wkbLineString);
  // A hull turns the same way at every corner.
  const auto step = [&](int to, int axis) { return corners[to][axis] - corners[0][axis]; };
  const bool is_clockwise = step(1, 0) * step(2, 1) < step(1, 1) * step(2, 0);
  corners.push_back(corners[0]);
  if (is_clockwise) std::ranges::reverse(corners);
  OGRGeometryH area = OGR_G_CreateGeometry(wkbPolygon);
  OGR_G_AddGeometryDirectly(area, line(wkbLinearRing));
  return area;
}

/// GeoJSON is in longitude and latitude on the Earth.
void check_on_earth(const std::vector<Polygon>& polygons, const Georeference& place, const Handle& from) {
  const Handle transform = transformation(from, reference_of("EPSG:4326"));
  const auto has_place = [&](const std::array<int, 2>& vertex) {
    auto [x, y] = place.ground(vertex[0], vertex[1]);
    return OCTTransform(transform, 1, &x, &y, nullptr) && std::abs(y) <= 90;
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
  const Handle reference = placed ? reference_of(place->crs) : Handle();
  if (placed && json) check_on_earth(polygons, *place, reference);
  // Drivers insist on their extensions and do not all notice a full disk, so they write to memory.
  const std::string memory = fmt::format("/vsimem/{}.{}", path.stem().string(), lower_case(format));
  Handle file(GDALCreate(GDALGetDriverByName(format.c_str()), memory.c_str(), 0, 0, 0, GDT_Unknown, nullptr),
              GDALClose);
  const std::array<const char*, 3> standard{"RFC7946=YES", "COORDINATE_PRECISION=9"};
  const bool all_areas =
      std::ranges::all_of(polygons, [](const Polygon& polygon) { return polygon.vertices.size() > 2; });
  OGRLayerH layer = file ? GDALDatasetCreateLayer(file, "hull", reference, all_areas ? wkbPolygon : wkbUnknown,
                                                  json && placed ? const_cast<char**>(standard.data()) : nullptr)
                         : nullptr;
  if (!layer) fail("{}", CPLGetLastErrorMsg());
  for (const auto& [name, type] :
       {std::pair("class", OFTInteger), {"count", OFTInteger64}, {"area_px", OFTReal}, {"area", OFTReal}}) {
    if (OGR_L_CreateField(layer, Handle(OGR_Fld_Create(name, type), OGR_Fld_Destroy), TRUE) != OGRERR_NONE)
      fail("{}", CPLGetLastErrorMsg());
  }
  const auto t = place.value_or(Georeference()).transform;
  for (const Polygon& polygon : polygons) {
    const Handle feature(OGR_F_Create(OGR_L_GetLayerDefn(layer)), OGR_F_Destroy);
    OGR_F_SetFieldInteger64(feature, OGR_F_GetFieldIndex(feature, "class"), polygon.label);
    OGR_F_SetFieldInteger64(feature, OGR_F_GetFieldIndex(feature, "count"), polygon.count);
    OGR_F_SetFieldDouble(feature, OGR_F_GetFieldIndex(feature, "area_px"), polygon.area());
    OGR_F_SetFieldDouble(feature, OGR_F_GetFieldIndex(feature, "area"),
                         polygon.area() * std::abs(t[1] * t[5] - t[2] * t[4]));
    OGR_F_SetGeometryDirectly(feature, geometry_of(polygon, place));
    if (OGR_L_CreateFeature(layer, feature) != OGRERR_NONE) fail("{}", CPLGetLastErrorMsg());
  }
  file = {};
  vsi_l_offset size = 0;
  const Handle bytes(VSIGetMemFileBuffer(memory.c_str(), &size, TRUE), VSIFree);
  Scope::check();
  write_file(path, {{static_cast<const char*>(static_cast<void*>(bytes)), size}});
}

}  // namespace opticl::io::gdal

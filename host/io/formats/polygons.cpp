#include <fmt/format.h>

#include <opticl/fail.hpp>

#include "io/formats.hpp"
#include "io/modules.hpp"

namespace opticl::io {

void write_polygons_csv(const Path& path, const Output& output) {
  const auto place = output.metadata.place;
  std::string text = place ? "x,y,map_x,map_y,class,count,area_px\n" : "x,y,class,count,area_px\n";
  for (const Polygon& polygon : polygons_of(output.array)) {
    for (const auto& [x, y] : polygon.vertices) {
      const std::string ground = place ? fmt::format("{},{},", place->ground(x, y)[0], place->ground(x, y)[1]) : "";
      text += fmt::format("{},{},{}{},{},{}\n", x, y, ground, polygon.label, polygon.count, polygon.area());
    }
  }
  write_file(path, {text});
}

HostArray polygon_rows(const Output& output) {
  const int columns = output.array.shape()[0] > 1 ? 3 : 2;
  std::vector<int> values;
  for (const Polygon& polygon : polygons_of(output.array)) {
    for (const auto& [x, y] : polygon.vertices)
      std::copy_n(std::array{x, y, polygon.label}.begin(), columns, std::back_inserter(values));
  }
  return HostArray::of(values, {static_cast<int>(values.size()) / columns, columns});
}

void write_geojson(const Path& path, const Output& output) {
  geo().write_polygons(path, "GeoJSON", polygons_of(output.array), output.metadata);
}
void write_geopackage(const Path& path, const Output& output) {
  geo().write_polygons(path, "GPKG", polygons_of(output.array), output.metadata);
}

}  // namespace opticl::io

#include <fmt/ranges.h>

#include <opticl/fail.hpp>
#include <pugixml.hpp>
#include <sstream>

#include "io/formats.hpp"

namespace opticl::io {
namespace {

using Node = pugi::xml_node;

/// Makes the elements of a path that are missing.
Node reach(Node node, std::string_view path) {
  for (const auto part : split(path, "/")) {
    const std::string name(part);
    node = node.child(name.c_str()) ? node.child(name.c_str()) : node.append_child(name.c_str());
  }
  return node;
}

template <class Value>
void set(Node node, std::string_view path, const Value& value) {
  reach(node, path).text() = fmt::format("{}", value).c_str();
}

Node add(Node parent, const char* name, const char* attribute, int key) {
  Node node = parent.append_child(name);
  node.append_attribute(attribute) = key;
  return node;
}

void add_photograph(Node root, const Photograph& photograph) {
  const Camera& camera = photograph.camera;
  Node image = add(reach(root, "images"), "image", "key", photograph.key);
  image.append_attribute("sensor_key") = 1;
  set(image, "imageId", photograph.name);
  set(image, "width", photograph.size.at(1));
  set(image, "height", photograph.size.at(0));
  set(image, "fileName", photograph.file);
  set(image, "filePath", ".");
  const Node interior =
      reach(add(reach(root, "interiorOrientation"), "imageIO", "image_key", photograph.key), "parameters/Xa");
  for (int i = 0; i < 6; ++i) set(interior, fmt::format("{}{}", "ab"[i / 3], i % 3), camera.affine[i]);
  const Node exterior = reach(add(reach(root, "exteriorOrientation"), "imageEO", "image_key", photograph.key), "Xa");
  for (int i = 0; i < 3; ++i) {
    set(exterior, std::array{"X0", "Y0", "Z0"}[i], camera.position[i]);
    set(exterior, std::array{"omega", "phi", "kappa"}[i], camera.angles[i]);
  }
}

}  // namespace

std::string epp_text(const Scene& survey) {
  pugi::xml_document document;
  Node root = document.append_child("efotoPhotogrammetricProject");
  root.append_attribute("version") = "1.0.325";
  root.append_attribute("xmlns:gml") = "http://www.opengis.net/gml";
  if (survey.crs.starts_with("EPSG:326") || survey.crs.starts_with("EPSG:327")) {
    set(root, "terrain/GRS", "WGS84");
    set(root, "terrain/CPS", "UTM");
    set(root, "terrain/workAreaCenterCoordinates/utmFuse", survey.crs.substr(8));
    reach(root, "terrain/workAreaCenterCoordinates/Lat").append_attribute("direction") =
        survey.crs[7] == '7' ? "S" : "N";
  }
  const Node sensor = add(reach(root, "sensors"), "sensor", "key", 1);
  const Camera& camera = survey.photographs.at(0).camera;
  set(sensor, "type/geometry", "frame");
  set(sensor, "type/detector", "ccd");
  set(sensor, "focalDistance/value", camera.focal_length);
  set(sensor, "principalPointCoordinates/gml:pos", fmt::format("{}", fmt::join(camera.principal_point, " ")));
  for (const Photograph& photograph : survey.photographs) add_photograph(root, photograph);
  int key = 0;
  for (const GroundPoint& point : survey.points) {
    Node node = add(reach(root, "points"), "point", "key", ++key);
    node.append_attribute("type") = point.surveyed ? "checking" : "photogrammetric";
    set(node, "pointId", point.name);
    if (point.position) set(node, "spatialCoordinates/gml:pos", fmt::format("{}", fmt::join(*point.position, " ")));
    for (const auto& [image, pixel] : point.pixels) {
      set(add(reach(node, "imagesMeasurements"), "imageCoordinates", "image_key", image), "gml:pos",
          fmt::format("{}", fmt::join(pixel, " ")));
    }
  }
  std::ostringstream text;
  document.save(text);
  return text.str();
}

}  // namespace opticl::io

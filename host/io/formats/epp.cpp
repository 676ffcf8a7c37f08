#include <fmt/format.h>

#include <Eigen/Dense>
#include <opticl/fail.hpp>
#include <pugixml.hpp>

#include "io/formats.hpp"

namespace opticl::io {
namespace {

using Node = pugi::xml_node;
using Affine = std::array<double, 6>;

constexpr std::array affine_names{"a0", "a1", "a2", "b0", "b1", "b2"};
constexpr std::array pose_names{"X0", "Y0", "Z0", "omega", "phi", "kappa"};

Node at(Node node, const char* path) { return node.first_element_by_path(path); }
std::string text_of(Node node) { return std::string(trimmed(node.text().get())); }

/// Empty for an absent value.
std::vector<double> numbers_of(Node node) {
  const std::string text = lower_case(text_of(node));
  std::vector<double> numbers;
  if (text == "not available" || text == "n/a") return numbers;
  for (const auto word : split(text, " \t\n")) {
    if (!word.empty()) numbers.push_back(concerning(node.path(), [&] { return parsed<double>(word); }));
  }
  return numbers;
}

std::optional<double> number_of(Node node) {
  const auto numbers = numbers_of(node);
  return numbers.empty() ? std::nullopt : std::optional(numbers[0]);
}

template <std::size_t count>
std::optional<std::array<double, count>> position_of(Node node) {
  const auto numbers = numbers_of(node.child("gml:pos"));
  if (numbers.size() < count) return {};
  std::array<double, count> position{};
  std::copy_n(numbers.begin(), count, position.begin());
  return position;
}

std::optional<Affine> six_of(Node parent, const std::array<const char*, 6>& names) {
  Affine values{};
  for (int i = 0; i < 6; ++i) {
    const auto value = number_of(parent.child(names[i]));
    if (!value) return {};
    values[i] = *value;
  }
  return values;
}

Node keyed(Node parent, const char* attribute, int key) {
  return parent.find_child([&](Node child) { return child.attribute(attribute).as_int(-1) == key; });
}

Node marks_of(Node parent) {
  return parent.child("fiducialMarks") ? parent.child("fiducialMarks") : parent.child("fiductialMarks");
}

std::optional<Affine> fit_marks(Node measured, Node calibrated) {
  Eigen::Matrix3d normal = Eigen::Matrix3d::Zero();
  Eigen::Matrix<double, 3, 2> sums = Eigen::Matrix<double, 3, 2>::Zero();
  int count = 0;
  for (const Node mark : measured) {
    const auto pixel = position_of<2>(mark),
               mm = position_of<2>(keyed(calibrated, "key", mark.attribute("key").as_int()));
    if (!pixel || !mm || *pixel == Xy{-1, -1}) continue;
    const Eigen::Vector3d row(1, (*pixel)[0], (*pixel)[1]);
    normal += row * row.transpose();
    sums += row * Eigen::RowVector2d(mm->data());
    ++count;
  }
  if (count < 3) return {};
  const Eigen::Matrix<double, 3, 2> a = normal.inverse() * sums;
  return Affine{a(0), a(1), a(2), a(3), a(4), a(5)};
}

bool is_usable(const std::optional<Affine>& a) { return a && std::isnormal((*a)[1] * (*a)[5] - (*a)[2] * (*a)[4]); }

std::optional<Affine> affine_of(Node interior, Node sensor, const Shape& size) {
  if (const auto stored = six_of(at(interior, "parameters/Xa"), affine_names); is_usable(stored)) return stored;
  std::string mode = lower_case(text_of(at(sensor, "type/calculationMode")));
  if (mode.empty() && lower_case(text_of(at(sensor, "type/detector"))) == "ccd") mode = "fixed";
  if (mode.starts_with("fixed")) return six_of(sensor.child("Xa"), affine_names);
  if (mode.find("dimensions") == mode.npos) return fit_marks(marks_of(interior), marks_of(sensor));
  const Node dimensions = sensor.child("sensorDimensions");
  const double pixel = number_of(dimensions.child("pixelSize")).value_or(0) / 1000;
  const double rows = number_of(at(dimensions, "sensorSize/rows")).value_or(size.empty() ? 0 : size[0]);
  const double columns = number_of(at(dimensions, "sensorSize/columns")).value_or(size.empty() ? 0 : size[1]);
  return Affine{-columns * pixel / 2, pixel, 0, rows * pixel / 2, 0, -pixel};
}

Photograph photograph_of(Node root, Node image) {
  Photograph photograph{.key = image.attribute("key").as_int(), .name = text_of(image.child("imageId"))};
  const std::string folder = text_of(image.child("filePath")), file = text_of(image.child("fileName"));
  photograph.file = (folder.empty() ? "." : folder) + "/" + file;
  if (photograph.name.empty()) photograph.name = file;
  const int width = image.child("width").text().as_int(), height = image.child("height").text().as_int();
  if (width > 0 && height > 0) photograph.size = {height, width};
  Node sensor = keyed(root.child("sensors"), "key", image.attribute("sensor_key").as_int());
  if (!sensor) sensor = at(root, "sensors/sensor");
  Camera& camera = photograph.camera;
  camera.focal_length = number_of(at(sensor, "focalDistance/value")).value_or(0);
  camera.principal_point = position_of<2>(sensor.child("principalPointCoordinates")).value_or(Xy{});
  const auto affine =
      affine_of(keyed(root.child("interiorOrientation"), "image_key", photograph.key), sensor, photograph.size);
  const auto pose =
      six_of(keyed(root.child("exteriorOrientation"), "image_key", photograph.key).child("Xa"), pose_names);
  if (!(camera.focal_length > 0)) photograph.problem = "has a sensor without a focal distance";
  if (!is_usable(affine)) photograph.problem = "has no interior orientation";
  if (!pose) photograph.problem = "is not oriented: the project has no exterior orientation for it";
  camera.affine = affine.value_or(Affine{});
  if (pose) {
    camera.position = {(*pose)[0], (*pose)[1], (*pose)[2]};
    camera.angles = {(*pose)[3], (*pose)[4], (*pose)[5]};
  }
  return photograph;
}

GroundPoint point_of(Node node) {
  const std::string type = lower_case(node.attribute("type").value());
  GroundPoint point{text_of(node.child("pointId")), type == "control" || type == "checking" || type == "verification",
                    position_of<3>(node.child("spatialCoordinates"))};
  for (const Node measurement : node.child("imagesMeasurements")) {
    const auto pixel = position_of<2>(measurement);
    if (pixel && *pixel != Xy{-1, -1}) point.pixels[measurement.attribute("image_key").as_int()] = *pixel;
  }
  return point;
}

std::string crs_of(Node terrain) {
  const Node centre = terrain.child("workAreaCenterCoordinates"), latitude = centre.child("Lat");
  const int zone = centre.child("utmFuse").text().as_int();
  if (lower_case(text_of(terrain.child("CPS"))) != "utm" || zone < 1 || zone > 60 || !latitude) return "";
  const bool south = lower_case(latitude.attribute("direction").value()).starts_with('s');
  const std::string datum = lower_case(text_of(terrain.child("GRS")));
  if (datum == "wgs84") return fmt::format("EPSG:{}", (south ? 32700 : 32600) + zone);
  const bool sirgas = datum == "sirgas2000";
  if (!sirgas && datum != "sad69") return "";
  if (zone >= 18 && zone <= (south ? 25 : 22))
    return fmt::format("EPSG:{}", (sirgas ? (south ? 31960 : 31954) : (south ? 29170 : 29150)) + zone);
  return fmt::format("+proj=utm +zone={}{} +ellps={}", zone, south ? " +south" : "", sirgas ? "GRS80" : "aust_SA");
}

}  // namespace

Scene parse_epp(const std::string& text) {
  pugi::xml_document document;
  if (const auto result = document.load_string(text.c_str()); !result) {
    refuse("its XML is damaged at line {}: {}",
           1 + std::count(text.begin(), text.begin() + std::min<std::ptrdiff_t>(result.offset, std::ssize(text)), '\n'),
           result.description());
  }
  const Node root = document.child("efotoPhotogrammetricProject");
  if (!root) refuse("it is XML, but not an e-foto project");
  Scene survey{.crs = crs_of(root.child("terrain"))};
  for (const Node image : root.child("images").children("image"))
    survey.photographs.push_back(photograph_of(root, image));
  for (const Node point : root.child("points").children("point")) survey.points.push_back(point_of(point));
  return survey;
}

}  // namespace opticl::io

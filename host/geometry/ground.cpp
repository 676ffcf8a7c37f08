#include "geometry/ground.hpp"

#include <fmt/format.h>

#include <Eigen/Cholesky>
#include <Eigen/Geometry>
#include <numbers>
#include <opticl/fail.hpp>

namespace opticl::stereo {
namespace {

constexpr double degree = std::numbers::pi / 180;

/// East, north and up, as columns.
Matrix3d level_at(double longitude, double latitude) {
  const Vector3d east(-std::sin(longitude * degree), std::cos(longitude * degree), 0),
      up(std::cos(latitude * degree) * east.y(), -std::cos(latitude * degree) * east.x(), std::sin(latitude * degree));
  return (Matrix3d() << east, up.cross(east), up).finished();
}

std::string geoid_of(const MapChoice& options) {
  const std::string name = lower_case(options.geoid.value_or("false"));
  return name == "false" ? "" : name == "true" ? "egm96" : name == "egm96" || name == "egm2008" ? name : *options.geoid;
}

}  // namespace

std::string utm_zone_at(Xy place) {
  const int zone = static_cast<int>(std::floor((std::remainder(place[0], 360) + 180) / 6)) % 60 + 1;
  if (place[1] > 84 || place[1] < -80) return place[1] > 0 ? "EPSG:32661" : "EPSG:32761";
  return fmt::format("EPSG:{}", (place[1] >= 0 ? 32600 : 32700) + zone);
}

Surface::Surface(const std::vector<Xy>& places, const Numbers& values, int order, double ridge) {
  Box box;
  for (const Xy& place : places) box.add(place);
  middle_ = box.at(0.5, 0.5),
  reach_ = {std::max((box.right - box.left) / 2, 1e-12), std::max((box.high - box.low) / 2, 1e-12)};
  const int terms = (order + 1) * (order + 2) / 2;
  Eigen::MatrixXd normal = Eigen::MatrixXd::Identity(terms, terms) * ridge;
  Eigen::VectorXd right = Eigen::VectorXd::Zero(terms);
  normal(0, 0) = 0;
  for (std::size_t i = 0; i < places.size(); ++i) {
    const Eigen::VectorXd row = Eigen::Map<const Eigen::VectorXd>(powers(places[i]).data(), terms);
    normal += row * row.transpose(), right += row * values[i];
  }
  weights_ = normal.llt().solve(right);
}

std::array<double, 15> Surface::powers(Xy place) const {
  const double x = (place[0] - middle_[0]) / reach_[0], y = (place[1] - middle_[1]) / reach_[1], xx = x * x, yy = y * y;
  return {1, x, y, xx, x * y, yy, xx * x, xx * y, x * yy, y * yy, xx * xx, xx * x * y, xx * yy, x * y * yy, yy * yy};
}

double Surface::operator()(Xy place) const {
  return is_zero() ? 0 : weights_.dot(Eigen::Map<const Eigen::VectorXd>(powers(place).data(), weights_.size()));
}

Ground::Ground(const Scene& survey, const MapChoice& options, const std::vector<Xy>& geographic_extent)
    : frame_(survey.frame == SceneFrame::utm_offsets && options.topocentric ? SceneFrame::topocentric : survey.frame),
      crs_(options.crs.value_or(survey.crs)),
      reference_(survey.reference) {
  const Geodesy& geodesy = survey.geodesy;
  const std::string asked = geoid_of(options);
  const bool on_map = geographic_extent.empty() && (frame_ == SceneFrame::cartesian || frame_ == SceneFrame::projected);
  if (!geodesy.convert && (!on_map || !asked.empty()))
    refuse("this survey needs coordinate systems, and came without its geodesy");

  // The places that the survey spans: on the map, or else in degrees.
  std::vector<Xy> places = geographic_extent;
  double margin = 2000;
  for (const Photograph& photograph : survey.photographs) {
    if (!geographic_extent.empty() || !photograph.problem.empty()) continue;
    Xyz position = photograph.camera.position;
    if (frame_ == SceneFrame::geocentric)
      centre_.setZero(), level_.setIdentity(), position = geographic(vector_of(position));
    if (frame_ == SceneFrame::topocentric || frame_ == SceneFrame::utm_offsets)
      margin = std::max(margin, 3 * vector_of(position).norm()), position = reference_;
    places.push_back({position[0], position[1]}), margin = std::max(margin, 3 * std::abs(position[2]));
  }
  if (places.empty()) return;
  if (!on_map) {
    const std::string zone = utm_zone_at(places[0]);
    if (crs_.empty()) crs_ = zone;
    const Xy in_zone = geodesy.convert(zone, {places[0]}, false, true)[0];
    places = geodesy.convert(crs_, places, false, true);
    if (frame_ == SceneFrame::utm_offsets && std::hypot(in_zone[0] - places[0][0], in_zone[1] - places[0][1]) > 5)
      refuse(
          "an OpenDroneMap project is in its own UTM zone, {}, so it takes no other `crs`; gdalwarp converts the "
          "result",
          zone);
  }
  origin_ = frame_ == SceneFrame::utm_offsets ? places[0] : Xy{std::round(places[0][0]), std::round(places[0][1])};
  for (const Xy& place : places) region_.add(place);
  // Only text like this can name a vertical system, and PROJ takes a while to load.
  const bool may_be_compound = geodesy.vertical && (crs_.find("VERT") != crs_.npos || crs_.find('+') != crs_.npos);
  const std::optional<VerticalSystem> named = may_be_compound ? geodesy.vertical(crs_) : std::nullopt;
  const std::string geoid =
      choose_heights(asked, named, !geographic_extent.empty() || frame_ == SceneFrame::geocentric);

  const bool flat = geographic_extent.empty() && (frame_ == SceneFrame::cartesian || frame_ == SceneFrame::utm_offsets);
  const Xyz measures = crs_.empty() || !geodesy.measures ? Xyz{} : geodesy.measures(crs_);
  if (measures[0] == 0 && (!on_map || !geoid.empty()))
    refuse("`crs` must name a projected system for this survey, or for `geoid`");
  if (measures[0] != 0) map_unit_ = measures[0];
  height_unit_ = named ? named->unit : on_map ? map_unit_ : 1;
  if (flat && std::abs(height_unit_ / map_unit_ - 1) > 1e-4)
    refuse("this model has one unit for all three axes, and `crs` has another for its heights");
  region_ = region_.widened(on_map ? margin : margin / map_unit_);
  if (measures[0] == 0 || (flat && geoid.empty())) return;
  curved_ = !flat;
  if (on_map) std::tie(radius_, flattening_) = std::pair(measures[1], measures[2]);
  fit_projection(geodesy, region_, !on_map, geoid);
  if (!geoid.empty() && !named) crs_ = geodesy.compound(crs_, geoid, height_unit_);
}

std::string Ground::choose_heights(const std::string& geoid, const std::optional<VerticalSystem>& named,
                                   bool ellipsoidal) {
  const bool is_model = geoid == "egm96" || geoid == "egm2008";
  const std::string title = is_model ? "EGM" + geoid.substr(3) : geoid;
  if (ellipsoidal) datum_ = "ellipsoidal, WGS 84";
  if (!geoid.empty()) datum_ = "orthometric, " + title;
  if (!named) return geoid;
  if (is_model && named->name.find(title) == std::string::npos)
    refuse("`geoid` gives {} heights, and `crs` has {}; give only one, or that system's grid file", title, named->name);
  datum_ = "orthometric, " + named->name;
  const bool states_system = frame_ == SceneFrame::cartesian || frame_ == SceneFrame::projected;
  if (geoid.empty() && !ellipsoidal && !states_system)
    note_ = fmt::format("the cameras' heights are taken as {} already; if they are ellipsoidal, `geoid` converts them",
                        named->name);
  return geoid.empty() && ellipsoidal ? crs_ : geoid;
}

void Ground::fit_projection(const Geodesy& geodesy, const Box& region, bool wgs84, const std::string& geoid) {
  constexpr int side = 9;
  std::vector<Xy> map;
  for (int row = 0; row < side; ++row) {
    for (int column = 0; column < side; ++column) map.push_back(region.at(column / (side - 1.0), row / (side - 1.0)));
  }
  std::vector<Xy> places = geodesy.convert(crs_, map, true, wgs84);
  middle_longitude_ = places[places.size() / 2][0];
  if (!geoid.empty())
    undulation_ = Surface(
        map, concerning(geoid == crs_ ? "`crs`" : "`geoid`", [&] { return geodesy.undulations(geoid, places); }), 4);
  for (Xy& place : places) place[0] = std::remainder(place[0] - middle_longitude_, 360);
  for (const int axis : {0, 1}) {
    Numbers degrees, units;
    for (std::size_t i = 0; i < map.size(); ++i)
      degrees.push_back(places[i][axis]), units.push_back(map[i][axis] - origin_[axis]);
    to_geographic_[axis] = Surface(map, degrees, 4), to_map_[axis] = Surface(places, units, 4);
  }
  const double worst =
      std::hypot(to_map_[0](places[0]) + origin_[0] - map[0][0], to_map_[1](places[0]) + origin_[1] - map[0][1]);
  if (!(worst < 1e-5 * (region.right - region.left)))
    refuse("the survey is too large, or too near a pole, for its coordinate system");
  const Xyz middle = frame_ == SceneFrame::topocentric ? Xyz{reference_[0], reference_[1], 0}
                                                       : Xyz{middle_longitude_, places[places.size() / 2][1], 0};
  centre_ = geocentric(middle), level_ = level_at(middle[0], middle[1]);
}

Vector3d Ground::geocentric(const Xyz& place) const {
  const double squared = flattening_ * (2 - flattening_), sine = std::sin(place[1] * degree),
               normal = radius_ / std::sqrt(1 - squared * sine * sine),
               out = (normal + place[2]) * std::cos(place[1] * degree);
  return {out * std::cos(place[0] * degree), out * std::sin(place[0] * degree),
          (normal * (1 - squared) + place[2]) * sine};
}

Vector3d Ground::from_geographic(const Xyz& place) const {
  return level_.transpose() * (geocentric(place) - centre_) / height_unit_;
}

/// By Bowring's formula.
Xyz Ground::geographic(const Vector3d& cartesian) const {
  const Vector3d point = centre_ + level_ * cartesian * height_unit_;
  const double squared = flattening_ * (2 - flattening_), minor = radius_ * (1 - flattening_),
               out = point.head<2>().norm();
  const Vector2d reduced = Vector2d(out * minor, point.z() * radius_).normalized(),
                 up = Vector2d(out - squared * radius_ * std::pow(reduced.x(), 3),
                               point.z() + squared / (1 - squared) * minor * std::pow(reduced.y(), 3))
                          .normalized();
  return {std::atan2(point.y(), point.x()) / degree, std::atan2(up.y(), up.x()) / degree,
          out * up.x() + point.z() * up.y() - radius_ * std::sqrt(1 - squared * up.y() * up.y())};
}

Vector3d Ground::cartesian(const Vector3d& map) const {
  const Xy place{map.x(), map.y()};
  const double height = map.z() + undulation_(place) / height_unit_;
  if (!curved_) return {map.x() - origin_[0], map.y() - origin_[1], height};
  return from_geographic(
      {middle_longitude_ + to_geographic_[0](place), to_geographic_[1](place), height * height_unit_});
}

Vector3d Ground::map(const Vector3d& cartesian) const {
  Vector3d point = cartesian;
  if (curved_) {
    const auto [longitude, latitude, height] = geographic(cartesian);
    const Xy place{std::remainder(longitude - middle_longitude_, 360), latitude};
    point = {to_map_[0](place), to_map_[1](place), height / height_unit_};
  }
  point += Vector3d(origin_[0], origin_[1], 0);
  point.z() -= undulation_({point.x(), point.y()}) / height_unit_;
  return point;
}

double Ground::stretch() const {
  return 1 / (cartesian({origin_[0] + 1, origin_[1], 0}) - cartesian({origin_[0], origin_[1], 0})).norm();
}

Vector3d Ground::meet(const Vector3d& from, const Vector3d& direction, double height) const {
  const double along = (height - from.z()) / direction.z();
  if (!(direction.z() < 0 && along > 0)) return Vector3d::Constant(NAN);
  Vector3d point = from + along * direction;
  for (int pass = 0; pass < 2 && (curved_ || !undulation_.is_zero()); ++pass)
    point += (height - map(point).z()) / direction.z() * direction;
  return point;
}

Vector3d Ground::placed(const Xyz& position) const {
  switch (frame_) {
    case SceneFrame::geographic: return from_geographic(position);
    case SceneFrame::geocentric: return level_.transpose() * (vector_of(position) - centre_) / height_unit_;
    case SceneFrame::topocentric:
    case SceneFrame::utm_offsets: return (vector_of(position) + Vector3d(0, 0, reference_[2])) / height_unit_;
    default:
      return cartesian(vector_of(position) - Vector3d(0, 0, undulation_({position[0], position[1]}) / height_unit_));
  }
}

Matrix3d Ground::axes_at(const Xyz& position) const {
  if (frame_ == SceneFrame::geocentric) return level_.transpose();
  if (frame_ == SceneFrame::geographic) return level_.transpose() * level_at(position[0], position[1]);
  if (frame_ != SceneFrame::projected || !curved_) return Matrix3d::Identity();
  const Vector3d here = placed(position),
                 up = (placed({position[0], position[1], position[2] + 1}) - here).normalized(),
                 north = up.cross(placed({position[0] + 1, position[1], position[2]}) - here).normalized();
  return (Matrix3d() << north.cross(up), north, up).finished();
}

}  // namespace opticl::stereo

#include "algorithms/orientation/survey.hpp"

#include <fmt/format.h>

#include <opticl/fail.hpp>

#include "data/median.hpp"
#include "geometry/ground.hpp"
#include "platform/parallel.hpp"

namespace opticl::sfm {
namespace {

using RowMajor = Eigen::Matrix<double, 3, 3, Eigen::RowMajor>;

/// In m, of a receiver without corrections, and of poses that were given.
constexpr Xy usual_gps_accuracy{2, 4};
constexpr Xy given_pose_accuracy{1, 1};
/// Of the focal length, as its shares.
constexpr double stated_focal_sigma = 0.01;
constexpr double guessed_focal_sigma = 1;
/// In pixels.
constexpr double mark_sigma = 0.7;

/// Between the bundle's camera axes and a Scene's.
Matrix3d flipped(const Matrix3d& rotation) { return rotation * Vector3d(1, -1, -1).asDiagonal(); }

std::optional<Geotag> geotag_of(const Photograph& photograph) {
  return photograph.exposure ? photograph.exposure->geotag : std::nullopt;
}

/// The scene's own lens, or one that its camera or its file suggests.
Calibration calibration_for(const Photograph& photograph, const OrientOptions& options, const Shape& size) {
  const Camera& camera = photograph.camera;
  const auto& affine = camera.affine;
  const double side = std::ranges::max(size);
  const double pixel = options.pixel_size ? *options.pixel_size / 1000
                                          : std::sqrt(std::abs(affine[1] * affine[5] - affine[2] * affine[4]));
  std::optional<double> focal_length;
  if (photograph.exposure) focal_length = photograph.exposure->focal_length;
  if (const double mm = options.focal_length.value_or(camera.focal_length); mm > 0 && pixel > 0)
    focal_length = mm / pixel;
  Lens lens{{focal_length.value_or(side), focal_length.value_or(side)}, {(size[1] - 1) / 2.0, (size[0] - 1) / 2.0}};
  std::string name = photograph.exposure ? photograph.exposure->camera : "";
  if (affine[1] != 0 || affine[2] != 0) {
    lens.principal_point = camera.pixel_of({0, 0});
    // Film lies differently on the scanner each time.
    name = fmt::format("scan with its centre at {:.1f}, {:.1f}", lens.principal_point[0], lens.principal_point[1]);
  }
  if (photograph.lens_id) {
    const Shape& stated = photograph.size.empty() ? size : photograph.size;
    lens = options.photographs.lenses.at(*photograph.lens_id)
               .resized({1.0 * size[1] / stated[1], 1.0 * size[0] / stated[0]});
    name = fmt::format("camera {}", *photograph.lens_id);
    if (lens.model != LensModel::ordinary && lens.model != LensModel::fisheye)
      refuse("the lens of {} has a model that cannot be adjusted; 'colmap image_undistorter' removes it",
             photograph.name);
  }
  const double focal_sigma =
      lens.focal_length[0] * (focal_length || photograph.lens_id ? stated_focal_sigma : guessed_focal_sigma);
  // A term's prior is the share by which it may move a point at the picture's side.
  const double r = side / 2 / lens.focal_length[0];
  return {name,
          size,
          lens,
          lens,
          {focal_sigma, 0.01 * side, 0.01 * side, 0.05 / std::pow(r, 2), 0.03 / std::pow(r, 4), 0.015 / std::pow(r, 6),
           0.003 / r, 0.003 / r}};
}

void add_stations(Survey& survey, const OrientOptions& options) {
  const auto& photographs = options.photographs.photographs;
  std::vector<Shape> sizes(photographs.size());
  parallel_for(sizes.size(), [&](std::size_t i) {
    const Photograph& photograph = photographs[i];
    if (!photograph.problem.empty()) refuse("photograph {} {}", photograph.name, photograph.problem);
    if (photograph.rpc) refuse("{} has RPCs, which `dem` corrects by itself", photograph.name);
    sizes[i] = (photograph.spec ? photograph.spec() : photograph.picture().spec()).shape;
    sizes[i].resize(2, 1);
  });
  auto& calibrations = survey.bundle.calibrations;
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    const Calibration own = calibration_for(photographs[i], options, sizes[i]);
    const auto same = std::ranges::find_if(calibrations, [&](const Calibration& other) {
      return other.camera == own.camera && other.size == own.size && other.lens.focal_length == own.lens.focal_length;
    });
    survey.bundle.stations.push_back({.lens = static_cast<int>(same - calibrations.begin())});
    if (same == calibrations.end()) calibrations.push_back(own);
    survey.names.push_back(
        std::filesystem::path(photographs[i].file.empty() ? photographs[i].name : photographs[i].file)
            .filename()
            .string());
  }
}

/// By the clock where all have one, and otherwise by their order.
void add_times(Survey& survey, const std::vector<Photograph>& photographs) {
  Numbers times;
  for (const Photograph& each : photographs) {
    if (each.exposure && each.exposure->seconds) times.push_back(*each.exposure->seconds);
  }
  const bool has_clock = times.size() == photographs.size() && std::ranges::min(times) < std::ranges::max(times);
  for (std::size_t i = 0; i < photographs.size(); ++i) {
    const double first = has_clock ? std::ranges::min(times) : 0;
    const double last = has_clock ? std::ranges::max(times) : static_cast<double>(photographs.size() - 1);
    survey.bundle.stations[i].time = ((has_clock ? times[i] : static_cast<double>(i)) - first) / (last - first) - 0.5;
  }
}

/// The UTM zone of a longitude and a latitude.
std::string zone_at(const Xyz& place, const Geodesy& geodesy) {
  const Scene one{
      .photographs = {{.camera = {.position = place}}}, .frame = SceneFrame::geographic, .geodesy = geodesy};
  return stereo::Ground(one, {}, {}).crs();
}

bool is_projected(const std::string& crs, const Geodesy& geodesy) { return geodesy.measures(crs)[0] > 0; }

/// The adjustment takes the map to be flat, and true to scale.
void check_scale(const Survey& survey, const Geodesy& geodesy) {
  constexpr double worst_scale_error = 0.005;
  constexpr double step = 100;
  const Xy from{survey.origin.x(), survey.origin.y()};
  const auto places =
      geodesy.convert(survey.crs, {from, {from[0] + step, from[1]}, {from[0], from[1] + step}}, true, true);
  const auto in_zone = geodesy.convert(zone_at({places[0][0], places[0][1], 0}, geodesy), places, false, true);
  for (const int end : {1, 2}) {
    const double scale = step * survey.unit / (Vector2d(in_zone[end].data()) - Vector2d(in_zone[0].data())).norm();
    if (!(std::abs(scale - 1) < worst_scale_error))
      refuse(
          "`crs` has a scale of {:.3f} here, which would distort the block; choose a local one, such as the UTM zone",
          scale);
  }
}

void choose_crs(Survey& survey, const OrientOptions& options) {
  const Scene& scene = options.photographs;
  const auto& geodesy = scene.geodesy;
  const auto tagged =
      std::ranges::find_if(scene.photographs, [](const Photograph& each) { return geotag_of(each).has_value(); });
  const std::string stated = options.gcp ? options.gcp->crs : "";
  survey.crs = options.crs.value_or(scene.crs);
  if (survey.has_poses) survey.crs = stereo::Ground(scene, {options.crs}, {}).crs();
  if (!geodesy.convert && (tagged != scene.photographs.end() || !stated.empty()))
    refuse("these photographs need coordinate systems, and came without their geodesy");
  if (survey.crs.empty() && !stated.empty())
    survey.crs = is_projected(stated, geodesy) ? stated : zone_at(options.gcp.value().points.at(0).position, geodesy);
  if (survey.crs.empty() && tagged != scene.photographs.end())
    survey.crs = zone_at(geotag_of(*tagged).value().place, geodesy);
  if (survey.crs.empty() || !geodesy.measures) return;
  if (!is_projected(survey.crs, geodesy)) refuse("`crs` must name a projected system");
  survey.unit = geodesy.measures(survey.crs)[0];
}

Vector3d sigmas_of(const Xy& accuracy, double unit) { return Vector3d(accuracy[0], accuracy[0], accuracy[1]) / unit; }

void add_given_poses(Survey& survey, const OrientOptions& options, const std::optional<Xy>& accuracy) {
  const stereo::Ground ground(options.photographs, {options.crs}, {});
  for (std::size_t i = 0; i < survey.names.size(); ++i) {
    const Photograph& photograph = options.photographs.photographs[i];
    const Camera& camera = photograph.camera;
    Station& station = survey.bundle.stations[i];
    station.is_oriented = true;
    station.position = ground.map(ground.placed(camera.position));
    station.rotation = flipped(ground.axes_at(camera.position) * RowMajor(camera.rotation().data()));
    station.up = station.rotation.row(2);
    station.gps = {station.position, sigmas_of(accuracy.value_or(given_pose_accuracy), survey.unit)};
  }
}

void add_geotags(Survey& survey, const Scene& scene, const std::optional<Xy>& accuracy) {
  constexpr double unknown_height_sigma = 1e3;
  std::vector<Xy> places;
  Numbers heights;
  for (const Photograph& photograph : scene.photographs) {
    const auto tag = geotag_of(photograph);
    if (tag) places.push_back({tag->place[0], tag->place[1]});
    if (tag && std::isfinite(tag->place[2])) heights.push_back(tag->place[2]);
  }
  if (places.empty()) return;
  places = scene.geodesy.convert(survey.crs, places, false, true);
  survey.has_gps_heights = !heights.empty();
  auto place = places.begin();
  for (std::size_t i = 0; i < survey.names.size(); ++i) {
    const auto tag = geotag_of(scene.photographs[i]);
    if (!tag) continue;
    const bool has_height = std::isfinite(tag->place[2]);
    const double height = has_height ? tag->place[2] : heights.empty() ? 0 : median_of(heights);
    Xy sigmas = accuracy.value_or(tag->accuracy.value_or(usual_gps_accuracy));
    if (!has_height) sigmas[1] = unknown_height_sigma;
    survey.bundle.stations[i].gps = {{(*place)[0], (*place)[1], height / survey.unit}, sigmas_of(sigmas, survey.unit)};
    survey.states_accuracy[i] = accuracy || tag->accuracy || !has_height;
    ++place;
  }
}

Observation mark_in(const Survey& survey, int station, const Xy& pixel) {
  return {station, Vector2d(pixel.data()),
          mark_sigma *
              std::max(1.0, std::ranges::max(survey.bundle.calibrations[survey.bundle.stations[station].lens].size) /
                                4000.0)};
}

void add_listed_control(Survey& survey, const ControlPoints& list, const Geodesy& geodesy) {
  std::map<std::string, int> stations;
  for (int i = 0; i < std::ssize(survey.names); ++i) {
    stations[lower_case(survey.names[i])] = i;
    stations.emplace(lower_case(std::filesystem::path(survey.names[i]).stem().string()), i);
  }
  std::size_t marks = 0;
  for (const ControlPoints::Point& listed : list.points) {
    Vector3d position(listed.position.data());
    if (!list.crs.empty() && list.crs != survey.crs) {
      const double unit = geodesy.measures(list.crs)[0];
      std::vector<Xy> place{{position.x(), position.y()}};
      if (unit > 0) place = geodesy.convert(list.crs, place, true, true);
      place = geodesy.convert(survey.crs, place, false, true);
      position = {place[0][0], place[0][1], position.z() * (unit > 0 ? unit : 1) / survey.unit};
    }
    ControlPoint& point = survey.control.emplace_back(ControlPoint{listed.name, position});
    for (const auto& [file, pixel] : listed.marks) {
      if (const auto found = stations.find(lower_case(file)); found != stations.end())
        point.marks.push_back(mark_in(survey, found->second, pixel));
    }
    marks += point.marks.size();
  }
  if (marks == 0) refuse("`gcp`: none of its marks is in these photographs, such as {}", survey.names[0]);
}

void add_control(Survey& survey, const OrientOptions& options) {
  const Scene& scene = options.photographs;
  for (const GroundPoint& given : scene.points) {
    if (!given.surveyed || !given.position) continue;
    ControlPoint& point = survey.control.emplace_back(ControlPoint{given.name, Vector3d(given.position->data())});
    for (int i = 0; i < std::ssize(scene.photographs); ++i) {
      if (const auto found = given.pixels.find(scene.photographs[i].key); found != given.pixels.end())
        point.marks.push_back(mark_in(survey, i, found->second));
    }
  }
  if (options.gcp) add_listed_control(survey, *options.gcp, scene.geodesy);
  if (!options.check_points) return;
  for (const std::string_view name : split(*options.check_points, ",")) {
    const auto found = std::ranges::find(survey.control, trimmed(name), &ControlPoint::name);
    if (found == survey.control.end()) refuse("`check-points`: there is no control point '{}'", trimmed(name));
    found->is_check = true;
  }
}

void move_to_origin(Survey& survey) {
  const auto tagged =
      std::ranges::find_if(survey.bundle.stations, [](const Station& each) { return each.gps.has_value(); });
  if (!survey.control.empty()) survey.origin.head<2>() = survey.control[0].surveyed.head<2>().array().round();
  if (tagged != survey.bundle.stations.end())
    survey.origin.head<2>() = tagged->gps.value().position.head<2>().array().round();
  for (Station& station : survey.bundle.stations) {
    station.position -= survey.origin;
    if (station.gps) station.gps->position -= survey.origin;
  }
  for (ControlPoint& point : survey.control) point.surveyed -= survey.origin;
}

}  // namespace

Survey::Survey(const OrientOptions& options) {
  const Scene& given = options.photographs;
  if (given.photographs.size() < 2)
    refuse("a block needs at least two photographs, and it has {}", given.photographs.size());
  if (options.gps_accuracy && options.gps_accuracy->size() > 2) refuse("`gps-accuracy` is HORIZONTAL,VERTICAL");
  std::optional<Xy> accuracy;
  if (options.gps_accuracy) accuracy = {options.gps_accuracy->front(), options.gps_accuracy->back()};
  has_poses = std::ranges::none_of(given.photographs, [](const Photograph& each) { return each.exposure.has_value(); });
  add_stations(*this, options);
  states_accuracy.assign(names.size(), accuracy.has_value());
  add_times(*this, given.photographs);
  choose_crs(*this, options);
  if (has_poses) add_given_poses(*this, options, accuracy);
  if (!has_poses) add_geotags(*this, given, accuracy);
  add_control(*this, options);
  move_to_origin(*this);
  if (!crs.empty() && given.geodesy.convert && !origin.isZero()) check_scale(*this, given.geodesy);
}

Scene Survey::scene(const Scene& photographs) const {
  const auto on_map = [&](const Vector3d& point) {
    return Xyz{point.x() + origin.x(), point.y() + origin.y(), point.z()};
  };
  Scene result{.crs = is_placed ? crs : "", .geodesy = photographs.geodesy, .files = photographs.files};
  for (std::size_t i = 0; i < names.size(); ++i) {
    const Station& station = bundle.stations[i];
    if (!station.is_oriented) continue;
    Photograph& photograph = result.photographs.emplace_back(photographs.photographs[i]);
    photograph.exposure.reset();
    photograph.camera = {.position = on_map(station.position)};
    std::array<double, 9> rows{};
    Eigen::Map<RowMajor>(rows.data()) = flipped(station.rotation);
    photograph.camera.turn_to(rows);
    photograph.size = bundle.calibrations[station.lens].size;
    photograph.lens_id = station.lens + 1;
    result.lenses[station.lens + 1] = bundle.calibrations[station.lens].lens;
  }
  const auto add = [&](GroundPoint point, const std::vector<Observation>& observations) {
    for (const Observation& each : observations)
      point.pixels[photographs.photographs[each.station].key] = {each.pixel.x(), each.pixel.y()};
    result.points.push_back(std::move(point));
  };
  for (const ControlPoint& point : control) {
    if (point.fault.empty()) add({point.name, true, on_map(point.surveyed)}, point.marks);
  }
  for (const Track& track : bundle.tracks) {
    if (!track.surveyed) add({"", false, on_map(track.position)}, track.observations);
  }
  return result;
}

Vector3d Survey::rms(bool of_checks) const {
  Vector3d sum = Vector3d::Zero();
  double count = 0;
  for (const ControlPoint& point : control) {
    if (point.is_check != of_checks || !point.fault.empty() || !point.residual.allFinite()) continue;
    sum += point.residual.cwiseAbs2();
    ++count;
  }
  return unit * (sum / count).cwiseSqrt();
}

std::vector<Numbers> Survey::errors() const {
  std::vector<Numbers> all(names.size());
  for (const Track& track : bundle.tracks) {
    for (const Observation& each : track.observations) all[each.station].push_back(bundle.error(each, track.position));
  }
  return all;
}

double Survey::flying_height() const {
  Numbers depths;
  for (const Track& track : bundle.tracks) {
    const Station& station = bundle.stations[track.observations[0].station];
    depths.push_back(station.rotation.col(2).dot(track.position - station.position));
  }
  return median_of(depths);
}

double Survey::ground_sample_distance() const {
  Numbers focal_lengths;
  for (const Station& station : bundle.stations)
    focal_lengths.push_back(bundle.calibrations[station.lens].lens.focal_length[0]);
  return flying_height() / median_of(focal_lengths);
}

std::string some_of(std::vector<std::string> names) {
  constexpr std::size_t most_named = 20;
  if (names.size() <= most_named) return joined(names);
  return fmt::format("{} and {} more", joined({names.begin(), names.begin() + most_named}), names.size() - most_named);
}

}  // namespace opticl::sfm

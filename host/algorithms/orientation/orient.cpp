#include <fmt/format.h>

#include <chrono>
#include <numbers>
#include <opticl/fail.hpp>

#include "algorithms/orientation/georeferencing.hpp"
#include "algorithms/orientation/refine.hpp"
#include "algorithms/orientation/summary.hpp"
#include "algorithms/orientation/ties.hpp"
#include "geometry/first_poses.hpp"

namespace opticl {
namespace {

using namespace sfm;

/// As shares of the flying height: standard deviations beyond which the geometry does not fix the ground.
constexpr double worst_level_sigma = 0.1;
constexpr double worst_dome_sigma = 0.01;
/// As a share of the focal length.
constexpr double worst_focal_sigma = 0.1;

/// Further parts are kept only if GPS places them too.
void start_poses(Survey& survey, std::vector<Overlap>& overlaps) {
  constexpr std::size_t smallest_further_part = 3;
  auto& stations = survey.bundle.stations;
  const auto parts = connected_parts(static_cast<int>(stations.size()), overlaps);
  if (parts.empty()) refuse("these {} pictures are not a block: no two show the same ground", stations.size());
  survey.is_placed = survey.has_poses || guess_poses(survey.bundle, parts[0], overlaps);
  if (survey.has_poses) return;
  int placed = 1;
  for (std::size_t i = 1; survey.is_placed && i < parts.size() && parts[i].size() >= smallest_further_part; ++i) {
    const bool is_placed = guess_poses(survey.bundle, parts[i], overlaps);
    for (const int station : parts[i]) stations[station].is_oriented = is_placed;
    placed += is_placed;
  }
  if (placed > 1)
    survey.warnings.push_back(
        fmt::format("the block is in {} parts that share no ground, and only the GPS holds them together", placed));
  if (survey.is_placed || std::ranges::none_of(stations, [](const Station& each) { return each.gps.has_value(); }))
    return;
  survey.warnings.emplace_back("the GPS positions are not used: they are too few, or do not follow the photographs");
  for (Station& station : stations) station.gps.reset();
}

/// As a share of the focal length, of the best known lens in use, which holds the others to it.
double focal_sigma_of(const Bundle& bundle) {
  double least = INFINITY;
  for (const Station& station : bundle.stations) {
    const Calibration& calibration = bundle.calibrations[station.lens];
    if (station.is_oriented) least = std::min(least, calibration.sigmas[0] / calibration.lens.focal_length[0]);
  }
  return least;
}

void add_warnings(Survey& survey, const std::vector<std::string>& loose) {
  auto& warnings = survey.warnings;
  if (!loose.empty())
    warnings.push_back(fmt::format("{} photograph(s) do not connect to the block, and are left out: {}", loose.size(),
                                   some_of(loose)));
  if (!survey.is_placed) {
    warnings.emplace_back(
        "with neither GPS nor `gcp`, the block is in a frame of its own: its scale, its north and its level are "
        "arbitrary");
    return;
  }
  const auto [level, dome] = survey.uncertainty;
  if (!survey.has_gps_heights) {
    warnings.emplace_back("the GPS has no heights, so the level is arbitrary; `gcp` fixes it");
  } else if (!(level < worst_level_sigma * survey.flying_height())) {
    warnings.push_back(
        fmt::format("the geometry fixes the ground's level only to {:.1f} m; give `gcp`, or `focal-length` and "
                    "`pixel-size`, or add oblique photographs",
                    level * survey.unit));
  } else if (const double share = focal_sigma_of(survey.bundle); !(share < worst_focal_sigma)) {
    warnings.push_back(
        fmt::format("the focal length is fixed only to {:.0f} %, and so are heights above or below the control points; "
                    "give `focal-length` and `pixel-size`, or control at other heights",
                    100 * share));
  }
  if (!(dome < worst_dome_sigma * survey.flying_height()))
    warnings.push_back(
        fmt::format("the geometry cannot rule out a dome of {:.1f} m in the ground; give `gcp` at the rim and in the "
                    "middle, or add strips or oblique photographs",
                    dome * survey.unit));
}

Report report_of(const Survey& survey, const std::vector<std::string>& loose) {
  Report report{{"photographs", std::int64_t{std::ssize(survey.names)}},
                {"oriented", std::int64_t{std::ssize(survey.names) - std::ssize(loose)}},
                {"not_oriented", loose},
                {"tie_points", std::int64_t{std::ssize(survey.bundle.tracks)}},
                {"reprojection_px", mean_of(survey.errors())}};
  if (survey.is_placed)
    report.insert(report.end(), {{"ground_sample_distance_m", survey.ground_sample_distance() * survey.unit},
                                 {"level_sigma_m", survey.uncertainty.level * survey.unit},
                                 {"dome_sigma_m", survey.uncertainty.dome * survey.unit},
                                 {"gps_drift_m", survey.bundle.gps_drift * survey.unit}});
  for (const std::string kind : {"control", "check"}) {
    const Vector3d rms = survey.rms(kind == "check");
    if (!rms.allFinite() || !survey.is_placed) continue;
    report.emplace_back(kind + "_rms_m", rms.norm());
    report.emplace_back(kind + "_rms_xyz_m", Numbers(rms.begin(), rms.end()));
  }
  return report;
}

Survey oriented(const Device& device, const OrientOptions& options) {
  using Clock = std::chrono::steady_clock;
  adjuster();
  auto start = Clock::now();
  Survey survey(options);
  const auto finish = [&](const char* stage) {
    const auto now = Clock::now();
    survey.times.emplace_back(stage, std::chrono::duration<double>(now - start).count());
    start = now;
  };
  const auto found = find_features(device, options.photographs, survey.warnings);
  finish("Reading and finding features");
  std::vector<Overlap> overlaps = find_overlaps(device, survey.bundle, found);
  finish("Matching");
  start_poses(survey, overlaps);
  device.progress("adjustment", 0, 2);
  refine_block(survey, tracks_of(survey.bundle, found, overlaps));
  device.progress("adjustment", 1, 2);
  apply_control(survey);
  survey.uncertainty = adjuster().uncertainty(survey.bundle, survey.adjustment);
  device.progress("adjustment", 2, 2);
  finish("Adjustment");
  return survey;
}

}  // namespace

const Declaration<OrientOptions>& Orient::declaration() {
  static const Declaration<Options> declaration(
      {.name = "orient",
       .summary = "Find the poses and the lenses of a block of photographs",
       .example = "photos/ -o block/ --save summary=report.html",
       .outputs = {{"block", Kind::scene, "a folder gets a COLMAP model; an array has X, Y, Z, omega, phi, kappa"},
                   {"summary", Kind::page, "a report in .html"}}},
      with_georeferencing<Options>(
          {with_role(
               Role::subject,
               attached(&Options::photographs,
                        {"photographs", "a folder or a list of them, or a project of `dem` to refine"}, Kind::scene)),
           with_role(Role::crs, parameter(&Options::crs,
                                          {"crs", "of the result; by default the control points', or the UTM zone"})),
           with_role(Role::picture_folder,
                     parameter(&Options::images, {"images", "the folder of a project's pictures"})),
           parameter(&Options::focal_length, {"focal-length", "where the files do not state it", "mm", {0.1, 1e5}}),
           parameter(&Options::pixel_size, {"pixel-size", "to go with that", "um", {0.1, 1e4}})}),
      {{"summary", &Options::summary}});
  return declaration;
}

Orient::Orient(const Device& device, const Options& options) : Algorithm(device, declaration().info(), {}) {
  const auto& given = declaration().checked(options).photographs.photographs;
  if (options.focal_length && !options.pixel_size && !given.empty() &&
      given[0].camera.affine == std::array<double, 6>{})
    refuse("`focal-length` needs `pixel-size`");
  Survey survey = oriented(device, options);
  std::vector<std::string> loose;
  for (std::size_t i = 0; i < survey.names.size(); ++i) {
    if (!survey.bundle.stations[i].is_oriented) loose.push_back(survey.names[i]);
  }
  add_warnings(survey, loose);
  for (const std::string& warning : survey.warnings) warn(warning);
  scene_ = survey.scene(options.photographs);
  report_ = report_of(survey, loose);
  Numbers poses;
  for (const Photograph& photograph : scene_.photographs) {
    std::ranges::copy(photograph.camera.position, std::back_inserter(poses));
    for (const double angle : photograph.camera.angles) poses.push_back(angle * 180 / std::numbers::pi);
  }
  poses_ = HostArray::of(poses, {static_cast<int>(scene_.photographs.size()), 6});
  if (options.summary) {
    const std::string page = summary_page(survey, device.info().name);
    summary_ = HostArray::of(std::vector<std::uint8_t>(page.begin(), page.end()));
  }
  plan_outputs({{"block", poses_.spec()}, {"summary", summary_.spec()}});
}

Value Orient::value(int output) const { return output == 0 ? Value(scene_) : Value(); }

std::vector<std::string> Orient::labels(int output) const {
  if (output != 0) return {};
  return {"X", "Y", "Z", "omega", "phi", "kappa"};
}

void Orient::schedule(Queue& queue, const DeviceArrays& /*inputs*/, const DeviceArrays& outputs) {
  queue.upload(poses_, named(outputs)["block"]);
  if (!summary_.empty()) queue.upload(summary_, named(outputs)["summary"]);
}

}  // namespace opticl

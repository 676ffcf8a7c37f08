#include "algorithms/orientation/summary.hpp"

#include <fmt/format.h>

#include <numbers>
#include <numeric>

#include "data/median.hpp"
#include "geometry/ground.hpp"

namespace opticl::sfm {
namespace {

using Cells = std::vector<std::string>;

constexpr const char* page_head = R"(<!DOCTYPE html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width"><title>Orientation report</title>
<style>
body { font: 15px/1.45 system-ui, sans-serif; color: #1d2733; max-width: 62em; margin: 2em auto; padding: 0 1em }
h2 { margin-top: 1.8em; border-bottom: 1px solid #c8d0d9 }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .2em .8em; text-align: right; border-bottom: 1px solid #e4e8ec }
th:first-child, td:first-child { text-align: left; padding-left: 0; min-width: 6em; overflow-wrap: anywhere }
th { white-space: nowrap }
svg { width: 100%; max-height: 85vh; border: 1px solid #c8d0d9 }
.warning { background: #fff3d6; border-left: 4px solid #d99400; padding: .4em .8em }
</style>
<h1>Orientation report</h1>
)";

std::string shown(double value, int decimals) {
  return std::isfinite(value) ? fmt::format("{:.{}f}", value, decimals) : "–";
}

std::string table_of(const Cells& headings, const std::vector<Cells>& rows) {
  const auto row_of = [](const char* tag, const Cells& cells) {
    std::string row = "<tr>";
    for (const std::string& cell : cells) row += fmt::format("<{0}>{1}</{0}>", tag, escaped(cell));
    return row + "</tr>\n";
  };
  std::string table = "<table>" + (headings.empty() ? "" : row_of("th", headings));
  for (const Cells& row : rows) table += row_of("td", row);
  return table + "</table>\n";
}

/// WKT starts with its name.
std::string crs_name(const Survey& survey) {
  const auto quoted = split(survey.crs, "\"");
  if (!survey.is_placed) return "none: a frame of its own";
  return survey.crs.empty() ? "not stated" : std::string(quoted[quoted.size() > 1 ? 1 : 0]);
}

std::string overview(const Survey& survey) {
  const auto& stations = survey.bundle.stations;
  const auto metres = [&](double length, int decimals) {
    return survey.is_placed ? shown(length * survey.unit, decimals) + " m" : "–";
  };
  std::vector<Cells> rows{
      {"Photographs oriented",
       fmt::format("{} of {}", std::ranges::count(stations, true, &Station::is_oriented), stations.size())},
      {"Coordinate system", crs_name(survey)},
      {"Distance to the ground", metres(survey.flying_height(), 1)},
      {"Ground sample distance", metres(survey.ground_sample_distance(), 3)},
      {"Tie points", std::to_string(survey.bundle.tracks.size())},
      {"Mean reprojection error", shown(mean_of(survey.errors()), 2) + " px"},
      {"Standard deviation of the level", metres(survey.uncertainty.level, 2)},
      {"Standard deviation of a dome", metres(survey.uncertainty.dome, 2)}};
  if (survey.adjustment.frees_gps_drift)
    rows.push_back({"Drift of the GPS heights over the flight", metres(survey.bundle.gps_drift, 1)});
  for (const bool checks : {false, true}) {
    if (const Vector3d rms = survey.rms(checks); rms.allFinite())
      rows.push_back({checks ? "Check points, rms east / north / up" : "Control points, rms east / north / up",
                      fmt::format("{:.3f} / {:.3f} / {:.3f} m", rms.x(), rms.y(), rms.z())});
  }
  return table_of({}, rows);
}

/// Its corners on a level ground, cut short where a ray runs towards the horizon.
std::vector<Vector2d> footprint_of(const Bundle& bundle, int index, double ground, double furthest) {
  const Station& station = bundle.stations[index];
  const Shape& size = bundle.calibrations[station.lens].size;
  std::vector<Vector2d> corners;
  for (const auto& [x, y] : {Xy{0, 0}, {1, 0}, {1, 1}, {0, 1}}) {
    const Vector3d ray = bundle.ray({index, {x * size[1], y * size[0]}});
    const double reach = ray.z() < 0 ? std::min(furthest, (ground - station.position.z()) / ray.z()) : furthest;
    corners.emplace_back((station.position + reach * ray).head<2>());
  }
  return corners;
}

/// Moves a label down by a few lines at most, until it covers no earlier one, and adds it to those.
Vector2d free_place(Vector2d place, double line, std::vector<Vector2d>& labels) {
  const auto covers = [&](const Vector2d& other) {
    return std::abs(other.x() - place.x()) < 4 * line && std::abs(other.y() - place.y()) < line;
  };
  for (int moves = 0; moves < 3 && std::ranges::any_of(labels, covers); ++moves) place.y() += line;
  return labels.emplace_back(place);
}

std::string map_of(const Survey& survey) {
  const Bundle& bundle = survey.bundle;
  Numbers heights;
  for (const Track& track : bundle.tracks) heights.push_back(track.position.z());
  const double ground = median_of(heights);
  const double furthest = 3 * survey.flying_height();
  stereo::Box box;
  std::string footprints;
  for (int i = 0; i < std::ssize(bundle.stations); ++i) {
    if (!bundle.stations[i].is_oriented) continue;
    footprints += "<polygon points='";
    for (const Vector2d& corner : footprint_of(bundle, i, ground, furthest)) {
      box.add({corner.x(), corner.y()});
      footprints += fmt::format("{:.6g},{:.6g} ", corner.x(), -corner.y());
    }
    footprints += "'/>\n";
  }
  const double dot = std::max(box.right - box.left, box.high - box.low) / 200;
  box = box.widened(10 * dot);
  std::string map = fmt::format("<svg viewBox='{} {} {} {}' font-size='{}'><g fill='#1f6fb2' fill-opacity='.09'>{}</g>",
                                box.left, -box.high, box.right - box.left, box.high - box.low, 3.2 * dot, footprints);
  const auto circle = [&](const Vector3d& place, double radius, const char* colour, const std::string& name) {
    map += fmt::format(
        "<circle cx='{:.6g}' cy='{:.6g}' r='{:.3g}' fill='{}' stroke='white' "
        "stroke-width='{:.3g}'><title>{}</title></circle>\n",
        place.x(), -place.y(), radius, colour, radius / 4, escaped(name));
  };
  const double camera_dot = dot * std::min(1.0, 12 / std::sqrt(bundle.stations.size()));
  for (std::size_t i = 0; i < bundle.stations.size(); ++i) {
    const Station& station = bundle.stations[i];
    if (station.is_oriented) circle(station.position, camera_dot, "#111", survey.names[i]);
    if (!station.is_oriented && station.gps) circle(station.gps->position, camera_dot, "#d22", survey.names[i]);
  }
  std::vector<Vector2d> labels;
  for (const ControlPoint& point : survey.control) {
    circle(point.surveyed, 1.2 * dot,
           !point.fault.empty() ? "#d22"
           : point.is_check     ? "#1a9a50"
                                : "#f29b00",
           point.name);
    const Vector2d place = free_place({point.surveyed.x() + 2 * dot, dot - point.surveyed.y()}, 3.2 * dot, labels);
    map += fmt::format("<text x='{:.6g}' y='{:.6g}'>{}</text>\n", place.x(), place.y(), escaped(point.name));
  }
  const double bar = std::pow(10, std::floor(std::log10(80 * dot * survey.unit)));
  if (survey.is_placed)
    map += fmt::format("<path d='M{0} {1}h{2}' stroke='#111' stroke-width='{3}'/><text x='{0}' y='{4}'>{5:g} m</text>",
                       box.left + 3 * dot, -box.low - 3 * dot, bar / survey.unit, dot / 2, -box.low - 4.5 * dot, bar);
  return map +
         "</svg>\n<p>North is up. The blue deepens with each photograph that sees the ground. Cameras are black, "
         "control points orange, check points green, and whatever was left out is red.</p>\n";
}

std::string calibration_of(const Calibration& calibration) {
  const Cells names{"Focal length, px", "Principal point x, px", "Principal point y, px", "k1", "k2", "k3", "p1", "p2"};
  const LensTerms before = terms_of(calibration.nominal);
  const LensTerms after = terms_of(calibration.lens);
  std::vector<Cells> rows;
  for (int i = 0; i < lens_terms; ++i) {
    const int decimals = i < 3 ? 2 : 5;
    rows.push_back(
        {names[i], shown(before[i], decimals), shown(after[i], decimals), shown(calibration.sigmas[i], decimals)});
  }
  return fmt::format("<h3>{}, {} × {} pixels</h3>\n",
                     escaped(calibration.camera.empty() ? "Camera" : calibration.camera), calibration.size[1],
                     calibration.size[0]) +
         table_of({"", "Initial", "Adjusted", "Standard deviation"}, rows);
}

void add_residual(Cells& row, const Vector3d& metres, int decimals) {
  for (const double each : metres) row.push_back(shown(each, decimals));
}

std::string points_of(const Survey& survey) {
  std::vector<Cells> rows;
  for (const ControlPoint& point : survey.control) {
    Cells& row = rows.emplace_back(Cells{point.name, std::to_string(point.marks.size())});
    add_residual(row, point.residual * survey.unit, 3);
    row.push_back(!point.fault.empty() ? "left out: " + point.fault : point.is_check ? "check" : "control");
  }
  return "<h2>Ground points</h2>\n<p>Each residual is where the marks meet less the surveyed position.</p>\n" +
         table_of({"Point", "Marks", "East, m", "North, m", "Up, m", "Use"}, rows);
}

std::string cameras_of(const Survey& survey) {
  const std::vector<Numbers> errors = survey.errors();
  std::vector<Cells> rows;
  for (std::size_t i = 0; i < errors.size(); ++i) {
    const Station& station = survey.bundle.stations[i];
    Cells& row = rows.emplace_back(Cells{survey.names[i],
                                         station.is_oriented ? std::to_string(errors[i].size()) : "not oriented",
                                         shown(mean_of({errors[i]}), 2)});
    const bool has_gps = station.is_oriented && station.gps;
    add_residual(row, has_gps ? Vector3d(survey.bundle.gps_residual(station) * survey.unit) : Vector3d::Constant(NAN),
                 2);
  }
  return "<h2>Photographs</h2>\n<p>Each residual is the recorded position less the adjusted one, after any shift and "
         "drift.</p>\n" +
         table_of({"File", "Tie points", "Mean error, px", "East, m", "North, m", "Up, m"}, rows);
}

}  // namespace

double mean_of(const std::vector<Numbers>& lists) {
  double sum = 0;
  double count = 0;
  for (const Numbers& list : lists) {
    sum = std::accumulate(list.begin(), list.end(), sum);
    count += static_cast<double>(list.size());
  }
  return sum / count;
}

std::string summary_page(const Survey& survey, const std::string& device) {
  std::string page = page_head;
  for (const std::string& warning : survey.warnings) page += "<p class='warning'>" + escaped(warning) + "</p>\n";
  page += overview(survey) + "<h2>Cameras and overlap</h2>\n" + map_of(survey) + "<h2>Calibration</h2>\n";
  for (const Calibration& calibration : survey.bundle.calibrations) page += calibration_of(calibration);
  if (!survey.control.empty()) page += points_of(survey);
  std::vector<Cells> times;
  times.reserve(survey.times.size());
  for (const auto& [stage, seconds] : survey.times) times.push_back({stage, shown(seconds, 1)});
  return page + cameras_of(survey) + "<h2>Processing</h2>\n<p>By opticl on " + escaped(device) + ".</p>\n" +
         table_of({"Stage", "Seconds"}, times) + "</html>\n";
}

}  // namespace opticl::sfm

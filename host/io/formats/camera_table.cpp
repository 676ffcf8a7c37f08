#include <Eigen/Geometry>
#include <numbers>
#include <opticl/fail.hpp>
#include <utility>

#include "io/formats.hpp"
#include "io/rows.hpp"

namespace opticl::io {
namespace {

const std::array<std::vector<std::string>, 6> pose_headings{
    {{"x", "x0", "xo", "xl", "xs", "xc", "easting", "east", "e", "longitude", "lon", "long"},
     {"y", "y0", "yo", "yl", "ys", "yc", "northing", "north", "n", "latitude", "lat"},
     {"z", "z0", "zo", "zl", "zs", "zc", "height", "altitude", "alt", "elevation", "h"},
     {"omega", "om", "o", "w", "\u03c9"},
     {"phi", "ph", "p", "\u03c6", "\u03d5"},
     {"kappa", "ka", "kap", "k", "\u03ba"}}};

/// A column's heading, such as `X (m)` or `omega_deg`.
struct Heading {
  explicit Heading(const std::string& field) : text(trimmed(std::string_view(field).substr(field.starts_with('#')))) {
    const std::string lower = lower_case(text);
    const auto parts = split(lower, " _([/])");
    word = parts[0];
    qualifiers.assign(parts.begin() + 1, parts.end());
  }

  bool has(std::initializer_list<std::string_view> words) const {
    return std::ranges::find_first_of(qualifiers, words) != qualifiers.end();
  }
  bool names_files() const {
    return word.starts_with("file") || word.starts_with("image") || word.starts_with("photo") || word == "name" ||
           word == "label" || word == "camera";
  }
  bool is_attitude() const { return word == "yaw" || word == "pitch" || word == "roll"; }
  /// Where a table has both, what was estimated goes before what was measured, and omega, phi and kappa before an
  /// attitude.
  int merit() const { return 2 * has({"est", "estimated"}) + !is_attitude(); }
  /// From 0 for X to 5 for kappa, or -1.
  int pose_part() const {
    if (has({"error", "err", "accuracy", "acc", "sigma", "std", "sd", "var"})) return -1;
    if (is_attitude()) return word == "yaw" ? 3 : word == "pitch" ? 4 : 5;
    const auto found =
        std::ranges::find_if(pose_headings, [&](const auto& names) { return std::ranges::count(names, word) > 0; });
    return found == pose_headings.end() ? -1 : static_cast<int>(found - pose_headings.begin());
  }
  /// In metres or radians.
  double unit() const {
    if (pose_part() >= 3)
      return has({"rad", "radian", "radians"}) ? 1
                                               : std::numbers::pi / (has({"gon", "gons", "grad", "grads"}) ? 200 : 180);
    return has({"km"}) ? 1000 : has({"cm"}) ? 0.01 : has({"mm"}) ? 0.001 : 1;
  }

  std::string text, word;
  std::vector<std::string> qualifiers;
};

/// Where a row has the file's name, X, Y, Z, omega, phi and kappa.
struct Columns {
  std::array<std::size_t, 7> fields{0, 1, 2, 3, 4, 5, 6};
  std::array<double, 6> units{1, 1, 1, std::numbers::pi / 180, std::numbers::pi / 180, std::numbers::pi / 180};
  /// The fields of a row; without a header, any from the eighth on are passed over.
  std::optional<std::size_t> count;
  /// The angles are Metashape's yaw, pitch and roll; the positions are said to be in degrees.
  bool attitude = false, geographic = false;
};

/// Where spaces separate, a unit in brackets is a field of its own. Metashape heads rows of tabs with commas.
std::vector<Heading> headings_of(const Row& row) {
  std::vector<Heading> headings;
  std::vector<std::string> fields = row.fields;
  if (fields.size() == 1) {
    const auto parts = split(row.fields[0], ",");
    fields.assign(parts.begin(), parts.end());
  }
  for (const std::string& field : fields) {
    const bool unit = !headings.empty() && field.find_first_of("([") == 0;
    unit ? headings.back() = Heading(headings.back().text + " " + field) : headings.emplace_back(field);
  }
  return headings;
}

/// Empty if the line is a title or prose. Refuses a header that lacks a part of the pose.
std::optional<Columns> columns_of(const Row& line, std::size_t row_fields) {
  const std::vector<Heading> headings = headings_of(line);
  Columns columns{.count = headings.size()};
  std::vector<std::string> missing, unknown;
  for (const Heading& heading : headings) {
    if (heading.pose_part() < 0 && !heading.names_files()) unknown.push_back("'" + heading.text + "'");
  }
  for (int part = 0; part < 6; ++part) {
    const auto found = std::ranges::max_element(
        headings, {}, [&](const Heading& each) { return each.pose_part() == part ? each.merit() : -1; });
    if (found->pose_part() != part || (part > 3 && found->is_attitude() != columns.attitude)) {
      missing.push_back(pose_headings[part][0]);
      continue;
    }
    if (part == 3) columns.attitude = found->is_attitude();
    columns.fields[part + 1] = found - headings.begin(), columns.units[part] = found->unit();
  }
  columns.geographic = std::ranges::any_of(headings, [](const Heading& each) {
    return each.pose_part() == 0 && (each.word.starts_with("lon") || each.has({"longitude"}));
  });
  const bool fits = headings.size() == row_fields;
  if (missing.size() > (fits && !line.comment ? 5U : 3U) || (!missing.empty() && !fits && line.comment)) return {};
  if (!missing.empty())
    refuse("line {}: the header has no column for {}{}", line.line, joined(missing),
           unknown.empty() ? "" : ", and " + joined(unknown) + " is not understood");
  const auto in_feet = [&](int part) { return headings[columns.fields[part + 1]].has({"ft", "feet", "ftus"}); };
  if (in_feet(0) != in_feet(1) || in_feet(0) != in_feet(2))
    refuse("line {}: the header has only some of X, Y and Z in feet; give all in one unit", line.line);
  if (const auto named = std::ranges::find_if(headings, &Heading::names_files); named != headings.end())
    columns.fields[0] = named - headings.begin();
  if (fits || (headings.size() < row_fields && headings[0].pose_part() < 0)) return columns;
  // The first column has no heading, or the line is a sentence. Either way it gives the order of the six.
  if (row_fields != 7 && row_fields != headings.size() + 1)
    refuse("line {}: the header has {} columns, and the rows have {}", line.line, headings.size(), row_fields);
  const auto named = columns.fields;
  for (int part = 1; part < 7; ++part)
    columns.fields[part] =
        1 + (row_fields == 7 ? std::ranges::count_if(std::span(named).subspan(1),
                                                     [&](std::size_t other) { return other < named[part]; })
                             : named[part]);
  columns.fields[0] = 0, columns.count = row_fields;
  return columns;
}

int numbers_in(const Row& row) {
  int numbers = 0;
  for (std::size_t i = 0; i < row.fields.size(); ++i) numbers += row.number(i).has_value();
  return numbers;
}

Photograph photograph_in(Row row, const Columns& columns, int key) {
  // Where spaces separate, a name may have been split.
  const std::size_t name = columns.fields[0];
  while (row.fields.size() > columns.count.value_or(7) && name + 1 < row.fields.size() &&
         (columns.count || !row.number(1) || (numbers_in(row) > 6 && !Path(row.fields[0]).has_extension()))) {
    row.fields[name] += " " + row.fields[name + 1];
    row.fields.erase(row.fields.begin() + name + 1);
  }
  if (row.fields.size() <= std::ranges::max(columns.fields))
    refuse("line {} has {} fields, and a row needs the file name, X, Y, Z, omega, phi and kappa", row.line,
           row.fields.size());
  Photograph photograph{.key = key, .name = Path(row.fields[name]).stem().string(), .file = row.fields[name]};
  for (int i = 0; i < 6; ++i) {
    const auto value = row.number(columns.fields[i + 1]);
    if (!value) refuse("line {}: '{}' is not a number", row.line, row.fields[columns.fields[i + 1]]);
    (i < 3 ? photograph.camera.position[i] : photograph.camera.angles[i - 3]) = *value * columns.units[i];
  }
  if (columns.attitude) {
    using Eigen::AngleAxisd, Eigen::Vector3d;
    const auto [yaw, pitch, roll] = photograph.camera.angles;
    std::array<double, 9> rows{};
    Eigen::Map<Eigen::Matrix<double, 3, 3, Eigen::RowMajor>>(rows.data()) =
        (AngleAxisd(-yaw, Vector3d::UnitZ()) * AngleAxisd(pitch, Vector3d::UnitX()) *
         AngleAxisd(roll, Vector3d::UnitY()))
            .toRotationMatrix();
    photograph.camera.turn_to(rows);
  }
  return photograph;
}

/// Takes out Metashape's line that names the coordinate system, whose commas would pass for separators.
std::string take_system(std::string& text) {
  const std::string label = "coordinatesystem:";
  const std::size_t start = lower_case(text).find(label);
  if (start == text.npos) return {};
  const std::size_t length = text.find_first_of("\r\n", start) - start;
  const std::string line = text.substr(start, length);
  text.erase(start, length);
  return std::string(trimmed(std::string_view(line).substr(label.size())));
}

/// Metashape leaves the estimates of a camera that it could not align empty.
bool is_unaligned(const Row& row, const Columns& columns) {
  const auto is_empty = [&](std::size_t field) { return field >= row.fields.size() || row.fields[field].empty(); };
  return !row.comment && std::ranges::all_of(std::span(columns.fields).subspan(1), is_empty);
}

/// The columns of a row's nearest header, if it has one.
std::optional<Columns> nearest_header(const std::vector<Row>& titles, std::size_t fields) {
  for (auto title = titles.rbegin(); title != titles.rend(); ++title) {
    if (auto headed = columns_of(*title, fields)) return headed;
  }
  return {};
}

/// Only a table with estimates has such rows.
std::vector<Row> take_unaligned(std::vector<Row>& rows) {
  const auto has_estimates = [](const Row& row) {
    return std::ranges::any_of(headings_of(row), [](const Heading& each) { return each.merit() >= 2; });
  };
  const auto header = std::ranges::find_if(rows, has_estimates);
  const auto columns = header == rows.end() ? std::nullopt : columns_of(*header, headings_of(*header).size());
  if (!columns) return {};
  const auto first =
      std::stable_partition(header + 1, rows.end(), [&](const Row& row) { return !is_unaligned(row, *columns); });
  std::vector<Row> unaligned(first, rows.end());
  rows.erase(first, rows.end());
  return unaligned;
}

}  // namespace

Scene parse_camera_table(const std::string& whole_text) {
  std::string text = whole_text;
  const std::string system = take_system(text);
  const bool is_projected = system.find("PROJC") != system.npos;
  Scene survey{.crs = is_projected ? system : ""};
  std::vector<Row> rows = rows_of(text);
  std::vector<std::string> unaligned;
  for (const Row& row : take_unaligned(rows)) unaligned.push_back(row.fields[0]);
  if (!unaligned.empty()) survey.notes.push_back("left out, since they were not aligned: " + joined(unaligned));
  Columns columns;
  std::vector<Row> titles;
  for (const Row& row : rows) {
    const int numbers = numbers_in(row);
    const bool broken = std::ranges::any_of(row.fields, is_spreadsheet_error);
    const bool hashed_name = row.comment && row.fields[0].starts_with('#') &&
                             row.fields.size() == columns.count.value_or(7) && numbers >= 6 &&
                             !row.fields[0].starts_with("# ");
    if (row.comment ? !hashed_name : numbers < 3 && !broken && (survey.photographs.empty() || numbers == 0)) {
      titles.push_back(row);
      continue;
    }
    columns = nearest_header(std::exchange(titles, {}), row.fields.size()).value_or(columns);
    survey.photographs.push_back(photograph_in(row, columns, static_cast<int>(survey.photographs.size()) + 1));
  }
  if (survey.photographs.empty())
    refuse("it is neither an e-foto project nor a table of file name, X, Y, Z, omega, phi and kappa");
  // In degrees, neighbours lie far closer together than any base in the heights' unit could.
  const Xyz &first = survey.photographs[0].camera.position,
            &second = survey.photographs[survey.photographs.size() > 1].camera.position;
  const bool in_range = std::ranges::all_of(survey.photographs, [](const Photograph& each) {
    return std::abs(each.camera.position[0]) <= 360 && std::abs(each.camera.position[1]) <= 90;
  });
  const double base = std::hypot(first[0] - second[0], first[1] - second[1]);
  columns.geographic |= !is_projected && system.find("GEOGC") != system.npos;
  if (columns.geographic && !in_range) refuse("its longitudes or latitudes are out of range");
  survey.frame = columns.geographic || (!is_projected && in_range && base > 0 && base < 1e-3 * std::abs(first[2]))
                     ? SceneFrame::geographic
                     : SceneFrame::projected;
  return survey;
}

}  // namespace opticl::io

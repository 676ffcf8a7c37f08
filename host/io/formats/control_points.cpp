// Ground control as OpenDroneMap, Metashape and Pix4D save it. A row has a point, a mark of one, or both.
#include <fmt/format.h>

#include <opticl/fail.hpp>

#include "io/modules.hpp"
#include "io/rows.hpp"

namespace opticl::io {
namespace {

/// Empty if the line names none.
std::string crs_in(std::string_view line) {
  constexpr std::string_view metashape = "# CoordinateSystem:";
  if (line.starts_with(metashape)) line = trimmed(line.substr(metashape.size()));
  const std::string lower = lower_case(line.substr(0, line.find_last_not_of(",;\t") + 1));
  if (lower == "wgs84") return "EPSG:4326";
  if (constexpr std::string_view utm = "wgs84 utm "; lower.starts_with(utm)) {
    const int zone = parsed<int>(trimmed(std::string_view(lower).substr(utm.size(), lower.size() - utm.size() - 1)));
    return fmt::format("EPSG:{}", (lower.back() == 's' ? 32700 : 32600) + zone);
  }
  const bool is_wkt = lower.starts_with("proj") || lower.starts_with("geog") || lower.starts_with("compd");
  const bool names_one = lower.starts_with("epsg:") || lower.starts_with("+proj") || (is_wkt && lower.ends_with(']'));
  return names_one ? std::string(line.substr(0, lower.size())) : "";
}

bool has_numbers(const Row& row, std::size_t first, std::size_t count) {
  for (std::size_t i = first; i < first + count; ++i) {
    if (!row.number(i)) return false;
  }
  return true;
}

class ControlReader {
 public:
  void read(const Path& path) {
    // The coordinate system's own commas and spaces would mislead the choice of a separator.
    const std::string text = read_text(path);
    std::string table = text;
    for (const std::string_view line : lines_of(text)) {
      if (crs_in(line).empty()) continue;
      list_.crs = geo().resolve_crs(crs_in(line));
      table = replaced(table, line, "");
    }
    is_north_first_ = false;
    for (const Row& row : rows_of(table)) add(row);
  }

  ControlPoints finish() {
    for (const auto& [words, pixel] : marks_) {
      const int label = find(words[0]) ? 0 : 1;
      // These programs count from the first pixel's corner.
      if (ControlPoints::Point* point = find(words[label]))
        point->marks[words[1 - label]] = {pixel[0] - 0.5, pixel[1] - 0.5};
    }
    if (list_.points.empty()) refuse("it has no points: rows of X Y Z column row file name, or of name X Y Z");
    if (std::ranges::all_of(list_.points, [](const auto& point) { return point.marks.empty(); }))
      refuse("its points are marked in no photograph; give the file of marks too, as in POINTS,MARKS");
    return list_;
  }

 private:
  ControlPoints::Point* find(const std::string& name) {
    const auto found = std::ranges::find(list_.points, name, &ControlPoints::Point::name);
    return found == list_.points.end() ? nullptr : &*found;
  }

  static double at(const Row& row, std::size_t field) { return row.number(field).value_or(NAN); }

  ControlPoints::Point& point_in(const Row& row, std::size_t first, std::string name) {
    const Xyz position{at(row, first + is_north_first_), at(row, first + !is_north_first_), at(row, first + 2)};
    if (const auto same = std::ranges::find(list_.points, position, &ControlPoints::Point::position); name.empty())
      name = same == list_.points.end() ? fmt::format("GCP{}", list_.points.size() + 1) : same->name;
    ControlPoints::Point* known = find(name);
    if (known && known->position != position)
      refuse("line {}: point {} has other coordinates than before", row.line, name);
    return known ? *known : list_.points.emplace_back(ControlPoints::Point{name, position});
  }

  /// A file's name may have spaces, in a list that spaces separate.
  void add_opendronemap(const Row& row) {
    const auto start = row.fields.begin() + 5;
    const auto last =
        std::find_if(start, row.fields.end(), [](const std::string& field) { return format_named(field) != nullptr; });
    const auto end = (last == row.fields.end() ? start : last) + 1;
    point_in(row, 0, end == row.fields.end() ? "" : *end).marks[joined({start, end}, " ")] = {at(row, 3), at(row, 4)};
  }

  void add(const Row& row) {
    const auto& fields = row.fields;
    const bool has_no_number = std::ranges::none_of(
        fields, [&](const std::string& field) { return row.number(&field - fields.data()).has_value(); });
    if (has_no_number && fields.size() > 3) {
      const std::string first = lower_case(fields[1]);
      is_north_first_ = first.starts_with("lat") || first.starts_with("north") || first.starts_with('y');
    }
    if (has_no_number || (row.comment && !is_spreadsheet_error(fields[0]))) return;
    if (fields.size() > 5 && has_numbers(row, 0, 5) && !row.number(5)) return add_opendronemap(row);
    if (has_numbers(row, 2, 2) && (!row.number(1) || format_named(fields[0])) && fields.size() <= 5) {
      marks_.push_back({{fields[0], fields[1]}, {at(row, 2), at(row, 3)}});
    } else if (has_numbers(row, 1, 3) &&
               std::ranges::none_of(fields, [](const std::string& field) { return format_named(field) != nullptr; })) {
      point_in(row, 1, fields[0]);
    } else if (has_numbers(row, 1, 3) && has_numbers(row, 5, 2) && format_named(fields[4])) {
      point_in(row, 1, fields[0]);
      marks_.push_back({{fields[0], fields[4]}, {at(row, 5), at(row, 6)}});
    } else if (!list_.points.empty() || fields.size() > 5 || row.number(0)) {
      refuse("line {} is neither a point nor a mark", row.line);
    }
  }

  ControlPoints list_;
  /// A point's name and a file's, in either order.
  std::vector<std::pair<std::array<std::string, 2>, Xy>> marks_;
  bool is_north_first_ = false;
};

}  // namespace

ControlPoints read_control_points(const std::vector<Path>& paths) {
  ControlReader reader;
  for (const Path& path : paths) concerning(path.string(), [&] { reader.read(path); });
  return concerning(paths.at(0).string(), [&] { return reader.finish(); });
}

std::string gcp_list_text(const Scene& scene) {
  std::string text = scene.crs + "\n";
  for (const GroundPoint& point : scene.points) {
    for (const Photograph& photograph : scene.photographs) {
      const auto mark = point.pixels.find(photograph.key);
      if (!point.surveyed || !point.position || point.pixels.size() < 2 || mark == point.pixels.end()) continue;
      const auto [x, y, z] = *point.position;
      text += fmt::format("{:.3f} {:.3f} {:.3f} {:.3f} {:.3f} {} {}\n", x, y, z, mark->second[0], mark->second[1],
                          photograph.file, point.name);
    }
  }
  return text;
}

}  // namespace opticl::io

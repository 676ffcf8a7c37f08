#include <numbers>

#include "io/formats.hpp"
#include "io/rows.hpp"
#include "runtime/fail.hpp"

namespace opticl::io {
namespace {

/// The fields of the name, X, Y, Z, omega, phi and kappa.
using Columns = std::array<std::size_t, 7>;

/// A heading without its unit, as in `X (m)` or `omega_deg`.
std::string word_of(const std::string& heading) {
  const std::string lower = lower_case(heading);
  return lower.substr(0, lower.find_first_of(" _([/", 1));
}

std::optional<Columns> columns_of(const Row& header) {
  const std::array<std::vector<std::string>, 6> names{{{"x", "x0", "easting", "east", "e"},
                                                       {"y", "y0", "northing", "north", "n"},
                                                       {"z", "z0", "height", "altitude", "alt", "elevation", "h"},
                                                       {"omega", "o"},
                                                       {"phi", "p"},
                                                       {"kappa", "k"}}};
  Columns columns{};
  for (std::size_t i = 0; i < names.size(); ++i) {
    const auto found = std::ranges::find_if(
        header.fields, [&](const auto& field) { return std::ranges::count(names[i], word_of(field)); });
    if (found == header.fields.end()) return {};
    columns[i + 1] = found - header.fields.begin();
  }
  const auto named = std::ranges::find_if(header.fields, [](const auto& field) {
    const std::string word = word_of(field);
    return word.starts_with("file") || word.starts_with("image") || word.starts_with("photo") || word == "name" ||
           word == "label";
  });
  if (named != header.fields.end()) columns[0] = named - header.fields.begin();
  return columns;
}

}  // namespace

Survey parse_camera_table(const std::string& text) {
  Survey survey;
  std::optional<Columns> headed;
  std::size_t headings = 0;
  double radians_per_unit = std::numbers::pi / 180;
  for (Row row : rows_of(text)) {
    int numbers = 0;
    for (std::size_t i = 0; i < row.fields.size(); ++i) numbers += row.number(i).has_value();
    if (const auto columns = columns_of(row)) {
      headed = columns, headings = row.fields.size();
      const std::string omega = lower_case(row.fields[(*columns)[4]]);
      if (omega.find("rad") != omega.npos) radians_per_unit = 1;
      if (omega.find("gon") != omega.npos || omega.find("grad") != omega.npos)
        radians_per_unit = std::numbers::pi / 200;
      continue;
    }
    if (numbers < 3 && (survey.photographs.empty() || numbers == 0)) continue;
    // Where spaces separate, a name may have been split.
    const bool by_heading = headed && row.fields.size() == headings;
    while (!by_heading && row.fields.size() > 7 && (!row.number(1) || numbers > 6)) {
      numbers -= row.number(1).has_value();
      row.fields[0] += " " + row.fields[1];
      row.fields.erase(row.fields.begin() + 1);
    }
    const Columns columns = by_heading ? *headed : Columns{0, 1, 2, 3, 4, 5, 6};
    if (row.fields.size() < 7)
      refuse("line {} has {} fields, and a row needs the file name, X, Y, Z, omega, phi and kappa", row.line,
             row.fields.size());
    const std::string& file = row.fields[columns[0]];
    Photograph photograph{
        .key = static_cast<int>(survey.photographs.size()) + 1, .name = Path(file).stem().string(), .file = file};
    for (int i = 0; i < 6; ++i) {
      const auto value = row.number(columns[i + 1]);
      if (!value) refuse("line {}: '{}' is not a number", row.line, row.fields[columns[i + 1]]);
      (i < 3 ? photograph.camera.position[i] : photograph.camera.angles[i - 3]) =
          *value * (i < 3 ? 1 : radians_per_unit);
    }
    survey.photographs.push_back(std::move(photograph));
  }
  if (survey.photographs.empty())
    refuse("it is neither an e-foto project nor a table of file name, X, Y, Z, omega, phi and kappa");
  return survey;
}

}  // namespace opticl::io

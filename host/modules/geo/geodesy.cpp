#include <opticl/fail.hpp>

#include "modules/geo/gdal.hpp"

namespace opticl::io::gdal {
namespace {

/// False if any place has no counterpart.
bool transform(const OGRSpatialReference& from, const OGRSpatialReference& to, std::vector<Xy>& places,
               Numbers& heights) {
  OGRCoordinateTransformationOptions options;
  // PROJ otherwise leaves heights as they are when it lacks a geoid's grid.
  options.SetBallparkAllowed(!to.IsCompound());
  const std::unique_ptr<OGRCoordinateTransformation> transformation(
      OGRCreateCoordinateTransformation(&from, &to, options));
  bool done = transformation != nullptr;
  for (std::size_t i = 0; done && i < places.size(); ++i)
    done = transformation->Transform(1, &places[i][0], &places[i][1], &heights[i]);
  return done;
}

std::string label_of(const OGRSpatialReference& system) {
  const char* authority = system.GetAuthorityName(nullptr);
  const char* code = system.GetAuthorityCode(nullptr);
  if (authority && code) return std::string(authority) + ':' + code;
  return std::string("the system named ") + (system.GetName() ? system.GetName() : "unknown");
}

Xyz measures(const std::string& crs) {
  const Scope scope;
  OGRSpatialReference reference = reference_of(crs);
  reference.StripVertical();
  if (!reference.IsProjected()) return {};
  return {reference.GetLinearUnits(), reference.GetSemiMajor(),
          1 - reference.GetSemiMinor() / reference.GetSemiMajor()};
}

std::vector<Xy> convert(const std::string& crs, std::vector<Xy> places, bool to_geographic, bool wgs84) {
  const Scope scope;
  OGRSpatialReference map = reference_of(crs), geographic = reference_of("EPSG:4326");
  map.StripVertical();
  if (!wgs84) {
    geographic.CopyGeogCSFrom(&map);
    geographic.SetAxisMappingStrategy(OAMS_TRADITIONAL_GIS_ORDER);
  }
  const double to_degrees = geographic.GetAngularUnits() / reference_of("EPSG:4326").GetAngularUnits();
  Numbers heights(places.size());
  if (!transform(to_geographic ? map : geographic, to_geographic ? geographic : map, places, heights))
    refuse("the survey lies outside its coordinate system, {}; check `crs`", map.GetName() ? map.GetName() : crs);
  for (Xy& place : places) place = to_geographic ? Xy{place[0] * to_degrees, place[1] * to_degrees} : place;
  return places;
}

/// The vertical system of a geoid that is known by name.
std::optional<int> epsg_code_of(const std::string& geoid) {
  if (geoid == "egm96") return 5773;
  if (geoid == "egm2008") return 3855;
  return {};
}

std::optional<VerticalSystem> vertical(const std::string& crs) {
  const Scope scope;
  const OGRSpatialReference reference = reference_of(crs);
  if (!reference.IsCompound()) return {};
  const char* name = reference.GetAttrValue("VERT_CS");
  return VerticalSystem{name ? name : "unnamed heights", reference.GetTargetLinearUnits("VERT_CS")};
}

std::string compound(const std::string& crs, const std::string& geoid, double unit) {
  const Scope scope;
  const OGRSpatialReference horizontal = reference_of(crs);
  OGRSpatialReference heights, whole;
  if (const auto code = epsg_code_of(geoid); code && unit == 1) {
    heights.importFromEPSG(*code);
  } else {
    const std::string name = code ? "EGM" + geoid.substr(3) : Path(geoid).stem().string();
    heights.SetVertCS((name + " height").c_str(), (name + " geoid").c_str());
    if (unit != 1) heights.SetTargetLinearUnits("VERT_CS", "foot", unit);
  }
  whole.SetCompoundCS((std::string(horizontal.GetName()) + " + " + heights.GetName()).c_str(), &horizontal, &heights);
  Scope::check();
  return wkt_of(&whole);
}

/// From longitude, latitude and ellipsoidal height, PROJ's heights in this are those over the geoid.
OGRSpatialReference system_over(const std::string& geoid) {
  if (const auto code = epsg_code_of(geoid)) return reference_of("EPSG:4326+" + std::to_string(*code));
  if (std::error_code ignored; std::filesystem::is_regular_file(geoid, ignored))
    return reference_of("+proj=longlat +datum=WGS84 +vunits=m +type=crs +geoidgrids=\"" +
                        std::filesystem::absolute(geoid).string() + "\"");
  if (!geoid.starts_with("EPSG:") && geoid.find('[') == geoid.npos && !geoid.starts_with('+'))
    refuse("'{}' is neither egm96, egm2008 nor a file", geoid);
  return reference_of(geoid);
}

Numbers undulations(const std::string& geoid, const std::vector<Xy>& geographic) {
  const Scope scope;
  const OGRSpatialReference orthometric = system_over(geoid);
  const char* name = orthometric.IsProjected() ? orthometric.GetAttrValue("VERT_CS") : nullptr;
  std::vector<Xy> places = geographic;
  Numbers heights(places.size());
  if (!transform(reference_of("EPSG:4979"), orthometric, places, heights) || heights == Numbers(places.size()))
    refuse(
        "PROJ has no grid of {} for this place; install proj-data, fetch it with projsync, or name a grid's file with "
        "`geoid`",
        name ? name : geoid);
  for (double& height : heights) height *= -orthometric.GetTargetLinearUnits("VERT_CS");
  return heights;
}

}  // namespace

Geodesy geodesy() { return {measures, convert, undulations, vertical, compound}; }

std::string plain_wkt(const std::string& crs) {
  const Scope scope;
  char* text = nullptr;
  reference_of(crs).exportToWkt(&text);
  const std::unique_ptr<char, void (*)(void*)> owned(text, VSIFree);
  return text ? text : "";
}

std::optional<std::array<std::string, 2>> compare_systems(const std::string& crs, const std::string& other,
                                                          const std::vector<Xy>& places, double tolerance) {
  const Scope scope;
  std::array systems{reference_of(crs), reference_of(other)};
  for (OGRSpatialReference& system : systems) system.StripVertical();
  if (systems[0].IsSame(&systems[1])) return {};
  // One system has many spellings, so it is judged by where it puts the same coordinates.
  std::vector<Xy> moved = places;
  Numbers heights(places.size());
  const auto stays = [&](Xy here, Xy there) { return std::hypot(here[0] - there[0], here[1] - there[1]) <= tolerance; };
  if (transform(systems[0], systems[1], moved, heights) && std::ranges::equal(places, moved, stays)) return {};
  return std::array{label_of(systems[0]), label_of(systems[1])};
}

}  // namespace opticl::io::gdal

#include <opticl/fail.hpp>

#include "modules/geo/gdal.hpp"

namespace opticl::io::gdal {
namespace {

/// False if any place has no counterpart.
bool transform(const Handle& from, const Handle& to, std::vector<Xy>& places, Numbers& heights) {
  auto* const options = OCTNewCoordinateTransformationOptions();
  // PROJ otherwise leaves heights as they are when it lacks a geoid's grid.
  OCTCoordinateTransformationOptionsSetBallparkAllowed(options, !OSRIsCompound(to));
  const Handle way(OCTNewCoordinateTransformationEx(from, to, options), OCTDestroyCoordinateTransformation);
  OCTDestroyCoordinateTransformationOptions(options);
  bool done = way != nullptr;
  for (std::size_t i = 0; done && i < places.size(); ++i)
    done = OCTTransform(way, 1, &places[i][0], &places[i][1], &heights[i]);
  return done;
}

Handle horizontal_part(const std::string& crs) {
  Handle reference = reference_of(crs);
  if (OSRIsCompound(reference)) OSRDemoteTo2D(reference, nullptr);
  return reference;
}

std::string title_of(const Handle& system) { return OSRGetName(system) ? OSRGetName(system) : "unknown"; }

std::string label_of(const Handle& system) {
  const char* authority = OSRGetAuthorityName(system, nullptr);
  const char* code = OSRGetAuthorityCode(system, nullptr);
  return authority && code ? std::string(authority) + ':' + code : "the system named " + title_of(system);
}

Xyz measures(const std::string& crs) {
  const Scope scope;
  const Handle reference = horizontal_part(crs);
  if (!OSRIsProjected(reference)) return {};
  const double radius = OSRGetSemiMajor(reference, nullptr);
  return {OSRGetLinearUnits(reference, nullptr), radius, 1 - OSRGetSemiMinor(reference, nullptr) / radius};
}

std::vector<Xy> convert(const std::string& crs, std::vector<Xy> places, bool to_geographic, bool wgs84) {
  const Scope scope;
  const Handle map = horizontal_part(crs);
  const Handle geographic = reference_of("EPSG:4326");
  const double degree = OSRGetAngularUnits(geographic, nullptr);
  if (!wgs84) {
    OSRCopyGeogCSFrom(geographic, map);
    OSRSetAxisMappingStrategy(geographic, OAMS_TRADITIONAL_GIS_ORDER);
  }
  const double to_degrees = OSRGetAngularUnits(geographic, nullptr) / degree;
  Numbers heights(places.size());
  if (!transform(to_geographic ? map : geographic, to_geographic ? geographic : map, places, heights))
    refuse("the survey lies outside its coordinate system, {}; check `crs`", title_of(map));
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
  const Handle reference = reference_of(crs);
  if (!OSRIsCompound(reference)) return {};
  const char* name = OSRGetAttrValue(reference, "VERT_CS", 0);
  return VerticalSystem{name ? name : "unnamed heights", OSRGetTargetLinearUnits(reference, "VERT_CS", nullptr)};
}

std::string compound(const std::string& crs, const std::string& geoid, double unit) {
  constexpr int over_a_geoid = 2005;
  const Scope scope;
  const Handle horizontal = reference_of(crs);
  const Handle heights(OSRNewSpatialReference(nullptr), OSRRelease);
  const Handle whole(OSRNewSpatialReference(nullptr), OSRRelease);
  if (const auto code = epsg_code_of(geoid); code && unit == 1) {
    OSRImportFromEPSG(heights, *code);
  } else {
    const std::string name = code ? "EGM" + geoid.substr(3) : Path(geoid).stem().string();
    OSRSetVertCS(heights, (name + " height").c_str(), (name + " geoid").c_str(), over_a_geoid);
    if (unit != 1) OSRSetTargetLinearUnits(heights, "VERT_CS", "foot", unit);
  }
  OSRSetCompoundCS(whole, (title_of(horizontal) + " + " + title_of(heights)).c_str(), horizontal, heights);
  Scope::check();
  return wkt_of(whole);
}

/// From longitude, latitude and ellipsoidal height, PROJ's heights in this are those over the geoid.
Handle system_over(const std::string& geoid) {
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
  const Handle orthometric = system_over(geoid);
  const char* name = OSRIsProjected(orthometric) ? OSRGetAttrValue(orthometric, "VERT_CS", 0) : nullptr;
  std::vector<Xy> places = geographic;
  Numbers heights(places.size());
  if (!transform(reference_of("EPSG:4979"), orthometric, places, heights) || heights == Numbers(places.size()))
    refuse(
        "PROJ has no grid of {} for this place; install proj-data, fetch it with projsync, or name a grid's file with "
        "`geoid`",
        name ? name : geoid);
  for (double& height : heights) height *= -OSRGetTargetLinearUnits(orthometric, "VERT_CS", nullptr);
  return heights;
}

}  // namespace

Geodesy geodesy() { return {measures, convert, undulations, vertical, compound}; }

std::string plain_wkt(const std::string& crs) {
  const Scope scope;
  return wkt_of(reference_of(crs), nullptr);
}

std::optional<std::array<std::string, 2>> compare_systems(const std::string& crs, const std::string& other,
                                                          const std::vector<Xy>& places, double tolerance) {
  const Scope scope;
  const std::array systems{horizontal_part(crs), horizontal_part(other)};
  if (OSRIsSame(systems[0], systems[1])) return {};
  // One system has many spellings, so it is judged by where it puts the same coordinates.
  std::vector<Xy> moved = places;
  Numbers heights(places.size());
  const auto stays = [&](Xy here, Xy there) { return std::hypot(here[0] - there[0], here[1] - there[1]) <= tolerance; };
  if (transform(systems[0], systems[1], moved, heights) && std::ranges::equal(places, moved, stays)) return {};
  return std::array{label_of(systems[0]), label_of(systems[1])};
}

}  // namespace opticl::io::gdal

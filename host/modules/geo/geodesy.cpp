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

Xyz measures(const std::string& crs) {
  const Scope scope;
  const OGRSpatialReference reference = reference_of(crs);
  if (!reference.IsProjected()) return {};
  return {reference.GetLinearUnits(), reference.GetSemiMajor(),
          1 - reference.GetSemiMinor() / reference.GetSemiMajor()};
}

std::vector<Xy> convert(const std::string& crs, std::vector<Xy> places, bool to_geographic, bool wgs84) {
  const Scope scope;
  OGRSpatialReference map = reference_of(crs), geographic = reference_of("EPSG:4326");
  map.StripVertical();
  if (!wgs84) geographic.CopyGeogCSFrom(&map), geographic.SetAxisMappingStrategy(OAMS_TRADITIONAL_GIS_ORDER);
  const double to_degrees = geographic.GetAngularUnits() / reference_of("EPSG:4326").GetAngularUnits();
  Numbers heights(places.size());
  if (!transform(to_geographic ? map : geographic, to_geographic ? geographic : map, places, heights))
    refuse("the survey lies outside its coordinate system, {}; check `crs`", map.GetName() ? map.GetName() : crs);
  for (Xy& place : places) place = to_geographic ? Xy{place[0] * to_degrees, place[1] * to_degrees} : place;
  return places;
}

Numbers undulations(const std::string& geoid, const std::vector<Xy>& geographic) {
  const Scope scope;
  const bool named = geoid == "egm96" || geoid == "egm2008";
  if (std::error_code ignored; !named && !std::filesystem::is_regular_file(geoid, ignored))
    refuse("'{}' is neither egm96, egm2008 nor a file", geoid);
  const OGRSpatialReference orthometric =
      reference_of(named ? geoid == "egm96" ? "EPSG:4326+5773" : "EPSG:4326+3855"
                         : "+proj=longlat +datum=WGS84 +vunits=m +type=crs +geoidgrids=\"" +
                               std::filesystem::absolute(geoid).string() + "\"");
  std::vector<Xy> places = geographic;
  Numbers heights(places.size());
  if (!transform(reference_of("EPSG:4979"), orthometric, places, heights) || heights == Numbers(places.size()))
    refuse("PROJ has no grid of {} for this place; install proj-data, fetch it with projsync, or name a grid's file",
           geoid);
  for (double& height : heights) height = -height;
  return heights;
}

}  // namespace

Geodesy geodesy() { return {measures, convert, undulations}; }

std::string plain_wkt(const std::string& crs) {
  const Scope scope;
  char* text = nullptr;
  reference_of(crs).exportToWkt(&text);
  const std::unique_ptr<char, void (*)(void*)> owned(text, VSIFree);
  return text ? text : "";
}

std::optional<Rpc> rpc_of(const Path& path) {
  const Scope scope;
  const GDALDatasetUniquePtr file(GDALDataset::Open(path.c_str(), GDAL_OF_RASTER));
  GDALRPCInfoV2 info{};
  if (!file || !GDALExtractRPCInfoV2(file->GetMetadata("RPC"), &info)) return {};
  return Rpc{{info.dfSAMP_OFF, info.dfLINE_OFF, info.dfLONG_OFF, info.dfLAT_OFF, info.dfHEIGHT_OFF},
             {info.dfSAMP_SCALE, info.dfLINE_SCALE, info.dfLONG_SCALE, info.dfLAT_SCALE, info.dfHEIGHT_SCALE},
             {std::to_array(info.adfSAMP_NUM_COEFF), std::to_array(info.adfSAMP_DEN_COEFF),
              std::to_array(info.adfLINE_NUM_COEFF), std::to_array(info.adfLINE_DEN_COEFF)}};
}

}  // namespace opticl::io::gdal

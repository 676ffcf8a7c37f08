#include "modules/geo/gdal.hpp"

#include <mutex>
#include <opticl/fail.hpp>

namespace opticl::io::gdal {
namespace {

std::string resolve_crs(const std::string& text) {
  const Scope scope;
  std::error_code ignored;
  if (std::filesystem::is_regular_file(text, ignored)) {
    const Handle raster = open_dataset(text);
    if (raster && GDALGetSpatialRef(raster)) return wkt_of(GDALGetSpatialRef(raster));
  }
  const bool bare_code = text.find_first_not_of("0123456789") == text.npos;
  const Handle reference = reference_of(bare_code ? "EPSG:" + text : text);
  if (OSRIsGeographic(reference))
    refuse("'{}' is in degrees, and a grid needs a projected system. Longitudes and latitudes in a table need no `crs`",
           text);
  return wkt_of(reference);
}

/// A user's own folders come after it, and may add a geoid's grid.
void use_rasterios_data() {
  const Path package = rasterio_gdal().parent_path().parent_path() / "rasterio";
  char** usual = OSRGetPROJSearchPaths();
  std::vector<std::string> folders = strings_of(usual);
  CSLDestroy(usual);
  folders.insert(folders.begin(), (package / "proj_data").string());
  OSRSetPROJSearchPaths(list_of(folders).data());
  if (!CPLGetConfigOption("GDAL_DATA", nullptr))
    CPLSetConfigOption("GDAL_DATA", (package / "gdal_data").string().c_str());
}

}  // namespace

Scope::Scope() {
  static std::once_flag once;
  std::call_once(once, [] {  // Strips are read once, so a large cache would only hold memory.
    if (!CPLGetConfigOption("GDAL_CACHEMAX", nullptr)) GDALSetCacheMax64(64 << 20);
    if (!CPLGetConfigOption("GDAL_NUM_THREADS", nullptr)) CPLSetConfigOption("GDAL_NUM_THREADS", "ALL_CPUS");
    if (OPTICL_BORROWS_GDAL) use_rasterios_data();
    GDALAllRegister();
  });
  if (!NetworkPermit::is_given()) offline_.emplace();
  CPLErrorReset();
}

void Scope::check() {
  if (CPLGetLastErrorType() >= CE_Failure) fail("{}", CPLGetLastErrorMsg());
}

Handle reference_of(const std::string& crs) {
  Handle reference(OSRNewSpatialReference(nullptr), OSRRelease);
  if (OSRSetFromUserInput(reference, crs.c_str()) != OGRERR_NONE) {
    refuse("'{}' is not a known coordinate system; give EPSG:32723 or the like, a PROJ string, WKT or a file",
           crs.substr(0, 80));
  }
  OSRSetAxisMappingStrategy(reference, OAMS_TRADITIONAL_GIS_ORDER);
  return reference;
}

std::string wkt_of(OGRSpatialReferenceH reference, const char* format) {
  if (!reference) return "";
  char* text = nullptr;
  OSRExportToWktEx(reference, &text, format ? list_of({std::string("FORMAT=") + format}).data() : nullptr);
  const Handle owned(text, VSIFree);
  return text ? text : "";
}

GDALDataType type_of(DType dtype) {
  constexpr std::array types{GDT_Byte,    GDT_Unknown, GDT_UInt16,  GDT_Int16,   GDT_UInt32,   GDT_Int32,
                             GDT_Unknown, GDT_Unknown, GDT_Float32, GDT_Float64, GDT_CFloat32, GDT_CFloat64};
  return types.at(static_cast<int>(dtype));
}

extern "C" const GeoModule opticl_geo{resolve_crs,     create_tiff, open,          open_netcdf,         holds_raster,
                                      files_of,        describe,    open_training, training_of_geojson, write_polygons,
                                      compare_systems, geodesy,     plain_wkt};

}  // namespace opticl::io::gdal

#include "modules/geo/gdal.hpp"

#include <mutex>
#include <opticl/fail.hpp>

namespace opticl::io::gdal {
namespace {

std::string resolve_crs(const std::string& text) {
  const Scope scope;
  std::error_code ignored;
  if (std::filesystem::is_regular_file(text, ignored)) {
    const DatasetHandle raster = open_dataset(text);
    if (raster && raster->GetSpatialRef()) return wkt_of(raster->GetSpatialRef());
  }
  const bool bare_code = text.find_first_not_of("0123456789") == text.npos;
  const OGRSpatialReference reference = reference_of(bare_code ? "EPSG:" + text : text);
  if (reference.IsGeographic())
    refuse("'{}' is in degrees, and a grid needs a projected system. Longitudes and latitudes in a table need no `crs`",
           text);
  return wkt_of(&reference);
}

}  // namespace

Scope::Scope() {
  static std::once_flag once;
  std::call_once(once, [] {  // Strips are read once, so a large cache would only hold memory.
    if (!CPLGetConfigOption("GDAL_CACHEMAX", nullptr)) GDALSetCacheMax64(64 << 20);
    if (!CPLGetConfigOption("GDAL_NUM_THREADS", nullptr)) CPLSetConfigOption("GDAL_NUM_THREADS", "ALL_CPUS");
    GDALAllRegister();
  });
  if (!NetworkPermit::is_given()) offline_.emplace();
  CPLErrorReset();
}

void Scope::check() {
  if (CPLGetLastErrorType() >= CE_Failure) fail("{}", CPLGetLastErrorMsg());
}

OGRSpatialReference reference_of(const std::string& crs) {
  OGRSpatialReference reference;
  const std::array<const char*, 2> offline{"ALLOW_NETWORK_ACCESS=NO"};
  if (reference.SetFromUserInput(crs.c_str(), offline.data()) != OGRERR_NONE) {
    refuse("'{}' is not a known coordinate system; give EPSG:32723 or the like, a PROJ string, WKT or a file",
           crs.substr(0, 80));
  }
  reference.SetAxisMappingStrategy(OAMS_TRADITIONAL_GIS_ORDER);
  return reference;
}

std::string wkt_of(const OGRSpatialReference* reference) {
  if (!reference) return "";
  char* text = nullptr;
  const std::array<const char*, 2> format{"FORMAT=WKT2_2018"};
  reference->exportToWkt(&text, format.data());
  const std::unique_ptr<char, void (*)(void*)> owned(text, VSIFree);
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

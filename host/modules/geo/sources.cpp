// Finds what a dataset is made of, before GDAL may follow any of it onto the network.
#include <mutex>
#include <opticl/fail.hpp>

#include "modules/geo/gdal.hpp"

namespace opticl::io::gdal {
namespace {

/// The drivers of web services and database servers, and the prefixes of their connection strings.
constexpr std::array services{
    "HTTP",      "WMS",        "WMTS",          "WCS",      "WFS",      "WFS3",         "OAPIF", "OGCAPI",
    "CSW",       "STACIT",     "STACTA",        "PLMOSAIC", "PLSCENES", "EEDA",         "EEDAI", "DAAS",
    "NGW",       "AGS",        "IIP",           "IIIF",     "Carto",    "AmigoCloud",   "ES",    "Elasticsearch",
    "PG",        "PostgreSQL", "PostGISRaster", "MySQL",    "MSSQL",    "MSSQLSpatial", "ODBC",  "OCI",
    "GeoRaster", "HANA",       "MongoDBv3",     "CouchDB",  "OGDI",     "gltp",         "ADBC"};
constexpr std::array remote_marks{"/vsicurl",  "/vsis3",      "/vsigs",   "/vsiaz",  "/vsiadls", "/vsioss",
                                  "/vsiswift", "/vsiwebhdfs", "/vsihdfs", "http://", "https://", "ftp://",
                                  "ftps://",   "s3://",       "gs://",    "dap4://", "dods://"};
/// The elements of a VRT that name other datasets.
constexpr std::array source_elements{"SourceFilename", "SourceDataset", "SrcDataSource", "DEMPath"};

struct {
  std::mutex mutex;
  int scopes = 0;
  bool was_on = false;
} proj_network;

CPLHTTPResult* refuse_fetch(const char* /*url*/, CSLConstList /*options*/, GDALProgressFunc /*progress*/,
                            void* /*progress_data*/, CPLHTTPFetchWriteFunc /*write*/, void* /*write_data*/,
                            void* /*data*/) {
  auto* result = static_cast<CPLHTTPResult*>(CPLCalloc(1, sizeof(CPLHTTPResult)));
  result->nStatus = 1;
  result->pszErrBuf = CPLStrdup("the network is not allowed");
  return result;
}

bool needs_network(const std::string& name) {
  const std::string lower = lower_case(name);
  std::error_code ignored;
  const bool is_local = !name.starts_with("/vsi") && std::filesystem::exists(name, ignored);
  const auto marks = [&](const char* mark) { return lower.find(mark) != lower.npos; };
  const auto prefixes = [&](const char* service) { return lower.starts_with(lower_case(service) + ':'); };
  if (!is_local && (std::ranges::any_of(remote_marks, marks) || std::ranges::any_of(services, prefixes))) return true;
  std::vector<const char*> drivers(services.begin(), services.end());
  drivers.push_back(nullptr);
  return GDALIdentifyDriverEx(name.c_str(), 0, drivers.data(), nullptr) != nullptr;
}

/// The file itself, or the archive that it lies in. Empty if there is none.
Path file_on_disk(const std::string& name) {
  std::string rest = replaced(replaced(name, "{", ""), "}", "");
  std::error_code ignored;
  if (!name.starts_with("/vsi")) return std::filesystem::exists(name, ignored) ? name : "";
  while (rest.starts_with("/vsi") && rest.find('/', 1) != rest.npos) rest.erase(0, rest.find('/', 1) + 1);
  Path path = rest;
  while (path.has_relative_path() && !is_regular_file(path, ignored)) path = path.parent_path();
  return path.has_relative_path() ? path : Path();
}

class SourceWalk {
 public:
  void visit(const std::string& name) {
    if (name.empty() || !seen_.insert(resolved(name)).second) return;
    if (needs_network(name)) {
      if (NetworkPermit::is_given()) return;
      refuse("{} needs the network, which `allow-network` permits", name.substr(0, 200));
    }
    if (const Path file = file_on_disk(name); !file.empty()) files.push_back(file);
    if (name.starts_with("vrt://")) return visit(name.substr(6, name.find('?') - 6));
    if (const std::unique_ptr<CPLXMLNode, void (*)(CPLXMLNode*)> tree(virtual_tree(name), CPLDestroyXMLNode); tree)
      return visit_tree(tree.get(), Path(name).parent_path());
    const Handle dataset(GDALOpenEx(name.c_str(), GDAL_OF_RASTER | GDAL_OF_VECTOR, nullptr, nullptr, nullptr),
                         GDALClose);
    const std::unique_ptr<char*, void (*)(char**)> listed(dataset ? GDALGetFileList(dataset) : nullptr, CSLDestroy);
    for (const std::string& each : strings_of(listed.get())) visit_listed(each);
  }

  std::vector<Path> files;

 private:
  /// Null unless it is a VRT, whose text may also stand in the place of a name.
  static CPLXMLNode* virtual_tree(const std::string& name) {
    if (trimmed(name).starts_with('<')) return CPLParseXMLString(name.c_str());
    // As much as GDAL's drivers look at.
    const std::size_t length = std::max(std::atoi(CPLGetConfigOption("GDAL_INGESTED_BYTES_AT_OPEN", "0")), 1024);
    VSILFILE* file = VSIFOpenL(name.c_str(), "rb");
    if (!file) return nullptr;
    std::string start(length, 0);
    start.resize(VSIFReadL(start.data(), 1, length, file));
    std::ignore = VSIFCloseL(file);
    const bool is_virtual = start.find("<VRTDataset") != start.npos || start.find("<OGRVRTDataSource") != start.npos;
    return is_virtual ? CPLParseXMLFile(name.c_str()) : nullptr;
  }

  /// A sidecar is not worth opening, but overviews and masks are datasets of any kind.
  void visit_listed(const std::string& name) {
    const std::string extension = extension_of(name);
    const Path file = file_on_disk(name);
    if (file.empty() || extension == ".ovr" || extension == ".msk" || extension == ".vrt") return visit(name);
    if (seen_.insert(resolved(name)).second) files.push_back(file);
  }

  void visit_tree(const CPLXMLNode* first, const Path& folder) {
    for (const CPLXMLNode* node = first; node; node = node->psNext) {
      if (node->eType != CXT_Element) continue;
      visit_tree(node->psChild, folder);
      if (std::ranges::none_of(source_elements,
                               [&](const char* name) { return lower_case(node->pszValue) == lower_case(name); }))
        continue;
      const std::string source = CPLGetXMLValue(node, "", "");
      const bool relative = CPLTestBoolean(CPLGetXMLValue(node, "relativeToVRT", "0"));
      if (!relative || needs_network(source)) visit(source);
      if (relative) visit(beside(folder, source));
    }
  }

  /// The file in a name such as NETCDF:"file":variable stands between the quotes.
  static std::string beside(const Path& folder, const std::string& source) {
    const std::size_t quote = source.find(":\"");
    if (quote == source.npos) return (folder / source).string();
    return source.substr(0, quote + 2) + (folder / source.substr(quote + 2)).string();
  }

  std::set<Path> seen_;
};

}  // namespace

Offline::Offline() {
  CPLHTTPPushFetchCallback(refuse_fetch, nullptr);
  const std::lock_guard lock(proj_network.mutex);
  if (proj_network.scopes++ > 0) return;
  proj_network.was_on = OSRGetPROJEnableNetwork();
  if (proj_network.was_on) OSRSetPROJEnableNetwork(false);
}

Offline::~Offline() {
  CPLHTTPPopFetchCallback();
  const std::lock_guard lock(proj_network.mutex);
  if (--proj_network.scopes == 0 && proj_network.was_on) OSRSetPROJEnableNetwork(true);
}

std::vector<Path> files_of(const Path& path) {
  const Scope scope;
  SourceWalk walk;
  walk.visit(path.string());
  return walk.files;
}

bool holds_raster(const Path& path) {
  const Scope scope;
  return needs_network(path.string()) ||
         GDALIdentifyDriverEx(path.string().c_str(), GDAL_OF_RASTER, nullptr, nullptr) != nullptr;
}

Handle open_dataset(const std::string& name, unsigned kinds, const char* const* options) {
  if (!NetworkPermit::is_given()) SourceWalk().visit(name);
  CPLErrorReset();
  return {GDALOpenEx(name.c_str(), kinds | GDAL_OF_VERBOSE_ERROR, nullptr, options, nullptr), GDALClose};
}

}  // namespace opticl::io::gdal

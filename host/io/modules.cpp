#include "io/modules.hpp"

#include <opticl/fail.hpp>
#include <utility>

namespace opticl::io {
namespace {

thread_local bool network_permitted = false;

[[maybe_unused]] const bool compares_through_proj = [] {
  if (has_geo())
    compare_systems_by([](const std::string& crs, const std::string& other, const std::vector<Xy>& places,
                          double tolerance) { return geo().compare_systems(crs, other, places, tolerance); });
  return true;
}();

}  // namespace

Path rasterio_gdal() {
  const std::string named = environment("OPTICL_RASTERIO");
  const Path packages = named.empty() ? platform::library_folder() / ".." / ".." : Path(named);
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(packages / "rasterio.libs", ignored)) {
    const std::string name = entry.path().filename().string();
    if (name.starts_with("libgdal") || name.starts_with("gdal")) return entry.path().lexically_normal();
  }
  return {};
}

bool has_geo() {
  static const bool has = OPTICL_WITH_GDAL && (!OPTICL_BORROWS_GDAL || !rasterio_gdal().empty());
  return has;
}

const GeoModule& geo() {
  static const void* const module = [] {
    if (OPTICL_BORROWS_GDAL) {
      if (!has_geo()) fail("this needs GDAL, which comes with the wheel's extra: pip install \"opticl[geo]\"");
      const platform::Library library(rasterio_gdal());
      if (!library.failure().empty()) fail("rasterio's GDAL could not be loaded: {}", library.failure());
    }
    return load_module("geo");
  }();
  return *static_cast<const GeoModule*>(module);
}

NetworkPermit::NetworkPermit(bool given) : before_(std::exchange(network_permitted, given)) {}
NetworkPermit::~NetworkPermit() { network_permitted = before_; }
bool NetworkPermit::is_given() { return network_permitted; }

std::string resolve_crs(const std::string& text, const ReadOptions& options) {
  const NetworkPermit permit(options.allow_network);
  return geo().resolve_crs(text);
}

}  // namespace opticl::io

#include "io/modules.hpp"

#include <opticl/fail.hpp>
#include <utility>

namespace opticl::io {
namespace {

thread_local bool network_permitted = false;

[[maybe_unused]] const bool compares_through_proj = [] {
  if (OPTICL_WITH_GDAL)
    compare_systems_by([](const std::string& crs, const std::string& other, const std::vector<Xy>& places,
                          double tolerance) { return geo().compare_systems(crs, other, places, tolerance); });
  return true;
}();

}  // namespace

NetworkPermit::NetworkPermit(bool given) : before_(std::exchange(network_permitted, given)) {}
NetworkPermit::~NetworkPermit() { network_permitted = before_; }
bool NetworkPermit::is_given() { return network_permitted; }

std::string resolve_crs(const std::string& text, const ReadOptions& options) {
  const NetworkPermit permit(options.allow_network);
  return geo().resolve_crs(text);
}

}  // namespace opticl::io

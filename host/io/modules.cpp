#include "io/modules.hpp"

#include <opticl/fail.hpp>
#include <utility>

#include "platform/libraries.hpp"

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

const void* load_module(const std::string& name, const std::string& needed) {
  const Path path = platform::library_folder() / ("libopticl-" + name + ".so");
  if (!std::filesystem::exists(path))
    fail("this needs {}, and opticl was built without it: there is no {}", needed, path.string());
  // Open MPI's own plugins need its symbols to be global. Others would clash with the copies in Python's wheels.
  const platform::Library library(path, name == "mpi");
  const void* table = library.symbol("opticl_" + name);
  if (!table) fail("{} could not be loaded: {}", needed, library.failure());
  return table;
}

NetworkPermit::NetworkPermit(bool given) : before_(std::exchange(network_permitted, given)) {}
NetworkPermit::~NetworkPermit() { network_permitted = before_; }
bool NetworkPermit::is_given() { return network_permitted; }

std::string resolve_crs(const std::string& text, const ReadOptions& options) {
  const NetworkPermit permit(options.allow_network);
  return geo().resolve_crs(text);
}

}  // namespace opticl::io

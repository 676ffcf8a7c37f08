#include "runtime/workarounds.hpp"

#include "platform/system.hpp"
#include "runtime/disk_cache.hpp"

namespace opticl::workarounds {

void give_pocl_a_cache() {
  if (on_windows || !environment("POCL_CACHE_DIR").empty()) return;
  if (const auto folder = stand_in_for_cache("pocl"); !folder.empty())
    suggest_environment("POCL_CACHE_DIR", folder.string());
}

void choose_pocl_method(const DeviceInfo& device) {
  const auto has = [&](const char* words) { return device.platform_version.find(words) != std::string::npos; };
  if (has("PoCL 6.0") && (has("LLVM 18.") || has("LLVM 19."))) suggest_environment("POCL_WORK_GROUP_METHOD", "cbs");
}

std::int64_t true_local_bytes(const DeviceInfo& device, std::int64_t reported) {
  return device.platform == "rusticl" && device.driver_version.starts_with("22.") ? reported / 2 : reported;
}

}  // namespace opticl::workarounds

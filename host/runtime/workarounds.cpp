#include "runtime/workarounds.hpp"

#include <csignal>
#include <mutex>

#include "runtime/disk_cache.hpp"
#include "platform/environment.hpp"

namespace opticl::workarounds {
namespace {

/// Scopes overlap among threads, so the first saves the handlers and the last restores them.
struct {
  std::mutex mutex;
  int scopes = 0;
  std::array<struct sigaction, SIGSYS + 1> actions{};
} handlers;

}  // namespace

KeptSignals::KeptSignals() {
  const std::lock_guard lock(handlers.mutex);
  if (handlers.scopes++ > 0) return;
  for (int number = 1; number <= SIGSYS; ++number) sigaction(number, nullptr, &handlers.actions[number]);
}

KeptSignals::~KeptSignals() {
  const std::lock_guard lock(handlers.mutex);
  if (--handlers.scopes > 0) return;
  for (int number = 1; number <= SIGSYS; ++number) {
    struct sigaction now {};
    sigaction(number, nullptr, &now);
    if (number != SIGFPE && now.sa_handler != handlers.actions[number].sa_handler)
      sigaction(number, &handlers.actions[number], nullptr);
  }
}

void give_pocl_a_cache() {
  if (!environment("POCL_CACHE_DIR").empty()) return;
  if (const auto folder = stand_in_for_cache("pocl"); !folder.empty()) setenv("POCL_CACHE_DIR", folder.c_str(), 1);
}

void choose_pocl_method(const DeviceInfo& device) {
  const auto has = [&](const char* words) { return device.platform_version.find(words) != std::string::npos; };
  if (has("PoCL 6.0") && (has("LLVM 18.") || has("LLVM 19."))) setenv("POCL_WORK_GROUP_METHOD", "cbs", 0);
}

std::int64_t true_local_bytes(const DeviceInfo& device, std::int64_t reported) {
  return device.platform == "rusticl" && device.driver_version.starts_with("22.") ? reported / 2 : reported;
}

}  // namespace opticl::workarounds

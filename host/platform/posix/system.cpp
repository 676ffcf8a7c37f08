#include "platform/system.hpp"

#include <sched.h>
#include <unistd.h>

#include <cstdlib>
#include <fstream>

namespace opticl {
namespace {

std::filesystem::path user_folder(const char* variable, const char* below_home) {
  if (!environment(variable).empty()) return environment(variable);
  return environment("HOME").empty() ? "" : std::filesystem::path(environment("HOME")) / below_home;
}

unsigned hexadecimal_in(const std::filesystem::path& file) {
  unsigned number = 0;
  std::ifstream(file) >> std::hex >> number;
  return number;
}

}  // namespace

std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value ? value : "";
}

void suggest_environment(const char* name, const std::string& value) {
  if (environment(name).empty()) setenv(name, value.c_str(), 1);
}

int usable_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

long thread_number() { return gettid() == getpid() ? 0 : gettid(); }

std::filesystem::path user_cache_folder() { return user_folder("XDG_CACHE_HOME", ".cache"); }
std::filesystem::path user_settings_folder() { return user_folder("XDG_CONFIG_HOME", ".config"); }

std::set<unsigned> graphics_vendors() {
  constexpr unsigned display_class = 3;
  std::set<unsigned> vendors;
  std::error_code ignored;
  for (const auto& device : std::filesystem::directory_iterator("/sys/bus/pci/devices", ignored)) {
    if (hexadecimal_in(device.path() / "class") >> 16 == display_class)
      vendors.insert(hexadecimal_in(device.path() / "vendor"));
  }
  return vendors;
}

}  // namespace opticl

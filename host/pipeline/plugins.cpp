#include <dlfcn.h>

#include <opticl/fail.hpp>
#include <opticl/plugin.hpp>
#include <set>

#include "platform/environment.hpp"

namespace opticl {

void load_plugin(const std::filesystem::path& library) {
  static std::set<void*> loaded;
  void* handle = dlopen(std::filesystem::absolute(library).c_str(), RTLD_LAZY | RTLD_LOCAL);
  if (!handle) refuse("a plugin could not be loaded: {}", dlerror());
  const auto* interface = static_cast<const int*>(dlsym(handle, "opticl_plugin_interface"));
  const auto add = reinterpret_cast<void (*)(Registry&)>(dlsym(handle, "opticl_plugin_register"));
  if (!interface || !add) refuse("{} is not an opticl plugin: it has no OPTICL_PLUGIN", library.string());
  if (*interface != plugin_interface)
    refuse("{} was built for plugin version {}, and this opticl has version {}; build it again against this one",
           library.string(), *interface, plugin_interface);
  if (loaded.insert(handle).second) concerning(library.string(), [&] { add(algorithms()); });
}

void load_plugin_path() {
  const std::string places = environment("OPTICL_PLUGIN_PATH");
  for (const std::filesystem::path place : split(places, ":")) {
    std::error_code ignored;
    std::set<std::filesystem::path> libraries;
    if (is_regular_file(place, ignored)) libraries.insert(place);
    for (const auto& entry : std::filesystem::directory_iterator(place, ignored)) {
      if (entry.path().extension() == ".so") libraries.insert(entry.path());
    }
    for (const auto& library : libraries) load_plugin(library);
  }
}

}  // namespace opticl

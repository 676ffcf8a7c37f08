#include <opticl/fail.hpp>
#include <opticl/plugin.hpp>
#include <set>

#include "platform/libraries.hpp"
#include "platform/system.hpp"

namespace opticl {
namespace {

std::map<const void*, std::filesystem::path>& plugin_files() {
  static std::map<const void*, std::filesystem::path> files;
  return files;
}

}  // namespace

std::set<std::filesystem::path> loaded_plugins() {
  std::set<std::filesystem::path> files;
  for (const auto& [symbol, file] : plugin_files()) files.insert(file);
  return files;
}

void load_plugin(const std::filesystem::path& library) {
  const platform::Library plugin(std::filesystem::absolute(library));
  if (!plugin.failure().empty()) refuse("a plugin could not be loaded: {}", plugin.failure());
  const auto* interface = static_cast<const int*>(plugin.symbol("opticl_plugin_interface"));
  const auto add = reinterpret_cast<void (*)(Registry&)>(plugin.symbol("opticl_plugin_register"));
  if (!interface || !add) refuse("{} is not an opticl plugin: it has no OPTICL_PLUGIN", library.string());
  if (*interface != plugin_interface)
    refuse("{} was built for plugin version {}, and this opticl has version {}; build it again against this one",
           library.string(), *interface, plugin_interface);
  if (plugin_files().emplace(interface, std::filesystem::absolute(library)).second)
    concerning(library.string(), [&] { add(algorithms()); });
}

void load_plugin_path() {
  const std::string places = environment("OPTICL_PLUGIN_PATH");
  for (const std::filesystem::path place : split(places, on_windows ? ";" : ":")) {
    std::error_code ignored;
    std::set<std::filesystem::path> libraries;
    if (is_regular_file(place, ignored)) libraries.insert(place);
    for (const auto& entry : std::filesystem::directory_iterator(place, ignored)) {
      if (entry.path().extension() == platform::library_extension) libraries.insert(entry.path());
    }
    for (const auto& library : libraries) load_plugin(library);
  }
}

}  // namespace opticl

#pragma once

#include <filesystem>
#include <opticl/fail.hpp>
#include <opticl/registry.hpp>
#include <opticl/strips.hpp>
#include <set>

namespace opticl {

/// Rises whenever the public classes change so that compiled plugins no longer fit.
constexpr int plugin_interface = 3;

/// Adds a shared library's algorithms to `algorithms()`, once. Refuses one that was built for another interface.
void load_plugin(const std::filesystem::path& library);
/// Loads each file, and each .so or .dll in each folder, of OPTICL_PLUGIN_PATH.
void load_plugin_path();
std::set<std::filesystem::path> loaded_plugins();

}  // namespace opticl

#ifdef _WIN32
#define OPTICL_EXPORT gnu::dllexport
#else
#define OPTICL_EXPORT gnu::visibility("default")
#endif

/// Opens the function that adds a plugin's algorithms and formats:
/// `OPTICL_PLUGIN(registry) { registry.add<Mine>(); }`
// NOLINTBEGIN(bugprone-macro-parentheses)
#define OPTICL_PLUGIN(registry)                                                              \
  extern "C" [[OPTICL_EXPORT]] const int opticl_plugin_interface = opticl::plugin_interface; \
  extern "C" [[OPTICL_EXPORT]] void opticl_plugin_register(opticl::Registry& registry)
// NOLINTEND(bugprone-macro-parentheses)

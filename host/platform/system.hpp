#pragma once

#include <filesystem>
#include <set>
#include <string>

/// What each system has its own way to tell. The folders posix/ and windows/ answer it.
namespace opticl {

#ifdef _WIN32
constexpr bool on_windows = true;
#else
constexpr bool on_windows = false;
#endif

/// Empty when the variable is not set.
std::string environment(const char* name);
/// A variable that has a value keeps it.
void suggest_environment(const char* name, const std::string& value);

/// The cores that this process may run on.
int usable_cores();
/// 0 for the program's first thread.
long thread_number();

/// Where programs keep this user's caches and settings; empty if there is no such place.
std::filesystem::path user_cache_folder();
std::filesystem::path user_settings_folder();

/// The PCI vendors of the graphics cards, whether they have a driver or not.
std::set<unsigned> graphics_vendors();

}  // namespace opticl

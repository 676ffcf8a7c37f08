#pragma once

#include <filesystem>
#include <string>

#include "platform/system.hpp"

namespace opticl::platform {

constexpr const char* library_extension = on_windows ? ".dll" : ".so";

/// A shared library, which stays loaded.
class Library {
 public:
  /// `global` lets the libraries that it loads in turn see its symbols.
  explicit Library(const std::filesystem::path& file, bool global = false);

  /// Why it could not be loaded; empty if it was.
  const std::string& failure() const { return failure_; }
  /// Null if it has none of that name.
  void* symbol(const std::string& name) const;

 private:
  void* handle_;
  std::string failure_;
};

/// Whether the system can find and load one of that name.
bool has_library(const char* name);
/// Where opticl's own libraries lie.
std::filesystem::path library_folder();

/// The table of functions in one of opticl's modules. If that is absent, the error says what to install.
const void* load_module(const std::string& name);

}  // namespace opticl::platform

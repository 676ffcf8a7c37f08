#include "platform/libraries.hpp"

#include <dlfcn.h>

namespace opticl::platform {

Library::Library(const std::filesystem::path& file, bool global)
    : handle_(dlopen(file.c_str(), RTLD_LAZY | (global ? RTLD_GLOBAL : RTLD_LOCAL))),
      failure_(handle_ ? "" : dlerror()) {}

void* Library::symbol(const std::string& name) const { return handle_ ? dlsym(handle_, name.c_str()) : nullptr; }

bool has_library(const char* name) {
  void* library = dlopen(name, RTLD_LAZY | RTLD_LOCAL);
  if (library) dlclose(library);
  return library != nullptr;
}

std::filesystem::path library_folder() {
  Dl_info self{};
  dladdr(reinterpret_cast<void*>(&library_folder), &self);
  return std::filesystem::path(self.dli_fname).parent_path();
}

}  // namespace opticl::platform

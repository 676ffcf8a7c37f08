#include "platform/libraries.hpp"

#include <dlfcn.h>

#include <opticl/fail.hpp>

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

const void* load_module(const std::string& name, const std::string& needed) {
  const std::filesystem::path path = library_folder() / ("libopticl-" + name + ".so");
  if (!std::filesystem::exists(path))
    fail("this needs {}, and opticl was built without it: there is no {}", needed, path.string());
  // Open MPI's own plugins need its symbols to be global. Others would clash with the copies in Python's wheels.
  const Library library(path, name == "mpi");
  const void* table = library.symbol("opticl_" + name);
  if (!table) fail("{} could not be loaded: {}", needed, library.failure());
  return table;
}

}  // namespace opticl::platform

#include "io/modules.hpp"

#include <opticl/fail.hpp>

#include <dlfcn.h>

namespace opticl::io {

const void* load_module(const std::string& name, const std::string& needed) {
  Dl_info self{};
  dladdr(reinterpret_cast<void*>(&load_module), &self);
  const Path path = Path(self.dli_fname).parent_path() / ("libopticl-" + name + ".so");
  if (!std::filesystem::exists(path))
    fail("this needs {}, and opticl was built without it: there is no {}", needed, path.string());
  // Open MPI's own plugins need its symbols to be global. Others would clash with the copies in Python's wheels.
  void* library = dlopen(path.c_str(), RTLD_LAZY | (name == "mpi" ? RTLD_GLOBAL : RTLD_LOCAL));
  const void* table = library ? dlsym(library, ("opticl_" + name).c_str()) : nullptr;
  if (!table) fail("{} could not be loaded: {}", needed, dlerror());
  return table;
}

std::string resolve_crs(const std::string& text) { return geo().resolve_crs(text); }

}  // namespace opticl::io

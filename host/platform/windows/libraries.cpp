#include "platform/libraries.hpp"

#include "platform/windows/windows.hpp"

namespace opticl::platform {

// The flag has the libraries that it needs looked for beside it.
Library::Library(const std::filesystem::path& file, bool /*global*/)
    : handle_(LoadLibraryExW(absolute(file).make_preferred().c_str(), nullptr, LOAD_WITH_ALTERED_SEARCH_PATH)),
      failure_(handle_ ? "" : last_error()) {
  if (!handle_) failure_ = file.string() + ": " + failure_;
}

void* Library::symbol(const std::string& name) const {
  return handle_ ? reinterpret_cast<void*>(GetProcAddress(static_cast<HMODULE>(handle_), name.c_str())) : nullptr;
}

bool has_library(const char* name) {
  const HMODULE library = LoadLibraryW(wide(name).c_str());
  return library && FreeLibrary(library);
}

std::filesystem::path library_folder() {
  constexpr DWORD longest_name = 32'767;
  HMODULE self = nullptr;
  GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS, reinterpret_cast<const wchar_t*>(&library_folder), &self);
  std::wstring name(longest_name, 0);
  name.resize(GetModuleFileNameW(self, name.data(), longest_name));
  return std::filesystem::path(name).parent_path();
}

}  // namespace opticl::platform

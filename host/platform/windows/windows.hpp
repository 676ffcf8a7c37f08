#pragma once

#define WIN32_LEAN_AND_MEAN
#include <windows.h>

#include <filesystem>
#include <memory>
#include <opticl/text.hpp>
#include <system_error>

namespace opticl::platform {

inline std::wstring wide(const std::string& text) { return std::filesystem::path(text).wstring(); }
inline std::string narrow(const std::wstring& text) { return std::filesystem::path(text).string(); }

inline std::string last_error() {
  return std::string(trimmed(std::system_category().message(static_cast<int>(GetLastError()))));
}

/// Null if there is none.
inline std::shared_ptr<void> owned(HANDLE handle) {
  return handle && handle != INVALID_HANDLE_VALUE ? std::shared_ptr<void>(handle, CloseHandle) : nullptr;
}

}  // namespace opticl::platform

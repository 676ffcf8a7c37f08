#include "platform/system.hpp"

#include <bit>

#include "platform/windows/windows.hpp"

namespace opticl {
namespace {

const DWORD first_thread = GetCurrentThreadId();

}  // namespace

std::string environment(const char* name) {
  constexpr DWORD longest_value = 32'767;
  std::wstring value(longest_value, 0);
  value.resize(GetEnvironmentVariableW(platform::wide(name).c_str(), value.data(), longest_value));
  return platform::narrow(value);
}

void suggest_environment(const char* name, const std::string& value) {
  if (environment(name).empty()) _wputenv_s(platform::wide(name).c_str(), platform::wide(value).c_str());
}

int usable_cores() {
  DWORD_PTR own = 0;
  DWORD_PTR all = 0;
  GetProcessAffinityMask(GetCurrentProcess(), &own, &all);
  return own ? std::popcount(own) : static_cast<int>(GetActiveProcessorCount(ALL_PROCESSOR_GROUPS));
}

long thread_number() { return GetCurrentThreadId() == first_thread ? 0 : static_cast<long>(GetCurrentThreadId()); }

std::filesystem::path user_cache_folder() { return environment("LOCALAPPDATA"); }
std::filesystem::path user_settings_folder() { return environment("APPDATA"); }

std::set<unsigned> graphics_vendors() {
  std::set<unsigned> vendors;
  DISPLAY_DEVICEW card{.cb = sizeof card};
  for (DWORD index = 0; EnumDisplayDevicesW(nullptr, index, &card, 0); ++index) {
    if (const wchar_t* mark = std::wcsstr(card.DeviceID, L"VEN_")) vendors.insert(std::wcstoul(mark + 4, nullptr, 16));
  }
  return vendors;
}

}  // namespace opticl

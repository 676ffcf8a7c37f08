#include "cli/console.hpp"

#ifdef _WIN32
#include <fcntl.h>
#include <io.h>

#include <cstdio>
#include <filesystem>

// windows.h has macros that would reach the other sources of a unity build.
extern "C" {
int __wgetmainargs(int* count, wchar_t*** words, wchar_t*** variables, int expands_wildcards, int* heap_mode);
int GetConsoleMode(void* console, unsigned long* mode);
int SetConsoleMode(void* console, unsigned long mode);
}
#endif

namespace opticl::cli {

std::vector<std::string> open_console(int count, [[maybe_unused]] char** words) {
#ifdef _WIN32
  constexpr unsigned long takes_escape_codes = 4;
  _setmode(_fileno(stdout), _O_BINARY);
  void* const errors = reinterpret_cast<void*>(_get_osfhandle(_fileno(stderr)));
  if (unsigned long mode = 0; GetConsoleMode(errors, &mode)) SetConsoleMode(errors, mode | takes_escape_codes);
  wchar_t** wide = nullptr;
  wchar_t** variables = nullptr;
  int heap_mode = 0;
  __wgetmainargs(&count, &wide, &variables, 1, &heap_mode);
  std::vector<std::string> narrow;
  for (int i = 1; i < count; ++i) narrow.push_back(std::filesystem::path(wide[i]).string());
  return narrow;
#else
  return {words + 1, words + count};
#endif
}

}  // namespace opticl::cli

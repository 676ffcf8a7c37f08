/* Put before CFITSIO's sources on Windows, where fopen would read a name in the system's code page. */
#include <stdio.h>
#include <wchar.h>

__declspec(dllimport) int MultiByteToWideChar(unsigned page, unsigned long flags, const char* text, int length,
                                              wchar_t* wide, int room);

static inline FILE* fopen_utf8(const char* name, const char* mode) {
  enum { utf8 = 65001, longest_name = 4096, longest_mode = 8 };
  wchar_t wide_name[longest_name];
  wchar_t wide_mode[longest_mode];
  if (!MultiByteToWideChar(utf8, 0, name, -1, wide_name, longest_name)) return NULL;
  MultiByteToWideChar(utf8, 0, mode, -1, wide_mode, longest_mode);
  return _wfopen(wide_name, wide_mode);
}

#define fopen fopen_utf8

#include "platform/files.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <io.h>

#include <cstring>
#include <opticl/fail.hpp>
#include <random>
#include <thread>

#include "platform/windows/windows.hpp"

namespace opticl::platform {
namespace {

/// A file's times move in steps of up to this.
constexpr std::chrono::milliseconds clock_tick{17};
constexpr std::size_t largest_read = 1 << 30;
constexpr DWORD longest_path = 32'767;

std::shared_ptr<void> open_to_ask(const Path& path) {
  return owned(CreateFileW(path.c_str(), FILE_READ_ATTRIBUTES, FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE,
                           nullptr, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS, nullptr));
}

int open_temporary(const Path& folder) {
  const Path name = folder / fmt::format(".opticl-{:08x}", std::random_device()());
  return _wopen(name.c_str(), _O_CREAT | _O_EXCL | _O_RDWR | _O_BINARY | _O_TEMPORARY | _O_NOINHERIT, 0600);
}

/// An event of this name exists for as long as some process holds the folder.
std::wstring hold_name(const Path& folder) { return L"Global\\" + folder.filename().wstring(); }

}  // namespace

// Only trying tells what an access list allows.
bool can_write_in(const Path& folder) {
  const int descriptor = open_temporary(folder.empty() ? "." : folder);
  return descriptor >= 0 && _close(descriptor) == 0;
}

Path private_temporary_folder() {
  std::error_code error;
  const Path root = std::filesystem::temp_directory_path(error);
  return error ? Path() : root / "opticl-cache";
}

std::shared_ptr<std::FILE> nameless_file(const Path& folder) {
  const int descriptor = open_temporary(folder);
  if (descriptor < 0) fail("{}", std::strerror(errno));
  return {_fdopen(descriptor, "w+b"), std::fclose};
}

Path real_path(const Path& path) {
  const Path whole = absolute(path).lexically_normal();
  const auto file = open_to_ask(whole);
  if (!file) return whole.has_relative_path() ? real_path(whole.parent_path()) / whole.filename() : whole;
  std::wstring name(longest_path, 0);
  name.resize(GetFinalPathNameByHandleW(file.get(), name.data(), longest_path, 0));
  if (name.starts_with(LR"(\\?\UNC\)")) return L"\\" + name.substr(7);
  return name.starts_with(LR"(\\?\)") ? Path(name.substr(4)) : whole;
}

int open_for_reading(const Path& file) { return _wopen(file.c_str(), _O_RDONLY | _O_BINARY | _O_NOINHERIT); }

std::int64_t read_at(int descriptor, std::int64_t offset, std::span<std::byte> into) {
  OVERLAPPED place{};
  place.Offset = static_cast<DWORD>(offset);
  place.OffsetHigh = static_cast<DWORD>(offset >> 32);
  DWORD count = 0;
  const auto file = reinterpret_cast<HANDLE>(_get_osfhandle(descriptor));
  if (ReadFile(file, into.data(), std::min(into.size(), largest_read), &count, &place)) return count;
  errno = EIO;
  return GetLastError() == ERROR_HANDLE_EOF ? 0 : -1;
}

std::string stamp_of(const Path& file) {
  using Ticks = std::chrono::duration<std::int64_t, std::ratio<1, 10'000'000>>;
  const auto opened = open_to_ask(file);
  FILE_BASIC_INFO times{};
  if (!opened || !GetFileInformationByHandleEx(opened.get(), FileBasicInfo, &times, sizeof times)) return "";
  LARGE_INTEGER size{};
  GetFileSizeEx(opened.get(), &size);
  FILETIME now{};
  GetSystemTimeAsFileTime(&now);
  // Another change within the same tick would leave the same stamp, so that tick must be over.
  const Ticks age((std::int64_t{now.dwHighDateTime} << 32 | now.dwLowDateTime) - times.ChangeTime.QuadPart);
  if (age.count() >= 0 && age < clock_tick) std::this_thread::sleep_for(clock_tick - age);
  return fmt::format("{} {} {}", size.QuadPart, times.LastWriteTime.QuadPart, times.ChangeTime.QuadPart);
}

std::string machine_name() {
  std::array<wchar_t, MAX_COMPUTERNAME_LENGTH + 1> name{};
  DWORD room = name.size();
  GetComputerNameW(name.data(), &room);
  return narrow(name.data());
}

std::shared_ptr<void> hold_folder(const Path& folder) {
  return owned(CreateEventW(nullptr, TRUE, FALSE, hold_name(folder).c_str()));
}

void remove_unless_held(const Path& folder) {
  const auto hold = owned(OpenEventW(SYNCHRONIZE, FALSE, hold_name(folder).c_str()));
  if (hold || GetLastError() != ERROR_FILE_NOT_FOUND) return;
  std::error_code ignored;
  const bool is_link = GetFileAttributesW(folder.c_str()) & FILE_ATTRIBUTE_REPARSE_POINT;
  if (!is_link && is_directory(folder, ignored)) remove_all(folder, ignored);
}

std::size_t read_standard_input(std::span<std::byte> into) {
  std::size_t done = 0;
  for (DWORD count = 1; done < into.size() && count > 0; done += count) {
    const DWORD wanted = std::min(into.size() - done, largest_read);
    if (ReadFile(GetStdHandle(STD_INPUT_HANDLE), &into[done], wanted, &count, nullptr)) continue;
    if (GetLastError() != ERROR_BROKEN_PIPE) fail("standard input could not be read: {}", last_error());
    count = 0;
  }
  return done;
}

// Past the C library, which may turn line ends into others.
bool write_standard_output(std::string_view bytes) {
  std::fflush(stdout);
  for (DWORD count = 0; !bytes.empty(); bytes.remove_prefix(count)) {
    if (WriteFile(GetStdHandle(STD_OUTPUT_HANDLE), bytes.data(), std::min(bytes.size(), largest_read), &count, nullptr))
      continue;
    const DWORD cause = GetLastError();
    if (cause == ERROR_NO_DATA || cause == ERROR_BROKEN_PIPE || cause == ERROR_PIPE_NOT_CONNECTED) return false;
    fail("standard output could not be written: {}", last_error());
  }
  return true;
}

}  // namespace opticl::platform

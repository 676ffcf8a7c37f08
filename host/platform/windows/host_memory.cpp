#include "platform/host_memory.hpp"

#include "platform/windows/windows.hpp"

namespace opticl {

std::int64_t host_memory_limit() {
  MEMORYSTATUSEX status{.dwLength = sizeof status};
  GlobalMemoryStatusEx(&status);
  return static_cast<std::int64_t>(status.ullTotalPhys);
}

// Windows sets no limit on a process's addresses.
std::optional<std::int64_t> address_space_left() { return {}; }
void check_address_space(std::int64_t /*bytes*/) {}

std::shared_ptr<std::byte> fresh_pages(std::size_t bytes) {
  void* memory = VirtualAlloc(nullptr, bytes, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
  if (!memory) return {};
  return {static_cast<std::byte*>(memory), [](std::byte* start) { VirtualFree(start, 0, MEM_RELEASE); }};
}

}  // namespace opticl

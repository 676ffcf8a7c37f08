#include "platform/host_memory.hpp"

#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <opticl/fail.hpp>
#include <opticl/text.hpp>

namespace opticl {
namespace {

/// A compiler's working memory, and the 128 MiB that malloc maps when a driver's thread first calls it.
constexpr std::int64_t driver_reserve = 192 << 20;

std::optional<std::int64_t> first_number_in(const std::filesystem::path& file) {
  std::int64_t number = 0;
  return std::ifstream(file) >> number ? std::optional(number) : std::nullopt;
}

/// The least limit of this process's control groups and their parents, in either version's layout.
std::int64_t within_control_groups(std::int64_t bytes) {
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    const auto fields = split(line, ":");
    if (fields.size() < 3 || (!fields[1].empty() && fields[1] != "memory")) continue;
    const char* name = fields[1].empty() ? "memory.max" : "memory.limit_in_bytes";
    std::filesystem::path folder = std::filesystem::path("/sys/fs/cgroup") / fields[1];
    for (const std::string_view part : split(fields[2], "/"))
      bytes = std::min(bytes, first_number_in((folder /= part) / name).value_or(bytes));
  }
  return bytes;
}

}  // namespace

std::int64_t host_memory_limit() {
  static const std::int64_t bytes = within_control_groups(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  return bytes;
}

std::optional<std::int64_t> address_space_left() {
  rlimit limit{};
  if (getrlimit(RLIMIT_AS, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) return {};
  const std::int64_t mapped = first_number_in("/proc/self/statm").value_or(0) * sysconf(_SC_PAGESIZE);
  return std::max<std::int64_t>(static_cast<std::int64_t>(limit.rlim_cur) - mapped, 0);
}

std::shared_ptr<std::byte> fresh_pages(std::size_t bytes) {
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) return {};
  madvise(memory, bytes, MADV_HUGEPAGE);  // page faults would cost more than reading a file
  return {static_cast<std::byte*>(memory), [bytes](std::byte* start) { munmap(start, bytes); }};
}

void check_address_space(std::int64_t bytes) {
  if (const auto left = address_space_left(); left && *left < bytes + driver_reserve) {
    fail("out of memory: ulimit -v leaves {}, and the driver needs {} more; raise that limit", format_bytes(*left),
         format_bytes(bytes + driver_reserve));
  }
}

}  // namespace opticl

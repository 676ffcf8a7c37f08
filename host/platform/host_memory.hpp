#pragma once

#include <cstdint>
#include <memory>
#include <optional>

/// What the machine, a job's control group and `ulimit -v` leave to this process.
namespace opticl {

std::int64_t host_memory_limit();
/// Empty where it has no limit.
std::optional<std::int64_t> address_space_left();
/// Fails unless so many more bytes leave a driver room to work. Drivers abort when they run out.
void check_address_space(std::int64_t bytes);

/// Zeroed, and straight from the system. Null if there is none.
std::shared_ptr<std::byte> fresh_pages(std::size_t bytes);

}  // namespace opticl

#pragma once

#include <filesystem>
#include <map>
#include <opticl/discovery.hpp>

namespace opticl {

using Tuning = std::map<std::string, int>;

/// A table's values for a device. Entries for its name go before those for its vendor, and those before its type's.
Tuning tuning_from(std::string_view table, const DeviceInfo& device);

/// The values of the file that OPTICL_TUNING names, and for the other keys those of the built-in table.
Tuning load_tuning(const DeviceInfo& device);

/// OPTICL_TUNING, or else the place where `opticl tune` keeps its table; empty if there is none.
std::filesystem::path own_tuning_file();

}  // namespace opticl

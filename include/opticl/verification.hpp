#pragma once

#include <opticl/discovery.hpp>

/// What `opticl verify` found, kept in the cache for each device, driver and version of opticl.
namespace opticl {

/// Such as "0.2.0".
std::string_view version();

/// Replaces the check's earlier outcome. A failure casts doubt on each of the algorithms.
void remember_check(const DeviceInfo& device, const std::string& check, const std::vector<std::string>& algorithms,
                    bool passed);
/// The checks that failed and that concern the algorithm.
std::vector<std::string> failed_checks(const DeviceInfo& device, const std::string& algorithm);
/// True once for a device on which no check has run, and never while the cache is off.
bool should_suggest_verify(const DeviceInfo& device);

}  // namespace opticl

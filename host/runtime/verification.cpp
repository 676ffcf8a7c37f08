#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <opticl/verification.hpp>

#include "runtime/disk_cache.hpp"

namespace opticl {
namespace {

/// For each check that has run, the algorithms that it casts doubt on.
using Doubts = std::map<std::string, std::vector<std::string>>;

std::string doubts_key(const DeviceInfo& device) { return fmt::format("verify {}\n{}", version(), driver_key(device)); }

Doubts doubts_about(const DeviceInfo& device) {
  return nlohmann::json::parse(DiskCache::standard().load(doubts_key(device)).value_or("{}"));
}

}  // namespace

std::string_view version() { return OPTICL_VERSION; }

void remember_check(const DeviceInfo& device, const std::string& check, const std::vector<std::string>& algorithms,
                    bool passed) {
  Doubts doubts = doubts_about(device);
  doubts[check] = passed ? std::vector<std::string>() : algorithms;
  DiskCache::standard().store(doubts_key(device), nlohmann::json(doubts).dump());
}

std::vector<std::string> failed_checks(const DeviceInfo& device, const std::string& algorithm) {
  std::vector<std::string> checks;
  for (const auto& [check, algorithms] : doubts_about(device)) {
    if (std::ranges::count(algorithms, algorithm)) checks.push_back(check);
  }
  return checks;
}

bool should_suggest_verify(const DeviceInfo& device) {
  const DiskCache cache = DiskCache::standard();
  if (cache.load(doubts_key(device))) return false;
  cache.store(doubts_key(device), "{}");
  return cache.load(doubts_key(device)).has_value();
}

}  // namespace opticl

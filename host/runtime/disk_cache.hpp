#pragma once

#include <filesystem>
#include <opticl/discovery.hpp>
#include <optional>
#include <string>

namespace opticl {

/// Keeps things that are slow to make, such as compiled kernels. It never fails: at worst it misses.
///
/// An entry holds its whole key and a checksum, and appears by a rename, so that neither a hash collision, damage
/// nor another process can yield wrong bytes.
class DiskCache {
 public:
  /// An empty path turns the cache off.
  explicit DiskCache(std::filesystem::path folder) : folder_(std::move(folder)) {}
  /// In OPTICL_CACHE_DIR, or else the user's cache folder, or else a private temporary one.
  static DiskCache standard();

  std::optional<std::string> load(const std::string& key) const;
  void store(const std::string& key, const std::string& value) const;
  /// A place for a library that keeps files of its own; empty if there is none.
  std::filesystem::path subfolder(const std::string& name) const;

 private:
  std::filesystem::path path_of(const std::string& key) const;

  std::filesystem::path folder_;
};

/// The part of a key that changes with the device or its driver.
std::string driver_key(const DeviceInfo& device);

/// A private folder for another program's cache, or nothing if its usual one can be written.
std::filesystem::path stand_in_for_cache(const char* name);

}  // namespace opticl

#include "runtime/disk_cache.hpp"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <fstream>
#include <random>

#include "platform/environment.hpp"

namespace opticl {
namespace fs = std::filesystem;
namespace {

constexpr std::uintmax_t largest_entry = 1 << 30;
constexpr std::size_t digest_length = 16;

/// FNV-1a, which unlike std::hash is the same in every build.
std::string digest(std::string_view bytes) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const unsigned char byte : bytes) hash = (hash ^ byte) * 0x100000001b3;
  return fmt::format("{:016x}", hash);
}

std::string preamble(const std::string& key) { return fmt::format("opticl cache 1\n{}\n{}", key.size(), key); }

bool writable(const fs::path& folder) {
  std::error_code ignored;
  fs::create_directories(folder, ignored);
  return fs::is_directory(folder, ignored) && access(folder.c_str(), W_OK | X_OK) == 0;
}

fs::path user_cache(const char* name) {
  if (const std::string root = environment("XDG_CACHE_HOME"); !root.empty()) return fs::path(root) / name;
  const std::string home = environment("HOME");
  return home.empty() ? fs::path() : fs::path(home) / ".cache" / name;
}

/// Empty unless this user alone can write there, since the entries are code.
fs::path private_temporary_folder() {
  const std::string root = environment("TMPDIR");
  fs::path folder = fs::path(root.empty() ? "/tmp" : root) / fmt::format("opticl-cache-{}", geteuid());
  mkdir(folder.c_str(), S_IRWXU);
  struct stat status {};
  const bool safe = lstat(folder.c_str(), &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
                    (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
  return safe ? folder : fs::path();
}

}  // namespace

DiskCache DiskCache::standard() {
  if (const std::string chosen = environment("OPTICL_CACHE_DIR"); !chosen.empty()) {
    return DiskCache(chosen == "off" ? "" : chosen);
  }
  const fs::path usual = user_cache("opticl");
  return DiskCache(writable(usual) ? usual : private_temporary_folder());
}

fs::path DiskCache::path_of(const std::string& key) const { return folder_ / (digest(key) + ".bin"); }

std::optional<std::string> DiskCache::load(const std::string& key) const {
  if (folder_.empty()) return {};
  std::error_code error;
  const std::uintmax_t size = fs::file_size(path_of(key), error);
  const std::string start = preamble(key);
  if (error || size > largest_entry || size < start.size() + digest_length) return {};
  std::string entry(size, '\0');
  std::ifstream(path_of(key), std::ios::binary).read(entry.data(), static_cast<std::streamsize>(size));
  std::string value = entry.substr(start.size() + digest_length);
  if (!entry.starts_with(start + digest(value))) return {};
  return value;
}

void DiskCache::store(const std::string& key, const std::string& value) const {
  if (folder_.empty() || !writable(folder_)) return;
  const fs::path temporary = folder_ / fmt::format(".{}-{:08x}.tmp", getpid(), std::random_device()());
  std::ofstream file(temporary, std::ios::binary);
  file << preamble(key) << digest(value) << value;
  file.close();
  std::error_code ignored;
  if (file) fs::rename(temporary, path_of(key), ignored);
  fs::remove(temporary, ignored);
}

fs::path DiskCache::subfolder(const std::string& name) const {
  return !folder_.empty() && writable(folder_ / name) ? folder_ / name : fs::path();
}

std::string driver_key(const DeviceInfo& device) {
  return fmt::format("{}\n{}\n{}\n{}\n{}\n", device.platform, device.platform_version, device.name,
                     device.opencl_version, device.driver_version);
}

fs::path stand_in_for_cache(const char* name) {
  const fs::path usual = user_cache(name);
  std::error_code ignored;
  if (writable(fs::exists(usual, ignored) ? usual : usual.parent_path())) return {};
  const fs::path folder = private_temporary_folder();
  return folder.empty() ? folder : folder / name;
}

}  // namespace opticl

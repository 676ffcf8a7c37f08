#include "runtime/disk_cache.hpp"

#include <fmt/format.h>

#include <fstream>
#include <random>

#include "data/digest.hpp"
#include "platform/files.hpp"
#include "platform/system.hpp"

namespace opticl {
namespace fs = std::filesystem;
namespace {

constexpr std::uintmax_t largest_entry = 1 << 30;
constexpr std::size_t digest_length = 16;

std::string digest(std::string_view bytes) { return Digest().add(bytes).text(); }

std::string preamble(const std::string& key) { return fmt::format("opticl cache 1\n{}\n{}", key.size(), key); }

bool writable(const fs::path& folder) {
  std::error_code ignored;
  fs::create_directories(folder, ignored);
  return fs::is_directory(folder, ignored) && platform::can_write_in(folder);
}

fs::path user_cache(const char* name) { return user_cache_folder().empty() ? fs::path() : user_cache_folder() / name; }

}  // namespace

DiskCache DiskCache::standard() {
  if (const std::string chosen = environment("OPTICL_CACHE_DIR"); !chosen.empty()) {
    return DiskCache(chosen == "off" ? "" : chosen);
  }
  const fs::path usual = user_cache("opticl");
  return DiskCache(writable(usual) ? usual : platform::private_temporary_folder());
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
  const fs::path temporary = folder_ / fmt::format(".{:08x}{:08x}.tmp", std::random_device()(), std::random_device()());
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
  const fs::path folder = platform::private_temporary_folder();
  return folder.empty() ? folder : folder / name;
}

}  // namespace opticl

#include <fmt/format.h>

#include <map>
#include <mutex>
#include <opticl/fail.hpp>
#include <opticl/text.hpp>
#include <random>

#include "platform/files.hpp"

namespace opticl::platform {
namespace {

namespace fs = std::filesystem;

/// A hold may not reach other machines, so their scratch folders count as abandoned only after this.
constexpr std::chrono::days longest_job{30};

const std::string& own_prefix() {
  static const std::string prefix = ".opticl-" + replaced(machine_name(), "/", "-") + ".";
  return prefix;
}

void remove_if_abandoned(const Path& path) {
  const std::string name = path.filename().string();
  if (!name.starts_with(".opticl-") || !name.ends_with(".tmp")) return;
  std::error_code ignored;
  const bool is_old = fs::file_time_type::clock::now() - fs::last_write_time(path, ignored) > longest_job;
  if (name.starts_with(own_prefix()) || is_old) remove_unless_held(path);
}

/// A batch comes here for each item, so looking is held to a hundredth of the time.
void remove_abandoned(const Path& parent) {
  constexpr std::size_t most_remembered = 1024;
  static std::mutex mutex;
  static std::map<Path, std::chrono::steady_clock::time_point> next_looks;
  const std::lock_guard lock(mutex);
  const auto start = std::chrono::steady_clock::now();
  if (next_looks.size() > most_remembered) next_looks.clear();
  if (start < next_looks[parent]) return;
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(parent, ignored)) remove_if_abandoned(entry.path());
  next_looks[parent] = start + 100 * (std::chrono::steady_clock::now() - start);
}

}  // namespace

ScratchFolder::ScratchFolder(const Path& parent) {
  remove_abandoned(parent);
  // Until it is held, another process may take it for abandoned.
  do {
    std::random_device random;
    path_ = parent / fmt::format("{}{:08x}-{:08x}.tmp", own_prefix(), random(), random());
    if (std::error_code error; !create_directory(path_, error)) fail("{}", error.message());
    hold_ = hold_folder(path_);
  } while (!exists(path_));
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

}  // namespace opticl::platform

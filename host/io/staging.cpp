
#include <unistd.h>

#include <fmt/format.h>

#include <cstring>
#include <mutex>
#include <opticl/fail.hpp>
#include <random>
#include <shared_mutex>

#include "io/file.hpp"

namespace opticl::io {
namespace fs = std::filesystem;
namespace {

/// The temporary files of all writers.
struct Unfinished {
  std::mutex mutex;
  std::set<Path> paths;
  /// Shared while one is written, since it could otherwise appear after it had been removed.
  std::shared_mutex writing;
};

/// Never destroyed, since a signal may come while the program exits.
Unfinished& unfinished() {
  static auto* const files = new Unfinished;
  return *files;
}

}  // namespace

void abandon_writers() {
  unfinished().mutex.lock();
  unfinished().writing.lock();
  std::error_code ignored;
  for (const Path& path : unfinished().paths) fs::remove(path, ignored);
}

Writer::~Writer() {
  const std::lock_guard lock(unfinished().mutex);
  std::error_code ignored;
  for (const Staged& file : staged_) {
    fs::remove(file.temporary, ignored);
    unfinished().paths.erase(file.temporary);
  }
}

void Writer::check_place(const Path& path) {
  if (is_folder(path)) refuse("{}: it is a folder, and a file name is needed", path.string());
  std::error_code ignored;
  if (fs::exists(path, ignored) && !fs::is_regular_file(path, ignored))
    refuse("{}: it is not a regular file", path.string());
  Path folder = resolved(path).parent_path();
  while (!fs::exists(folder, ignored) && folder.has_relative_path()) folder = folder.parent_path();
  if (!is_folder(folder)) refuse("{}: {} is not a folder", path.string(), folder.string());
  if (access(folder.c_str(), W_OK | X_OK) != 0) {
    refuse("{}: cannot write in {}: {}", path.string(), folder.string(), std::strerror(errno));
  }
}

void Writer::protect(const Path& path) {
  const Path input = resolved(path);
  const std::lock_guard lock(unfinished().mutex);
  protected_.insert(input);
}

void Writer::stage(const Path& path, const std::function<void(const Path&)>& write) {
  check_place(path);
  const Path final = resolved(path);
  std::unique_lock listing(unfinished().mutex);
  if (!protected_.insert(final).second) {
    refuse("{}: it is an input or another output, and would be replaced; choose another name", path.string());
  }

  const Path temporary = final.parent_path() /
                         fmt::format(".opticl-{}-{:08x}.tmp{}", getpid(), std::random_device()(), extension_of(path));
  staged_.push_back({temporary, final});
  unfinished().paths.insert(temporary);
  const std::shared_lock writing(unfinished().writing);
  listing.unlock();
  io::writing(path, [&] {
    fs::create_directories(final.parent_path());
    write(temporary);
  });
}

void Writer::add_text(const Path& path, std::string_view text) {
  stage(path, [&](const Path& temporary) { write_file(temporary, {text}); });
}

void Writer::commit() {
  const std::lock_guard lock(unfinished().mutex);
  // The first file comes last, so that it vouches for the others.
  std::ranges::reverse(staged_);
  for (const Staged& file : staged_) {
    std::error_code error;
    if (const auto old = fs::status(file.final, error); !error)
      fs::permissions(file.temporary, old.permissions(), error);
    fs::rename(file.temporary, file.final, error);
    if (error) fail("{}: it could not be written: {}", file.final.string(), error.message());
    unfinished().paths.erase(file.temporary);
  }
  staged_.clear();
}

}  // namespace opticl::io

// How a Writer keeps its files out of sight until all are whole.
#include <cstring>
#include <mutex>
#include <opticl/fail.hpp>
#include <shared_mutex>
#include <utility>

#include "io/formats.hpp"
#include "platform/files.hpp"

namespace opticl::io {
namespace fs = std::filesystem;
namespace {

/// The scratch folders of all writers.
struct Unfinished {
  std::mutex mutex;
  std::set<Path> folders;
  /// Shared while a file is written, since it could otherwise appear after it had been removed.
  std::shared_mutex writing;
};

/// Never destroyed, since a signal may come while the program exits.
Unfinished& unfinished() {
  static auto* const files = new Unfinished;
  return *files;
}

}  // namespace

/// The files wait under their own names, in a scratch folder beside their places. So sidecars come along, and a long
/// series takes no memory. Use it with the mutex of `unfinished` held.
struct Writer::State {
  Path reserve(const Path& path) {
    const Path final = resolved(path);
    // A link may lead to another extension than the one that picks the format.
    Path name = final.filename();
    if (extension_of(final) != extension_of(path)) name += path.extension();
    Path temporary;
    if (!inputs.contains(final)) writing(path, [&] { temporary = scratch_in(final.parent_path()) / name; });
    if (temporary.empty() || exists(temporary) || !being_written.insert(temporary).second)
      refuse("{}: it is an input or another output, and would be replaced; choose another name", path.string());
    if (name != final.filename()) linked[temporary] = final;
    return temporary;
  }

  const Path& scratch_in(const Path& folder) {
    if (!scratch.contains(folder)) fs::create_directories(folder);
    const Path& path = scratch.try_emplace(folder, folder).first->second.path();
    unfinished().folders.insert(path);
    return path;
  }

  void for_each_file(const std::function<void(const Path& temporary, const Path& final)>& use) const {
    for (const auto& [folder, own] : scratch) {
      for (const fs::directory_entry& entry : fs::directory_iterator(own.path())) {
        const Path& temporary = entry.path();
        use(temporary, linked.contains(temporary) ? linked.at(temporary) : folder / temporary.filename());
      }
    }
  }

  /// They would be taken for the new file's.
  void remove_old_sidecars(const Path& final) const {
    if (!has_data_extension(final)) return;
    std::error_code ignored;
    const bool replaces = exists(final, ignored);
    for (const Path& sidecar : own_sidecar_names(final)) {
      // A world file that has no picture yet may be waiting for this one.
      const bool by_whole_name = sidecar.string().starts_with(final.string() + '.');
      if ((replaces || by_whole_name) && !inputs.contains(sidecar)) fs::remove(sidecar, ignored);
    }
  }

  void clear() {
    for (const auto& [folder, own] : scratch) unfinished().folders.erase(own.path());
    scratch.clear();
    linked.clear();
  }

  std::map<Path, platform::ScratchFolder> scratch;
  std::set<Path> inputs;
  std::set<Path> being_written;
  std::map<Path, Path> linked;
};

void abandon_writers() {
  unfinished().mutex.lock();
  unfinished().writing.lock();
  std::error_code ignored;
  for (const Path& folder : unfinished().folders) fs::remove_all(folder, ignored);
}

Writer::Writer() : state_(std::make_unique<State>()) {}

Writer::~Writer() {
  const std::lock_guard lock(unfinished().mutex);
  state_->clear();
}

void Writer::check_place(const Path& path) {
  if (is_folder(path)) refuse("{}: it is a folder, and a file name is needed", path.string());
  std::error_code ignored;
  if (fs::exists(path, ignored) && !fs::is_regular_file(path, ignored))
    refuse("{}: it is not a regular file", path.string());
  Path folder = resolved(path).parent_path();
  while (!fs::exists(folder, ignored) && folder.has_relative_path()) folder = folder.parent_path();
  if (!is_folder(folder)) refuse("{}: {} is not a folder", path.string(), folder.string());
  if (!platform::can_write_in(folder))
    refuse("{}: cannot write in {}: {}", path.string(), folder.string(), std::strerror(errno));
}

void Writer::protect(const std::vector<Path>& paths) {
  std::set<Path> inputs;
  for (const Path& path : paths) inputs.insert(resolved(path));
  const std::lock_guard lock(unfinished().mutex);
  state_->inputs.merge(inputs);
}

void Writer::stage(const Path& path, const std::function<void(const Path&)>& write) {
  check_place(path);
  std::unique_lock listing(unfinished().mutex);
  const Path temporary = state_->reserve(path);
  std::shared_lock in_progress(unfinished().writing);
  listing.unlock();
  try {
    writing(path, [&] { write(temporary); });
  } catch (...) {
    std::error_code ignored;
    fs::remove(temporary, ignored);
    throw;
  }
  in_progress.unlock();
  listing.lock();
  state_->being_written.erase(temporary);
}

void Writer::add_text(const Path& path, std::string_view text) {
  stage(path, [&](const Path& temporary) { write_file(temporary, {text}); });
}

void Writer::commit(const std::function<void(const Path&)>& saved) {
  const std::lock_guard lock(unfinished().mutex);
  state_->for_each_file([&](const Path& /*temporary*/, const Path& final) { state_->remove_old_sidecars(final); });
  // Some file systems pass over entries of a folder that changes while it is listed.
  for (bool moved_any = true; std::exchange(moved_any, false);) {
    state_->for_each_file([&](const Path& temporary, const Path& final) {
      std::error_code error;
      if (const auto old = fs::status(final, error); !error) fs::permissions(temporary, old.permissions(), error);
      fs::rename(temporary, final, error);
      if (error) fail("{}: it could not be written: {}", final.string(), error.message());
      if (saved) saved(final);
      moved_any = true;
    });
  }
  state_->clear();
}

}  // namespace opticl::io

#pragma once

#include <cstdio>
#include <filesystem>
#include <memory>
#include <span>
#include <string>

/// What the standard library cannot do with files.
namespace opticl::platform {

using Path = std::filesystem::path;

/// Whether this user may make files in the folder. If not, errno says why.
bool can_write_in(const Path& folder);
/// Empty unless this user alone can write there.
Path private_temporary_folder();
/// A file in that folder that has no name, so that nothing is left of it whatever happens.
std::shared_ptr<std::FILE> nameless_file(const Path& folder);

/// Absolute, with links followed, and spelled as the file system has it, as far as it exists.
Path real_path(const Path& path);

/// Reads from a descriptor of `open_for_reading`, on any thread. Both give -1 and set errno where they fail.
int open_for_reading(const Path& file);
std::int64_t read_at(int descriptor, std::int64_t offset, std::span<std::byte> into);

/// Text that changes whenever the file does; empty if there is no such file.
std::string stamp_of(const Path& file);

std::string machine_name();
/// Marks a folder as in use, until the result goes or the process ends.
std::shared_ptr<void> hold_folder(const Path& folder);
void remove_unless_held(const Path& folder);

/// A hidden folder for files that are not finished. It goes with this object or, if the process is killed, when a
/// later one is made beside it.
class ScratchFolder {
 public:
  explicit ScratchFolder(const Path& parent);
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  const Path& path() const { return path_; }

 private:
  Path path_;
  std::shared_ptr<void> hold_;
};

/// Gives how many bytes there were before the end.
std::size_t read_standard_input(std::span<std::byte> into);
/// False if the program that reads it has gone.
bool write_standard_output(std::string_view bytes);

}  // namespace opticl::platform

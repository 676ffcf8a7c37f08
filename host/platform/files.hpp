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

/// Text that changes whenever the file does; empty if there is no such file.
std::string stamp_of(const Path& file);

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
  /// The system releases its lock when the process ends.
  int descriptor_ = -1;
};

/// Gives how many bytes there were before the end.
std::size_t read_standard_input(std::span<std::byte> into);
/// False if the program that reads it has gone.
bool write_standard_output(std::string_view bytes);

}  // namespace opticl::platform

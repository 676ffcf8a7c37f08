#pragma once

#include <opticl/io.hpp>

namespace opticl::io {

/// An open regular file that is not empty. Errors leave naming the file to the caller.
class InputFile {
 public:
  explicit InputFile(Path path);
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;
  ~InputFile();

  const Path& path() const { return path_; }
  std::int64_t size() const { return size_; }
  /// Up to `count` bytes; fewer where the file ends.
  std::string text(std::int64_t offset, std::int64_t count) const;
  void read(std::int64_t offset, std::span<std::byte> into) const;
  /// Refuses a header that promises more than the file holds. Call it before allocating.
  void expect(std::int64_t offset, const ArraySpec& promised) const;

 private:
  Path path_;
  int descriptor_ = -1;
  std::int64_t size_ = 0;
};

void write_file(const Path& path, std::initializer_list<std::string_view> pieces);
/// Runs `action`, and names the file in any failure.
void writing(const Path& path, const std::function<void()>& action);
void append_to_file(const Path& path, std::string_view bytes);

std::string_view as_text(const HostArray& array);

/// Memory for an array, from the allocator if there is one.
HostArray allocate(const ReadOptions& options, const ArraySpec& spec);
/// The lengths that a header gave, if an array can have them.
Shape checked_shape(const std::vector<std::int64_t>& lengths);
void swap_byte_order(const HostArray& array);
/// Absolute and without links, so that two names of one file are equal.
Path resolved(const Path& path);

bool is_folder(const Path& path);

}  // namespace opticl::io

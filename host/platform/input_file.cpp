#include <unistd.h>

#include <cstring>
#include <opticl/fail.hpp>
#include <opticl/format.hpp>
#include <opticl/integers.hpp>

#include "platform/files.hpp"
#include "platform/parallel.hpp"

namespace opticl::io {

InputFile::InputFile(Path path) : path_(std::move(path)) {
  std::error_code error;
  const auto kind = status(path_, error);
  if (error) refuse("{}", error == std::errc::no_such_file_or_directory ? "there is no such file" : error.message());
  if (is_directory(kind)) refuse("it is a folder, and a file is needed");
  if (!is_regular_file(kind)) refuse("it is not a regular file");
  size_ = static_cast<std::int64_t>(file_size(path_, error));
  if (size_ == 0) refuse("the file is empty");
  descriptor_ = platform::open_for_reading(path_);
  if (descriptor_ < 0) refuse("it cannot be opened: {}", std::strerror(errno));
}

InputFile::InputFile(Path path, std::string unpacked)
    : path_(std::move(path)), size_(std::ssize(unpacked)), unpacked_(std::move(unpacked)) {}

InputFile::~InputFile() {
  if (descriptor_ >= 0) close(descriptor_);
}

std::string InputFile::text(std::int64_t offset, std::int64_t count) const {
  std::string result(std::clamp<std::int64_t>(size_ - offset, 0, count), '\0');
  read(offset, std::as_writable_bytes(std::span(result)));
  return result;
}

void InputFile::read(std::int64_t offset, std::span<std::byte> into) const {
  if (descriptor_ < 0) {
    if (!into.empty() && offset + std::ssize(into) > size_) refuse("it cannot be read: the file is truncated");
    std::copy_n(unpacked_.begin() + std::min(offset, size_), into.size(), reinterpret_cast<char*>(into.data()));
    return;
  }
  constexpr std::size_t piece = 4 << 20;
  parallel_for(divide_up(into.size(), piece), [&](std::size_t index) {
    const std::size_t end = std::min(into.size(), (index + 1) * piece);
    for (std::size_t at = index * piece; at < end;) {
      const auto count =
          platform::read_at(descriptor_, offset + static_cast<std::int64_t>(at), into.subspan(at, end - at));
      if (count <= 0) refuse("it cannot be read: {}", count == 0 ? "the file is truncated" : std::strerror(errno));
      at += count;
    }
  });
}

void InputFile::expect(std::int64_t offset, const ArraySpec& promised) const {
  if (promised.bytes() <= size_ - offset) return;
  refuse("the file is truncated: its header promises {}, which is {} bytes ({}), and only {} follow",
         to_string(promised.shape), promised.bytes(), format_bytes(promised.bytes()),
         std::max<std::int64_t>(size_ - offset, 0));
}

}  // namespace opticl::io

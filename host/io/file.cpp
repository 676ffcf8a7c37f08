#include "io/file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <fstream>
#include <opticl/fail.hpp>
#include <opticl/integers.hpp>

#include "platform/parallel.hpp"

namespace opticl::io {

static_assert(std::endian::native == std::endian::little);

InputFile::InputFile(Path path) : path_(std::move(path)) {
  struct stat status {};
  if (stat(path_.c_str(), &status) != 0) refuse("{}", errno == ENOENT ? "there is no such file" : std::strerror(errno));
  if (S_ISDIR(status.st_mode)) refuse("it is a folder, and a file is needed");
  if (!S_ISREG(status.st_mode)) refuse("it is not a regular file");
  if (status.st_size == 0) refuse("the file is empty");
  size_ = status.st_size;
  descriptor_ = open(path_.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor_ < 0) refuse("it cannot be opened: {}", std::strerror(errno));
}

InputFile::~InputFile() { close(descriptor_); }

std::string InputFile::text(std::int64_t offset, std::int64_t count) const {
  std::string result(std::clamp<std::int64_t>(size_ - offset, 0, count), '\0');
  read(offset, std::as_writable_bytes(std::span(result)));
  return result;
}

void InputFile::read(std::int64_t offset, std::span<std::byte> into) const {
  constexpr std::size_t piece = 4 << 20;
  parallel_for(divide_up(into.size(), piece), [&](std::size_t index) {
    const std::size_t end = std::min(into.size(), (index + 1) * piece);
    for (std::size_t at = index * piece; at < end;) {
      const ssize_t count = pread(descriptor_, into.data() + at, end - at, offset + static_cast<off_t>(at));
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

void write_file(const Path& path, std::initializer_list<std::string_view> pieces) {
  if (!std::ofstream(path)) fail("{}", std::strerror(errno));
  for (const std::string_view piece : pieces) append_to_file(path, piece);
}

void writing(const Path& path, const std::function<void()>& action) {
  try {
    action();
  } catch (const InputError& error) {
    refuse("{}: {}", path.string(), error.message());
  } catch (const std::runtime_error& error) {
    fail("{}: it could not be written: {}", path.string(), error.what());
  }
}

void append_to_file(const Path& path, std::string_view bytes) {
  std::ofstream file(path, std::ios::binary | std::ios::app);
  file.write(bytes.data(), std::ssize(bytes));
  file.close();
  if (!file) fail("{}", std::strerror(errno));
}

std::string_view as_text(const HostArray& array) {
  return {reinterpret_cast<const char*>(array.bytes().data()), array.bytes().size()};
}

HostArray allocate(const ReadOptions& options, const ArraySpec& spec) {
  check_fits_host(spec);
  return options.allocate ? options.allocate(spec) : HostArray(spec);
}

Shape checked_shape(const std::vector<std::int64_t>& lengths) {
  for (const std::int64_t length : lengths) {
    if (length == 0) refuse("the array has no values: one of its axes has length 0");
    if (length < 0 || length > std::numeric_limits<int>::max()) {
      refuse("its header claims an axis of length {}, and the limit is 2^31 - 1", length);
    }
  }
  return {lengths.begin(), lengths.end()};
}

void swap_byte_order(const HostArray& array) {
  const auto swap_all = [&]<class Word>(Word, auto swapped) {
    auto* words = reinterpret_cast<Word*>(array.bytes().data());
    parallel_ranges(array.bytes().size() / sizeof(Word), [=](std::size_t first, std::size_t end) {
      std::transform(words + first, words + end, words + first, swapped);
    });
  };
  switch (size_of(array.dtype()) / (is_complex(array.dtype()) ? 2 : 1)) {
    case 2: return swap_all(std::uint16_t{}, [](std::uint16_t word) { return __builtin_bswap16(word); });
    case 4: return swap_all(std::uint32_t{}, [](std::uint32_t word) { return __builtin_bswap32(word); });
    case 8: return swap_all(std::uint64_t{}, [](std::uint64_t word) { return __builtin_bswap64(word); });
    default: return;
  }
}

Path resolved(const Path& path) {
  std::error_code error;
  const Path target = std::filesystem::weakly_canonical(std::filesystem::absolute(path), error);
  return error ? std::filesystem::absolute(path) : target;
}

bool is_folder(const Path& path) {
  std::error_code ignored;
  return std::filesystem::is_directory(path, ignored);
}

std::string extension_of(const Path& path) { return lower_case(path.extension().string()); }

}  // namespace opticl::io

#include "io/file.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <fstream>
#include <opticl/fail.hpp>

#include "platform/files.hpp"
#include "platform/parallel.hpp"

namespace opticl::io {

static_assert(std::endian::native == std::endian::little);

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

Path resolved(const Path& path) { return platform::real_path(path); }

bool is_folder(const Path& path) {
  std::error_code ignored;
  return std::filesystem::is_directory(path, ignored);
}

std::vector<std::string> names_of(const std::vector<Path>& paths) {
  std::vector<std::string> names;
  for (const Path& path : paths) names.push_back(path.string());
  return names;
}

std::string extension_of(const Path& path) { return lower_case(path.extension().string()); }

}  // namespace opticl::io

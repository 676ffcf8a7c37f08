#include <zlib.h>

#include <cstdlib>
#include <cstring>
#include <locale>

#include "io/formats.hpp"
#include "runtime/fail.hpp"

namespace opticl::io {
namespace {

constexpr std::int64_t most_pixels = 1 << 30;

std::int64_t big_endian(std::string_view bytes, std::size_t at, std::size_t count) {
  if (at + count > bytes.size()) refuse("the file is truncated");
  std::int64_t value = 0;
  for (const unsigned char byte : bytes.substr(at, count)) value = value << 8 | byte;
  return value;
}

template <class T>
std::int64_t little_endian(std::string_view bytes, std::size_t at) {
  if (at + sizeof(T) > bytes.size()) refuse("the file is truncated");
  T value{};
  std::memcpy(&value, &bytes[at], sizeof value);
  return value;
}

/// `densest` is the most pixels that one byte of the format can stand for.
void check_size(std::int64_t width, std::int64_t height, std::string_view bytes, std::int64_t densest) {
  const std::int64_t pixels = ArraySpec{DType::uint8, checked_shape({height, width})}.count();
  if (pixels > densest * static_cast<std::int64_t>(bytes.size())) {
    refuse("the file is truncated: its header claims {} x {} pixels, which {} bytes cannot hold", width, height,
           bytes.size());
  }
  if (pixels > most_pixels) refuse("it has {} x {} pixels, and the limit for this format is 2^30", width, height);
}

bool inspect_png(std::string_view bytes) {
  constexpr int grey_with_alpha = 4;
  check_size(big_endian(bytes, 16, 4), big_endian(bytes, 20, 4), bytes, std::int64_t{8} * 1032);
  for (std::size_t at = 8;;) {
    const std::size_t length = big_endian(bytes, at, 4);
    const auto checksum = static_cast<uLong>(big_endian(bytes, at + 8 + length, 4));
    const std::string_view type = bytes.substr(at + 4, 4);
    const bool needed = !std::islower(type[0], std::locale::classic());
    if (needed && crc32_z(0, reinterpret_cast<const Bytef*>(type.data()), length + 4) != checksum) {
      refuse("the file is damaged: the checksum at byte {} is wrong", at + 8 + length);
    }
    if (type == "IEND") return big_endian(bytes, 25, 1) == grey_with_alpha;
    at += length + 12;
  }
}

void inspect_jpeg(std::string_view bytes) {
  constexpr int end_of_image = 0xd9;
  for (std::size_t at = 2;;) {
    at = bytes.find('\xff', at);
    if (at == bytes.npos) refuse("the file is truncated");
    const auto marker = big_endian(bytes, ++at, 1);
    if (marker == end_of_image) return;
    const bool has_segment = marker >= 0xc0 && marker != 0xff && (marker < 0xd0 || marker > 0xd8);
    if (marker >= 0xc0 && marker <= 0xc3)
      check_size(big_endian(bytes, at + 6, 2), big_endian(bytes, at + 4, 2), bytes, 1024);
    if (has_segment) at += 1 + big_endian(bytes, at + 1, 2);
  }
}

void inspect_bmp(const InputFile& file, std::string_view bytes) {
  if (little_endian<std::uint32_t>(bytes, 14) < 40) return;  // OS/2's header, with sides below 65536
  const std::int64_t width = little_endian<std::int32_t>(bytes, 18);
  const std::int64_t height = std::abs(little_endian<std::int32_t>(bytes, 22));
  check_size(width, height, bytes, 1 << 16);
  const std::int64_t compression = little_endian<std::uint32_t>(bytes, 30);
  if (compression == 1 || compression == 2) return;
  const std::int64_t row = (width * little_endian<std::uint16_t>(bytes, 28) + 31) / 32 * 4;
  file.expect(little_endian<std::uint32_t>(bytes, 10), {DType::uint8, checked_shape({height, row})});
}

void inspect_netpbm(const InputFile& file, std::string_view bytes) {
  const NetpbmHeader header(bytes);
  check_size(header.width, header.height, bytes, 8);
  if (header.type == '4')
    return file.expect(header.end, {DType::uint8, checked_shape({header.height, (header.width + 7) / 8})});
  const bool wide = header.type > '4' && header.scale > 255;
  const int channels = header.type == '3' || header.type == '6' ? 3 : 1;
  file.expect(header.end,
              {wide ? DType::uint16 : DType::uint8, checked_shape({header.height, header.width, channels})});
}

}  // namespace

bool inspect_picture(const InputFile& file, std::string_view bytes) {
  if (bytes.starts_with("\x89PNG")) return inspect_png(bytes);
  if (bytes.starts_with("BM")) inspect_bmp(file, bytes);
  if (bytes.starts_with('P')) inspect_netpbm(file, bytes);
  if (bytes.starts_with('\xff')) inspect_jpeg(bytes);
  return false;
}

}  // namespace opticl::io

#include "farbfeld.hpp"

#include <fstream>
#include <opticl/fail.hpp>

using namespace opticl;

namespace {

constexpr int header_bytes = 16;
constexpr int channels = 4;

int side_at(const io::Source& source, std::size_t offset) {
  std::int64_t side = 0;
  for (const unsigned char byte : source.start.substr(offset, 4)) side = side << 8 | byte;
  if (side < 1 || side > INT32_MAX) refuse("a side of {} pixels is not possible", side);
  return static_cast<int>(side);
}

// Only the header is read here, so that sizes can be refused before any pixel is.
io::Stored open_farbfeld(const io::Source& source, const io::ReadOptions& /*options*/) {
  if (source.start.size() < header_bytes) refuse("the header is cut off");
  const ArraySpec spec{DType::uint16, {side_at(source, 12), side_at(source, 8), channels}};
  io::Stored stored = io::open_plain(source.file, header_bytes, spec, std::endian::native != std::endian::big);
  stored.colour = true;
  stored.alpha = true;
  return stored;
}

void put_number(std::ofstream& file, unsigned value, int bytes) {
  for (int byte = bytes - 1; byte >= 0; --byte) file.put(static_cast<char>(value >> (8 * byte)));
}

// The path is a temporary one, which opticl renames once the whole job has succeeded.
void write_farbfeld(const io::Path& path, const io::Outgoing& picture) {
  const ArraySpec& spec = picture.spec;
  if (spec.dtype != DType::uint16 || spec.rank() != 3 || spec.shape[2] != 3)
    refuse("farbfeld holds 16-bit colour pictures, and this is {}", to_string(spec));
  std::ofstream file(path, std::ios::binary);
  file << "farbfeld";
  put_number(file, spec.shape[1], 4);
  put_number(file, spec.shape[0], 4);
  std::int64_t written = 0;
  picture.each_piece([&](const HostArray& piece) {
    for (const std::uint16_t value : piece.values<std::uint16_t>()) {
      put_number(file, value, 2);
      if (++written % 3 == 0) put_number(file, UINT16_MAX, 2);
    }
  });
  if (!file.flush()) fail("it could not be written");
}

}  // namespace

io::Format farbfeld_format() {
  return {.name = "farbfeld",
          .extensions = {".ff"},
          .recognises = [](const io::Source& source) { return source.starts_with("farbfeld"); },
          .open = open_farbfeld,
          .write = write_farbfeld};
}

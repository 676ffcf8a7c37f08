#include <charconv>
#include <cstring>

#include "io/formats.hpp"
#include "runtime/fail.hpp"

namespace opticl::io {
namespace {

/// PFM stores the bottom row first.
void copy_upside_down(const HostArray& from, const HostArray& to) {
  const int height = from.shape()[0];
  const std::size_t row = from.bytes().size() / height;
  for (int y = 0; y < height; ++y) std::memcpy(&to.bytes()[y * row], &from.bytes()[(height - 1 - y) * row], row);
}

}  // namespace

NetpbmHeader::NetpbmHeader(std::string_view start) : type(start.at(1)) {
  constexpr std::string_view blanks = " \t\r\n";
  std::size_t at = 2;
  const auto read_number = [&](auto& value) {
    while ((at = start.find_first_not_of(blanks, at)) != start.npos && start[at] == '#') at = start.find('\n', at);
    const std::size_t last = start.find_first_of(blanks, at);
    if (last == start.npos) refuse("the file is truncated: it ends within its header");
    if (start[at] == '+') ++at;
    const auto [stop, error] = std::from_chars(&start[at], &start[last], value);
    if (error != std::errc{} || stop != &start[last])
      refuse("its header is damaged: a number is expected at byte {}", at);
    at = last;
  };
  read_number(width);
  read_number(height);
  if (type != '1' && type != '4') read_number(scale);
  end = static_cast<std::int64_t>(at) + 1;
}

Dataset read_pfm(const InputFile& file, const ReadOptions& options) {
  const NetpbmHeader header(file.text(0, 4096));
  if (!(header.scale < 0 || header.scale > 0)) refuse("its header is damaged: the scale gives no byte order");
  const bool colour = header.type == 'F';
  ArraySpec spec{DType::float32, checked_shape({header.height, header.width})};
  if (colour) spec.shape.push_back(3);
  file.expect(header.end, spec);
  // Only the size tells whether the header ends in CR LF or the first value starts with an LF byte.
  const bool crlf = file.size() > header.end + spec.bytes() && file.text(header.end - 1, 2) == "\r\n";
  const HostArray stored(spec);
  file.read(header.end + crlf, stored.bytes());
  if (header.scale > 0) swap_byte_order(stored);
  const HostArray array = allocate(options, spec);
  copy_upside_down(stored, array);
  return {array, colour};
}

void write_pfm(const Path& path, const Dataset& data) {
  const ArraySpec& spec = data.array.spec();
  const bool colour = data.colour && spec.rank() == 3 && spec.length(-1) == 3;
  if (spec.rank() != 2 && !colour) {
    refuse("PFM holds one grey or RGB picture, not {}; use .npy, or a name such as plane_%02d.pfm",
           to_string(spec.shape));
  }
  const HostArray stored(DType::float32, spec.shape);
  copy_upside_down(data.array.converted(DType::float32), stored);
  write_file(path,
             {fmt::format("P{}\n{} {}\n-1.0\n", colour ? 'F' : 'f', spec.shape[1], spec.shape[0]), as_text(stored)});
}

}  // namespace opticl::io

#include <fmt/format.h>

#include <charconv>
#include <cstring>
#include <opticl/fail.hpp>
#include <opticl/integers.hpp>

#include "io/drawing.hpp"
#include "io/formats.hpp"

namespace opticl::io {
namespace {

/// PFM stores the bottom row first.
HostArray upside_down(const HostArray& from) {
  HostArray to(from.spec());
  const int height = from.shape()[0];
  const std::size_t row = from.bytes().size() / height;
  for (int y = 0; y < height; ++y) std::memcpy(&to.bytes()[y * row], &from.bytes()[(height - 1 - y) * row], row);
  return to;
}

/// The four words that open the file (three for a bitmap), and where its values start.
struct NetpbmHeader {
  explicit NetpbmHeader(std::string_view start);

  char type = 0;
  std::int64_t width = 0, height = 0, end = 0;
  /// The value of white; or for PFM, by its sign, the byte order.
  double scale = 1;
};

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

Stored open_pfm(const OpenFile& file, const NetpbmHeader& header, const ArraySpec& spec) {
  if (!(header.scale < 0 || header.scale > 0)) refuse("its header is damaged: the scale gives no byte order");
  // Only the size tells whether the header ends in CR LF or the first value starts with an LF byte.
  const bool crlf = file->size() > header.end + spec.bytes() && file->text(header.end - 1, 2) == "\r\n";
  return rearranged(open_plain(file, header.end + crlf, spec, header.scale > 0), spec.shape, upside_down);
}

void parse_values(std::string_view text, bool single_digits, const HostArray& array) {
  const HostArray values(DType::uint16, array.shape());
  std::size_t at = 0;
  for (std::uint16_t& value : values.values<std::uint16_t>()) {
    while ((at = text.find_first_not_of(" \t\r\n", at)) != text.npos && text[at] == '#') at = text.find('\n', at);
    if (at == text.npos) refuse("the file is truncated");
    const auto [end, error] = std::from_chars(&text[at], single_digits ? &text[at] + 1 : text.end(), value);
    if (error != std::errc{}) refuse("the file is damaged: a value is expected at byte {} of its data", at);
    at = end - text.data();
  }
  values.copy_to(array);
}

/// A set bit is black.
Stored open_bitmap(const OpenFile& file, const NetpbmHeader& header, const ArraySpec& spec) {
  const int width = spec.shape[1], row_bytes = divide_up(width, 8);
  const Stored packed =
      header.type == '4' ? open_plain(file, header.end, {DType::uint8, {spec.shape[0], row_bytes}}, false) : Stored();
  return {spec, [=](int /*first*/, const HostArray& whole) {
            const HostArray bits = packed.read ? read_whole(packed) : HostArray();
            if (bits.empty()) parse_values(file->text(header.end, file->size()), true, whole);
            std::size_t i = 0;
            for (std::uint8_t& value : whole.values<std::uint8_t>()) {
              if (!bits.empty())
                value =
                    static_cast<int>(bits.bytes()[i / width * row_bytes + i % width / 8]) >> (7 - i % width % 8) & 1;
              value = value ? 0 : 255;
              ++i;
            }
          }};
}

}  // namespace

Stored open_netpbm(const OpenFile& file) {
  const NetpbmHeader header(file->text(0, 4096));
  const bool real = header.type == 'f' || header.type == 'F',
             colour = header.type == 'F' || header.type == '3' || header.type == '6';
  ArraySpec spec{real                 ? DType::float32
                 : header.scale > 255 ? DType::uint16
                                      : DType::uint8,
                 checked_shape({header.height, header.width})};
  if (colour) spec.shape.push_back(3);
  if (!real) check_density(*file, header.width, header.height, 8);
  if (header.type == '1' || header.type == '4') return open_bitmap(file, header, spec);
  if (!real && !(header.scale >= 1 && header.scale <= 65535))
    refuse("its header is damaged: the maximum is {}", header.scale);
  const auto from_text = [=](int /*first*/, const HostArray& whole) {
    parse_values(file->text(header.end, file->size()), false, whole);
  };
  Stored stored = real                ? open_pfm(file, header, spec)
                  : header.type < '4' ? Stored{spec, from_text}
                                      : open_plain(file, header.end, spec, true);
  stored.colour = colour;
  if (!real && header.scale != 255 && header.scale != 65535) stored.metadata.white = header.scale;
  return stored;
}

void write_netpbm(const Path& path, const Outgoing& data) {
  const bool grey = extension_of(path) == ".pgm";
  data.each_piece([&](const HostArray& picture) {
    const HostArray own = with_channels(picture, grey ? 1 : 3);
    const HostArray values(own.spec());
    own.copy_to(values);
    swap_byte_order(values);
    write_file(path, {fmt::format("P{}\n{} {}\n{}\n", grey ? 5 : 6, values.shape()[1], values.shape()[0],
                                  values.dtype() == DType::uint8 ? 255 : 65535),
                      as_text(values)});
  });
}

void write_pfm(const Path& path, const Outgoing& data) {
  const ArraySpec& spec = data.spec;
  const bool colour = data.colour && spec.rank() == 3 && spec.length(-1) == 3;
  if (spec.rank() != 2 && !colour) {
    refuse("PFM holds one grey or RGB picture, not {}; use .npy, or a name such as plane_%02d.pfm",
           to_string(spec.shape));
  }
  write_file(path, {fmt::format("P{}\n{} {}\n-1.0\n", colour ? 'F' : 'f', spec.shape[1], spec.shape[0])});
  data.each_piece(
      [&](const HostArray& picture) { append_to_file(path, as_text(upside_down(picture.converted(DType::float32)))); });
}

}  // namespace opticl::io

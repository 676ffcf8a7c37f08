#include <fmt/format.h>

#include <array>
#include <charconv>
#include <cmath>
#include <cstring>
#include <opticl/fail.hpp>
#include <opticl/integers.hpp>

#include "io/formats.hpp"

namespace opticl::io {
namespace {

/// In the order of DType.
constexpr std::array<std::string_view, 12> type_codes{"u1", "i1", "u2", "i2", "u4", "i4",
                                                      "u8", "i8", "f4", "f8", "c8", "c16"};
constexpr std::int64_t longest_header = 1 << 16;
constexpr std::size_t most_axes = 32;

/// The text after a key's colon in the header's Python dictionary.
std::string_view value_of(std::string_view header, std::string_view key) {
  const auto at = header.find(key);
  const auto colon = header.find(':', at);
  if (at == header.npos || colon == header.npos) refuse("the .npy header is damaged: it has no '{}'", key);
  return trimmed(header.substr(colon + 1));
}

Shape shape_of(std::string_view text) {
  const auto end = text.find(')');
  if (!text.starts_with('(') || end == text.npos) refuse("the .npy header is damaged: its shape is not a tuple");
  std::vector<std::int64_t> lengths;
  for (std::string_view piece : split(text.substr(1, end - 1), ",")) {
    if (piece.ends_with('L')) piece.remove_suffix(1);  // as Python 2 wrote long integers
    if (piece.empty()) continue;
    const auto [last, error] = std::from_chars(piece.begin(), piece.end(), lengths.emplace_back());
    if (error != std::errc{} || last != piece.end()) refuse("the .npy header has an impossible shape");
  }
  if (lengths.empty()) refuse("it holds a single number, not an array");
  if (lengths.size() > most_axes) refuse("it has more than {} axes", most_axes);
  return checked_shape(lengths);
}

HostArray from_half_floats(const HostArray& halves) {
  HostArray floats(DType::float32, halves.shape());
  float* out = floats.values<float>().data();
  for (const std::uint16_t bits : halves.values<std::uint16_t>()) {
    const int exponent = bits >> 10 & 31;
    const auto fraction = static_cast<float>(bits & 1023);
    float size = exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(1024 + fraction, exponent - 25);
    if (exponent == 31) size = fraction == 0 ? INFINITY : NAN;
    *out++ = bits >> 15 ? -size : size;
  }
  return floats;
}

}  // namespace

Stored open_npy(const OpenFile& file) {
  const std::string start = file->text(0, 12);
  if (start.size() < 12) refuse("the file is truncated: it ends within its header");
  if (start[6] < 1 || start[6] > 3) refuse("it has .npy version {}, and 1 to 3 are known", int{start[6]});
  const int length_bytes = start[6] == 1 ? 2 : 4;
  std::int64_t length = 0;
  std::memcpy(&length, &start[8], length_bytes);
  const std::int64_t offset = 8 + length_bytes + length;
  if (offset > file->size()) refuse("the file is truncated: it ends within its header");
  if (length > longest_header) refuse("the .npy header is longer than {} bytes", longest_header);
  const std::string header = file->text(8 + length_bytes, length);

  const auto description = split(value_of(header, "descr"), "'\"");
  if (description.size() < 3 || !description[0].empty()) refuse("it holds records; save one plain array of numbers");
  std::string_view code = description[1];
  const bool big_endian = code.starts_with('>');
  if (code.find_first_of("<>|=") == 0) code.remove_prefix(1);
  const bool half = code == "f2";
  const auto* type = std::find(type_codes.begin(), type_codes.end(), half ? "u2" : code == "b1" ? "u1" : code);
  if (type == type_codes.end()) refuse("its values are not integers, floats or complex numbers of a usual size");

  ArraySpec stored{static_cast<DType>(type - type_codes.begin()), shape_of(value_of(header, "shape"))};
  const bool fortran = value_of(header, "fortran_order").starts_with("True");
  if (fortran) std::reverse(stored.shape.begin(), stored.shape.end());
  Stored result = open_plain(file, offset, stored, big_endian);
  if (half) {
    result = rearranged(result, stored.shape, from_half_floats);
    result.spec.dtype = DType::float32;
  }
  return fortran ? with_axes_reversed(result) : result;
}

void write_npy(const Path& path, const Outgoing& data) {
  const ArraySpec& spec = data.spec;
  std::string shape = to_string(spec.shape);
  if (spec.rank() == 1) shape.insert(shape.size() - 1, ",");
  std::string header =
      fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': {}, }}", size_of(spec.dtype) == 1 ? '|' : '<',
                  type_codes.at(static_cast<int>(spec.dtype)), shape);
  std::string start("\x93NUMPY\x01\x00\x00\x00", 10);
  header.resize(round_up(start.size() + header.size() + 1, 64) - start.size(), ' ');
  header.back() = '\n';
  const auto length = static_cast<std::uint16_t>(header.size());
  std::memcpy(&start[8], &length, sizeof length);
  write_file(path, {start, header});
  data.each_piece([&](const HostArray& piece) { append_to_file(path, as_text(piece)); });
}

}  // namespace opticl::io

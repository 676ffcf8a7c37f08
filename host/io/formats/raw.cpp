// Frames that follow each other with nothing between: raw dumps and SER video.
#include <fmt/format.h>

#include <cmath>
#include <cstring>
#include <opticl/fail.hpp>

#include "data/dates.hpp"
#include "io/formats.hpp"

namespace opticl::io {
namespace {

/// A value's upper byte changes less from one to the next than its lower byte, in a picture and in noise about a level.
/// A lower byte that is always 0 is padding, though, as where 8 bits fill the top of 16.
bool integers_are_big_endian(const HostArray& sample, std::size_t lag) {
  const auto bytes = sample.bytes();
  const std::size_t size = size_of(sample.dtype());
  const auto change = [&](std::size_t at) {
    return std::abs(static_cast<std::int8_t>(static_cast<int>(bytes[at]) - static_cast<int>(bytes[at - lag * size])));
  };
  std::int64_t first_changes = 0;
  std::int64_t last_changes = 0;
  bool padded = size == 2;
  for (std::size_t at = lag * size; at < bytes.size(); at += size) {
    first_changes += change(at);
    last_changes += change(at + size - 1);
    padded &= bytes[at] == std::byte{0};
  }
  return !padded && 2 * first_changes < last_changes;
}

/// In the wrong order, many are far beyond anything that is measured.
bool floats_are_big_endian(const HostArray& sample) {
  const auto absurd = [&] {
    const HostArray values = sample.converted(DType::float64);
    return std::ranges::count_if(values.values<double>(), [](double value) {
      return value != 0 && (std::abs(value) < 1e-30 || std::abs(value) > 1e30);
    });
  };
  const auto as_little = absurd();
  swap_byte_order(sample);
  return 2 * absurd() < as_little;
}

/// Recorders write little-endian values, so only those that rule this out are taken for big-endian.
bool rules_out_little_endian(const InputFile& file, std::int64_t offset, const ArraySpec& frames, int channels) {
  constexpr int pieces = 3;
  const std::int64_t count = frames.count();
  const auto length = static_cast<int>(std::min<std::int64_t>(count / frames.shape[0], 1 << 18));
  const HostArray sample(frames.dtype, {pieces, length});
  for (int piece = 0; piece < pieces; ++piece)
    file.read(offset + (count - length) * (piece + 1) / (pieces + 1) * size_of(frames.dtype),
              sample.slice(piece).bytes());
  if (!is_integer(frames.dtype)) return floats_are_big_endian(sample);
  return integers_are_big_endian(sample, channels == 1 ? 2 : channels);  // 2 spans a Bayer cell
}

Stored open_frames(const OpenFile& file, std::int64_t offset, const ArraySpec& spec, const ReadOptions& options) {
  file->expect(offset, spec);
  const bool colour = spec.rank() == 4;
  const bool swapped = size_of(spec.dtype) > 1 &&
                       (options.byte_order ? options.byte_order == std::endian::big
                                           : rules_out_little_endian(*file, offset, spec, colour ? spec.shape[3] : 1));
  Stored stored = open_plain(file, offset, spec, swapped);
  stored.colour = colour;
  return stored;
}

/// The trailer has each frame's time, in steps of 100 ns since the year 1. Some recorders leave it at zero.
void take_times(const InputFile& file, std::int64_t trailer, int frames, Metadata& metadata) {
  if (file.size() - trailer < std::int64_t{8} * frames) return;
  std::vector<std::uint64_t> ticks(frames);
  file.read(trailer, std::as_writable_bytes(std::span(ticks)));
  if (ticks.empty() || ticks.back() == 0) return;
  for (const std::uint64_t tick : ticks)
    metadata.times.push_back(1e-7 * static_cast<double>(static_cast<std::int64_t>(tick - ticks[0])));
  // The two highest bits are flags.
  const Date start = std::chrono::sys_days(std::chrono::year(1) / 1 / 1) + Date::duration((ticks[0] << 2 >> 2) / 10);
  metadata.cards.push_back({"DATE-BEG", to_string(start), "start of the first frame"});
}

/// Its byte-order flag is ignored, since programs disagree on its meaning.
struct SerHeader {
  static constexpr int bytes = 178;

  explicit SerHeader(const InputFile& file) : text(file.text(0, bytes)) {}

  std::int64_t number(int at) const {
    std::uint32_t value = 0;
    if (text.size() == bytes) std::memcpy(&value, &text[at], sizeof value);
    return value;
  }

  std::string text;
  std::int64_t colour = number(18), width = number(26), height = number(30), bits = number(34), promised = number(38);
};

}  // namespace

ArraySpec RawLayout::frame() const {
  const bool colour = shape.size() > 2 && shape.back() <= 4;
  return {dtype, {shape.end() - 2 - colour, shape.end()}};
}

Stored open_raw(const OpenFile& file, const ReadOptions& options) {
  const RawLayout& layout = *options.raw;
  ArraySpec spec = layout.frame();
  const std::int64_t bytes = file->size() - layout.offset, count = bytes / spec.bytes();
  if (count < 1 || bytes % spec.bytes() != 0 || (layout.shape != spec.shape && count != layout.shape[0])) {
    refuse("its {} bytes are {:.6g} frames of {}; check `shape`, `dtype` and `offset`", bytes,
           1.0 * bytes / spec.bytes(), to_string(spec));
  }
  spec.shape.insert(spec.shape.begin(), checked_shape({count})[0]);
  return open_frames(file, layout.offset, spec, options);
}

/// Recorders put their own names in place of the standard's, so a header that makes sense counts too.
bool is_ser(const InputFile& file) {
  const SerHeader header(file);
  const bool known_colour =
      header.colour == 0 || (header.colour >= 8 && header.colour <= 19) || header.colour == 100 || header.colour == 101;
  const bool plausible = known_colour && header.number(22) <= 1 && header.bits >= 1 && header.bits <= 16 &&
                         std::min(header.width, header.height) > 0 && std::max(header.width, header.height) < 1 << 16 &&
                         header.width * header.height <= file.size();
  return header.text.starts_with("LUCAM-RE") || plausible;
}

Stored open_ser(const OpenFile& file, const ReadOptions& options) {
  const SerHeader header(*file);
  if (header.text.size() < SerHeader::bytes) refuse("the SER header is truncated");
  if (header.bits < 1 || header.bits > 16 || header.width == 0 || header.height == 0)
    refuse("the SER header gives {} x {} pixels of {} bits", header.width, header.height, header.bits);
  ArraySpec spec{header.bits > 8 ? DType::uint16 : DType::uint8, checked_shape({header.height, header.width})};
  if (header.colour >= 100) spec.shape.push_back(3);
  // A capture that was cut off leaves too high a count, or none.
  const std::int64_t whole = (file->size() - SerHeader::bytes) / spec.bytes();
  if (whole == 0) refuse("it is truncated before the end of its first frame of {}", to_string(spec));
  spec.shape.insert(spec.shape.begin(),
                    checked_shape({header.promised > 0 ? std::min(whole, header.promised) : whole})[0]);

  Stored stored = open_frames(file, SerHeader::bytes, spec, options);
  if (whole < header.promised)
    stored.notes.push_back(
        fmt::format("{}: it is cut off after {} of its {} frames", file->path().string(), whole, header.promised));
  if (header.colour >= 8 && header.colour < 100)
    stored.metadata.cards.push_back(
        {"BAYERPAT",
         std::string(std::array{"RGGB", "GRBG", "GBRG", "BGGR", "other"}[std::min<int>(header.colour - 8, 4)])});
  if (header.colour == 101) {
    stored.read = [as_stored = stored.read](int first, const HostArray& frames) {
      as_stored(first, frames);
      visit(frames.dtype(), [&]<class T>(T) {
        const auto values = frames.values<T>();
        for (std::size_t i = 0; i < values.size(); i += 3) std::swap(values[i], values[i + 2]);
      });
    };
  }
  for (const auto& [key, at] : {std::pair("OBSERVER", 42), {"INSTRUME", 82}, {"TELESCOP", 122}}) {
    const std::string text(trimmed(header.text.substr(at, 40).c_str()));
    if (!text.empty()) stored.metadata.cards.push_back({key, text});
  }
  if (whole >= header.promised) take_times(*file, SerHeader::bytes + spec.bytes(), spec.shape[0], stored.metadata);
  return stored;
}

}  // namespace opticl::io

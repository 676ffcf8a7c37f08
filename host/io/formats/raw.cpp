// Frames that follow each other with nothing between: raw dumps and SER video.
#include <fmt/format.h>

#include <cmath>
#include <cstring>
#include <opticl/fail.hpp>

#include "io/formats.hpp"

namespace opticl::io {
namespace {

/// How much values differ from those `lag` before, against how much from their mean.
double roughness(const HostArray& piece, std::size_t lag) {
  const HostArray converted = piece.converted(DType::float64);
  const auto values = converted.values<double>();
  const auto tame = [](double value) { return std::isfinite(value) ? std::cbrt(value) : 0; };
  double mean = 0, steps = 0, spread = 0;
  for (const double value : values) mean += tame(value) / static_cast<double>(values.size());
  for (std::size_t i = lag; i < values.size(); ++i) {
    steps += std::abs(tame(values[i]) - tame(values[i - lag]));
    spread += std::abs(tame(values[i]) - mean);
  }
  return steps / spread;
}

/// A picture is smooth in its own byte order, and noise in the other. Gives nothing where the two look alike.
std::optional<bool> looks_swapped(const InputFile& file, std::int64_t offset, const ArraySpec& frames, int channels) {
  const std::int64_t count = frames.count();
  const auto length = static_cast<int>(std::min<std::int64_t>(count / frames.shape[0], 1 << 18));
  double votes = 0;
  for (const int quarter : {1, 2, 3}) {
    const HostArray piece(frames.dtype, {length});
    file.read(offset + (count - length) * quarter / 4 * size_of(frames.dtype), piece.bytes());
    const std::size_t lag = channels == 1 ? 2 : channels;  // 2 spans a Bayer cell
    const double as_read = roughness(piece, lag);
    swap_byte_order(piece);
    if (const double vote = std::log(as_read / roughness(piece, lag)); std::isfinite(vote)) votes += vote;
  }
  return std::abs(votes) > 0.05 ? std::optional(votes > 0) : std::nullopt;
}

Stored open_frames(const OpenFile& file, std::int64_t offset, const ArraySpec& spec, const ReadOptions& options) {
  file->expect(offset, spec);
  const bool colour = spec.rank() == 4;
  const auto swapped = size_of(spec.dtype) == 1 ? false
                       : options.byte_order     ? *options.byte_order != std::endian::native
                                                : looks_swapped(*file, offset, spec, colour ? spec.shape[3] : 1);
  Stored stored = open_plain(file, offset, spec, swapped.value_or(false));
  stored.colour = colour;
  if (!swapped)
    stored.notes.push_back(
        fmt::format("{}: the values do not show their byte order; taking little, and `byte-order` overrides that",
                    file->path().string()));
  return stored;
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

Stored open_plain(const OpenFile& file, std::int64_t offset, const ArraySpec& spec, bool swapped) {
  file->expect(offset, spec);
  return {spec,
          [=](int first, const HostArray& slices) {
            file->read(offset + first * (spec.bytes() / spec.shape[0]), slices.bytes());
            if (swapped) swap_byte_order(slices);
          },
          true};
}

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
    stored.header.push_back({"BAYERPAT", std::string(std::array{"RGGB", "GRBG", "GBRG", "BGGR",
                                                                "other"}[std::min<int>(header.colour - 8, 4)])});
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
    if (!text.empty()) stored.header.push_back({key, text});
  }
  // The trailer has each frame's time, in steps of 100 ns.
  if (const std::int64_t trailer = SerHeader::bytes + spec.bytes();
      whole >= header.promised && file->size() - trailer >= std::int64_t{8} * spec.shape[0]) {
    stored.seconds_at = [=](int frame) {
      std::array<std::uint64_t, 2> ticks{};
      for (const int i : {0, 1})
        file->read(trailer + std::int64_t{8} * frame * i, std::as_writable_bytes(std::span(&ticks[i], 1)));
      return 1e-7 * static_cast<double>(static_cast<std::int64_t>(ticks[1] - ticks[0]));
    };
  }
  return stored;
}

}  // namespace opticl::io

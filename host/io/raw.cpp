// Frames that follow each other with nothing between: raw dumps and SER video.
#include <cmath>
#include <cstring>

#include "io/formats.hpp"
#include "runtime/fail.hpp"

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
std::optional<bool> looks_swapped(const HostArray& frames, int channels) {
  const std::int64_t count = frames.spec().count();
  const auto length = static_cast<int>(std::min<std::int64_t>(count / frames.shape()[0], 1 << 18));
  double votes = 0;
  for (const int quarter : {1, 2, 3}) {
    const HostArray piece(frames.dtype(), {length});
    std::memcpy(piece.bytes().data(), &frames.bytes()[(count - length) * quarter / 4 * size_of(frames.dtype())],
                piece.bytes().size());
    const std::size_t lag = channels == 1 ? 2 : channels;  // 2 spans a Bayer cell
    const double as_read = roughness(piece, lag);
    swap_byte_order(piece);
    if (const double vote = std::log(as_read / roughness(piece, lag)); std::isfinite(vote)) votes += vote;
  }
  return std::abs(votes) > 0.05 ? std::optional(votes > 0) : std::nullopt;
}

Dataset read_stored(const InputFile& file, std::int64_t offset, const ArraySpec& spec, const ReadOptions& options) {
  file.expect(offset, spec);
  Dataset data{allocate(options, spec), spec.rank() == 4};
  file.read(offset, data.array.bytes());
  if (size_of(spec.dtype) == 1) return data;
  const auto swapped =
      options.byte_order ? *options.byte_order != std::endian::native : looks_swapped(data.array, data.colour ? 3 : 1);
  if (swapped.value_or(std::endian::native == std::endian::big)) swap_byte_order(data.array);
  if (!swapped)
    data.notes.push_back(
        fmt::format("{}: the values do not show their byte order; taking little, and --byte-order overrides that",
                    file.path().string()));
  return data;
}

}  // namespace

Dataset read_raw(const InputFile& file, const ReadOptions& options) {
  const auto& [shape, dtype, offset] = *options.raw;
  const ArraySpec frame{dtype, {shape.end() - 2, shape.end()}};
  const std::int64_t bytes = file.size() - offset;
  const std::int64_t count = bytes / frame.bytes();
  if (count < 1 || bytes % frame.bytes() != 0 || (shape.size() == 3 && count != shape[0])) {
    refuse("its {} bytes are {:.6g} frames of {}; check --shape, --dtype and --offset", bytes,
           1.0 * bytes / frame.bytes(), to_string(frame));
  }
  return read_stored(file, offset, {dtype, checked_shape({count, frame.shape[0], frame.shape[1]})}, options);
}

/// The header's byte-order flag is ignored, since programs disagree on its meaning.
Dataset read_ser(const InputFile& file, const ReadOptions& options) {
  constexpr int header_bytes = 178;
  const std::string header = file.text(0, header_bytes);
  if (header.size() < header_bytes) refuse("the SER header is truncated");
  const auto number = [&](int at) {
    std::int64_t value = 0;
    for (int i = 3; i >= 0; --i) value = value * 256 + static_cast<unsigned char>(header[at + i]);
    return value;
  };
  const std::int64_t colour = number(18), width = number(26), height = number(30), bits = number(34),
                     promised = number(38);
  if (bits < 1 || bits > 16 || width == 0 || height == 0)
    refuse("the SER header gives {} x {} pixels of {} bits", width, height, bits);
  ArraySpec spec{bits > 8 ? DType::uint16 : DType::uint8, checked_shape({height, width})};
  if (colour >= 100) spec.shape.push_back(3);
  // A capture that was cut off leaves too high a count, or none.
  const std::int64_t whole = (file.size() - header_bytes) / spec.bytes();
  if (whole == 0) refuse("it is truncated before the end of its first frame of {}", to_string(spec));
  spec.shape.insert(spec.shape.begin(), checked_shape({promised > 0 ? std::min(whole, promised) : whole})[0]);

  Dataset data = read_stored(file, header_bytes, spec, options);
  if (whole < promised)
    data.notes.push_back(
        fmt::format("{}: it is cut off after {} of its {} frames", file.path().string(), whole, promised));
  if (colour > 0 && colour < 100)
    data.notes.push_back(fmt::format("{}: it is a colour mosaic, and is taken as grey", file.path().string()));
  if (colour == 101) {
    visit(spec.dtype, [&]<class T>(T) {
      const auto values = data.array.values<T>();
      for (std::size_t i = 0; i < values.size(); i += 3) std::swap(values[i], values[i + 2]);
    });
  }
  for (const auto& [key, at] : {std::pair("OBSERVER", 42), {"INSTRUME", 82}, {"TELESCOP", 122}}) {
    const std::string text(trimmed(header.substr(at, 40).c_str()));
    if (!text.empty()) data.header.push_back({key, text});
  }
  return data;
}

}  // namespace opticl::io

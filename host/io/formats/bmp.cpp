#include <bit>
#include <cstring>
#include <opticl/fail.hpp>
#include <opticl/integers.hpp>

#include "io/drawing.hpp"
#include "io/formats.hpp"

namespace opticl::io {
namespace {

constexpr std::uint32_t bmp_file_header = 14;
constexpr std::uint32_t os2_header = 12;
constexpr std::uint32_t windows_header = 40;
constexpr std::int64_t densest_bmp = 1 << 16;

enum class BmpCoding : std::uint32_t { plain, runs_of_bytes, runs_of_nibbles, masks };

class BmpReader {
 public:
  explicit BmpReader(const InputFile& file) : bytes_(file.text(0, file.size())) {
    const std::uint32_t header = field(bmp_file_header, 4);
    const bool is_os2 = header == os2_header;
    width_ = is_os2 ? field(18, 2) : std::int64_t{static_cast<std::int32_t>(field(18, 4))};
    height_ = is_os2 ? field(20, 2) : std::int64_t{static_cast<std::int32_t>(field(22, 4))};
    bits_ = field(is_os2 ? 24 : 28, 2);
    coding_ = BmpCoding{is_os2 ? 0 : field(30, 4)};
    if (coding_ > BmpCoding::masks || !std::set<std::uint32_t>{1, 2, 4, 8, 16, 24, 32}.contains(bits_) ||
        (has_runs() && bits_ > 8))
      refuse("it is damaged, or a kind of BMP that is not read; save it as PNG");
    spec = {DType::uint8, checked_shape({std::abs(height_), width_})};
    check_density(file, width_, std::abs(height_), densest_bmp);
    if (!has_runs()) file.expect(field(10, 4), {DType::uint8, checked_shape({std::abs(height_), row_bytes()})});
    if (bits_ <= 8) read_palette(bmp_file_header + std::size_t{header}, is_os2 ? 3 : 4, is_os2 ? 0 : field(46, 4));
    if (bits_ == 16) masks_ = {0x7c00, 0x3e0, 0x1f};
    if (coding_ == BmpCoding::masks) masks_ = {field(54, 4), field(58, 4), field(62, 4)};
    const auto is_grey = [](Colour colour) { return colour[0] == colour[1] && colour[1] == colour[2]; };
    if (bits_ > 8 || !std::ranges::all_of(palette_, is_grey)) spec.shape.push_back(3);
  }

  void read(const HostArray& picture) const {
    const std::size_t channels = spec.rank() == 3 ? 3 : 1;
    const std::span<std::uint8_t> pixels = picture.values<std::uint8_t>();
    const auto put = [&](std::int64_t x, std::int64_t y, std::uint32_t value) {
      if (x >= width_ || y >= spec.shape[0]) return;
      const std::int64_t row = height_ > 0 ? height_ - 1 - y : y;
      std::copy_n(colour_of(value).begin(), channels, &pixels[(row * width_ + x) * channels]);
    };
    if (has_runs()) return read_runs(put);
    for (std::int64_t y = 0, start = field(10, 4); y < spec.shape[0]; ++y, start += row_bytes()) {
      for (std::int64_t x = 0; x < width_; ++x) put(x, y, sample(start, x));
    }
  }

  ArraySpec spec;

 private:
  std::uint32_t field(std::size_t at, std::size_t size) const {
    if (at + size > bytes_.size()) refuse("the file is truncated");
    std::uint32_t value = 0;
    std::memcpy(&value, &bytes_[at], size);
    return value;
  }

  std::uint32_t sample(std::size_t start, std::size_t index) const {
    if (bits_ >= 8) return field(start + index * bits_ / 8, bits_ / 8);
    return field(start + index * bits_ / 8, 1) >> (8 - bits_ - index * bits_ % 8) & ((1U << bits_) - 1);
  }

  bool has_runs() const { return coding_ == BmpCoding::runs_of_bytes || coding_ == BmpCoding::runs_of_nibbles; }
  std::int64_t row_bytes() const { return (width_ * bits_ + 31) / 32 * 4; }

  void read_palette(std::size_t at, std::size_t step, std::uint32_t stated) {
    for (std::size_t i = 0; i < std::min(stated ? stated : 256, 1U << bits_); ++i) {
      for (int channel = 0; channel < 3; ++channel) palette_[i][channel] = field(at + i * step + 2 - channel, 1);
    }
  }

  Colour colour_of(std::uint32_t value) const {
    if (bits_ <= 8) return palette_[value];
    Colour colour{};
    std::ranges::transform(masks_, colour.begin(),
                           [&](std::uint64_t mask) { return mask ? ((value & mask) * 255 + mask / 2) / mask : 0; });
    return colour;
  }

  template <class Put>
  void read_runs(const Put& put) const {
    enum : std::uint32_t { end_of_row, end_of_picture, jump };
    std::int64_t x = 0;
    std::int64_t y = 0;
    for (std::size_t at = field(10, 4); y < spec.shape[0]; at += 2) {
      const std::uint32_t count = field(at, 1);
      const std::uint32_t code = field(at + 1, 1);
      for (std::uint32_t i = 0; i < count; ++i) put(x++, y, sample(at + 1, i % (8 / bits_)));
      if (count > 0) continue;
      if (code == end_of_picture) return;
      if (code == end_of_row) {
        x = 0;
        ++y;
      } else if (code == jump) {
        x += field(at + 2, 1);
        y += field(at + 3, 1);
        at += 2;
      } else {
        for (std::uint32_t i = 0; i < code; ++i) put(x++, y, sample(at + 2, i));
        at += std::size_t{(code * bits_ + 15) / 16} * 2;
      }
    }
  }

  std::string bytes_;
  /// A positive height means that the bottom row comes first.
  std::int64_t width_ = 0, height_ = 0;
  std::uint32_t bits_ = 0;
  BmpCoding coding_ = BmpCoding::plain;
  std::array<std::uint32_t, 3> masks_{0xff0000, 0xff00, 0xff};
  std::array<Colour, 256> palette_{};
};

}  // namespace

Stored open_bmp(const OpenFile& file) {
  if (file->size() > std::numeric_limits<int>::max()) refuse("the limit for this format is 2 GiB; use TIFF or .npy");
  const auto reader = std::make_shared<BmpReader>(*file);
  Stored stored{reader->spec, [reader](int /*first*/, const HostArray& whole) { reader->read(whole); }};
  stored.colour = reader->spec.rank() == 3;
  return stored;
}

void write_bmp(const Path& path, const Outgoing& data) {
  data.each_piece([&](const HostArray& picture) {
    const std::uint32_t height = picture.shape()[0];
    const std::uint32_t width = picture.shape()[1];
    const std::uint32_t channels = picture.spec().rank() == 3 ? 3 : 1;
    const std::size_t stride = (std::size_t{width} * channels + 3) / 4 * 4;
    if (stride * height > 2'000'000'000)
      refuse(".bmp cannot hold a picture of {} x {}; use .tif or .npy", width, height);
    const std::uint32_t greys = channels == 1 ? 256 : 0;
    const std::uint32_t start = bmp_file_header + windows_header + 4 * greys;
    const auto size = static_cast<std::uint32_t>(stride * height);
    const std::uint32_t planes_and_bits = 1 | 8 * channels << 16;
    std::vector<std::uint32_t> header{start + size, 0, start, windows_header, width, height, planes_and_bits, 0,
                                      size,         0, 0,     greys,          0};
    for (std::uint32_t grey = 0; grey < greys; ++grey) header.push_back(grey * 0x010101);
    std::string rows(size, '\0');
    for (std::uint32_t y = 0; y < height; ++y) {
      const std::string_view row = as_text(picture.slice(static_cast<int>(height - 1 - y)));
      for (std::size_t at = 0; at < row.size(); at += channels)
        std::reverse_copy(&row[at], &row[at] + channels, &rows[y * stride + at]);
    }
    write_file(path, {"BM", as_text(HostArray::of(header)), rows});
  });
}

}  // namespace opticl::io

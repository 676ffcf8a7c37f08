#include <tiffio.h>

#include <array>
#include <charconv>
#include <cstring>
#include <mutex>

#include "io/formats.hpp"
#include "runtime/fail.hpp"

namespace opticl::io {
namespace {

/// In the order of DType.
constexpr std::array<std::uint16_t, 12> sample_formats{
    SAMPLEFORMAT_UINT,   SAMPLEFORMAT_INT,    SAMPLEFORMAT_UINT,          SAMPLEFORMAT_INT,
    SAMPLEFORMAT_UINT,   SAMPLEFORMAT_INT,    SAMPLEFORMAT_UINT,          SAMPLEFORMAT_INT,
    SAMPLEFORMAT_IEEEFP, SAMPLEFORMAT_IEEEFP, SAMPLEFORMAT_COMPLEXIEEEFP, SAMPLEFORMAT_COMPLEXIEEEFP};

thread_local std::string last_error;

using Tiff = std::unique_ptr<TIFF, decltype(&TIFFClose)>;

Tiff open_tiff(const Path& path, const char* mode) {
  static std::once_flag handlers_set;
  std::call_once(handlers_set, [] {
    TIFFSetWarningHandler(nullptr);
    TIFFSetErrorHandler([](const char*, const char* format, va_list values) {
      std::array<char, 256> text{};
      std::vsnprintf(text.data(), text.size(), format, values);
      if (last_error.empty()) last_error = text.data();
    });
  });
  last_error.clear();
  return {TIFFOpen(path.c_str(), mode), TIFFClose};
}

[[noreturn]] void refuse_damaged() { refuse("the TIFF file is truncated or damaged: {}", last_error); }

bool next_directory(TIFF* tiff) {
  if (TIFFLastDirectory(tiff)) return false;
  if (!TIFFReadDirectory(tiff)) refuse_damaged();
  return true;
}

template <class T>
T field(TIFF* tiff, std::uint32_t tag, T fallback = {}) {
  TIFFGetFieldDefaulted(tiff, tag, &fallback);
  return fallback;
}

/// What one directory of the file holds.
struct Page {
  explicit Page(TIFF* tiff);

  int width;
  int height;
  int samples;  ///< per pixel, as stored
  int channels;
  int bits;
  DType dtype = DType::uint8;
  bool rendered;  ///< palettes, YCbCr and the like are left to libtiff to turn into RGB

  ArraySpec spec() const { return {dtype, channels == 1 ? Shape{height, width} : Shape{height, width, channels}}; }
};

Page::Page(TIFF* tiff)
    : samples(field<std::uint16_t>(tiff, TIFFTAG_SAMPLESPERPIXEL)),
      bits(field<std::uint16_t>(tiff, TIFFTAG_BITSPERSAMPLE)) {
  const Shape shape =
      checked_shape({field<std::uint32_t>(tiff, TIFFTAG_IMAGELENGTH), field<std::uint32_t>(tiff, TIFFTAG_IMAGEWIDTH)});
  height = shape[0];
  width = shape[1];
  const auto meaning = field<std::uint16_t>(tiff, TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK);
  const bool grey = meaning == PHOTOMETRIC_MINISBLACK || meaning == PHOTOMETRIC_MINISWHITE;
  const bool plain = meaning == PHOTOMETRIC_MINISBLACK || meaning == PHOTOMETRIC_RGB || meaning == PHOTOMETRIC_CFA;
  rendered = bits < 8 || (!plain && !(grey && bits > 8));
  if (rendered) {
    channels = grey ? 1 : 3;
    return;
  }
  std::uint16_t extras = 0;
  const std::uint16_t* roles = nullptr;
  TIFFGetField(tiff, TIFFTAG_EXTRASAMPLES, &extras, &roles);
  const bool alpha = extras > 0 && samples > 1 && roles[extras - 1] != EXTRASAMPLE_UNSPECIFIED;
  channels = samples - alpha;
  auto format = field<std::uint16_t>(tiff, TIFFTAG_SAMPLEFORMAT);
  if (format == SAMPLEFORMAT_VOID) format = SAMPLEFORMAT_UINT;
  for (std::size_t i = 0; i < sample_formats.size(); ++i) {
    dtype = static_cast<DType>(i);
    if (sample_formats[i] == format && size_of(dtype) * 8 == bits) return;
  }
  refuse("it has {}-bit samples of TIFF format {}; save it with 8, 16 or 32 bits", bits, format);
}

void render_page(TIFF* tiff, const Page& page, std::byte* out) {
  const HostArray rgba(DType::uint32, {page.height, page.width});
  const auto pixels = rgba.values<std::uint32_t>();
  if (!TIFFReadRGBAImageOriented(tiff, page.width, page.height, pixels.data(), ORIENTATION_TOPLEFT, 1))
    refuse_damaged();
  for (std::size_t i = 0; i < pixels.size(); ++i) std::memcpy(out + i * page.channels, &pixels[i], page.channels);
}

/// Strips are read as tiles of the page's width.
void read_page(TIFF* tiff, const Page& page, std::byte* out) {
  if (page.rendered) return render_page(tiff, page, out);
  const bool tiled = TIFFIsTiled(tiff);
  const bool planar = field<std::uint16_t>(tiff, TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE;
  const std::int64_t rows = tiled
                                ? field<std::uint32_t>(tiff, TIFFTAG_TILELENGTH)
                                : std::min<std::int64_t>(field<std::uint32_t>(tiff, TIFFTAG_ROWSPERSTRIP), page.height);
  const std::int64_t columns = tiled ? field<std::uint32_t>(tiff, TIFFTAG_TILEWIDTH) : page.width;
  const HostArray tile(page.dtype, checked_shape({rows, columns, planar ? 1 : page.samples}));
  const std::int64_t value_bytes = size_of(page.dtype);
  const std::int64_t stored_pixel = tile.shape()[2] * value_bytes;
  const std::int64_t pixel = page.channels * value_bytes;
  const std::int64_t kept = planar ? value_bytes : pixel;
  for (int plane = 0; plane < (planar ? page.channels : 1); ++plane) {
    for (std::int64_t top = 0; top < page.height; top += rows) {
      for (std::int64_t left = 0; left < page.width; left += columns) {
        std::byte* data = tile.bytes().data();
        const tmsize_t got =
            tiled ? TIFFReadEncodedTile(tiff, TIFFComputeTile(tiff, left, top, 0, plane), data, tile.spec().bytes())
                  : TIFFReadEncodedStrip(tiff, TIFFComputeStrip(tiff, top, plane), data, tile.spec().bytes());
        if (got < 0) refuse_damaged();
        const std::int64_t count = std::min(columns, page.width - left);
        for (std::int64_t y = top; y < std::min<std::int64_t>(top + rows, page.height); ++y) {
          const std::byte* from = data + (y - top) * columns * stored_pixel;
          std::byte* to = out + (y * page.width + left) * pixel + plane * value_bytes;
          if (stored_pixel == pixel && kept == pixel) {
            std::memcpy(to, from, count * pixel);
          } else {
            for (std::int64_t x = 0; x < count; ++x) std::memcpy(to + x * pixel, from + x * stored_pixel, kept);
          }
        }
      }
    }
  }
}

/// The whole numbers that follow `key` in a description, up to one of the closing characters.
std::vector<std::int64_t> numbers_after(std::string_view text, std::string_view key, std::string_view closing) {
  const auto at = text.find(key);
  if (at == text.npos) return {};
  text.remove_prefix(at + key.size());
  std::vector<std::int64_t> numbers;
  for (const std::string_view piece : split(text.substr(0, text.find_first_of(closing)), ",[")) {
    if (!piece.empty()) std::from_chars(piece.begin(), piece.end(), numbers.emplace_back());
  }
  return numbers;
}

/// Splits the pages into the axes that tifffile's description gives, where it agrees with them.
Shape leading_axes(const std::string& description, const Shape& page, int pages) {
  if (const auto images = numbers_after(description, "\nimages=", "\n"); images.size() == 1 && images[0] > pages) {
    refuse("ImageJ's description promises {} pages, and {} can be found; save it as BigTIFF or FITS", images[0], pages);
  }
  auto lengths = numbers_after(description, "\"shape\":", "]");
  if (lengths.size() > page.size() && std::equal(page.rbegin(), page.rend(), lengths.rbegin())) {
    lengths.resize(lengths.size() - page.size());
    Shape axes = checked_shape(lengths);
    const std::int64_t promised = ArraySpec{DType::uint8, axes}.count();
    if (promised > pages) refuse("the file is truncated: it promises {} pages, and has {}", promised, pages);
    if (promised == pages) return axes;
  }
  return pages == 1 ? Shape{} : Shape{pages};
}

}  // namespace

Dataset read_tiff(const InputFile& file, const ReadOptions& options) {
  const Tiff owner = open_tiff(file.path(), "rm");
  TIFF* const tiff = owner.get();
  if (!tiff) refuse_damaged();
  const std::string description = field<const char*>(tiff, TIFFTAG_IMAGEDESCRIPTION, "");
  std::vector<std::pair<std::uint64_t, Page>> pages;
  bool compressed = false;
  do {
    const bool thumbnail = field<std::uint32_t>(tiff, TIFFTAG_SUBFILETYPE) & (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK);
    if (thumbnail) continue;
    const ArraySpec spec = pages.emplace_back(TIFFCurrentDirOffset(tiff), Page(tiff)).second.spec();
    if (const ArraySpec first = pages[0].second.spec(); spec != first) {
      refuse("page {} is {}, and page 1 is {}", pages.size(), to_string(spec), to_string(first));
    }
    compressed |= pages.back().second.rendered || field<std::uint16_t>(tiff, TIFFTAG_COMPRESSION) != COMPRESSION_NONE;
  } while (next_directory(tiff));
  if (pages.empty()) refuse("it holds only thumbnails");

  const ArraySpec page = pages[0].second.spec();
  ArraySpec spec{page.dtype, leading_axes(description, page.shape, static_cast<int>(pages.size()))};
  spec.shape.insert(spec.shape.end(), page.shape.begin(), page.shape.end());
  if (!compressed || spec.bytes() / best_compression > file.size()) file.expect(0, spec);
  const HostArray array = allocate(options, spec);
  for (std::size_t i = 0; i < pages.size(); ++i) {
    if (!TIFFSetSubDirectory(tiff, pages[i].first)) refuse_damaged();
    read_page(tiff, pages[i].second, array.bytes().data() + i * page.bytes());
  }
  return {array, page.rank() == 3};
}

void write_tiff(const Path& path, const Dataset& data) {
  const ArraySpec& spec = data.array.spec();
  if (spec.rank() < 2) refuse("TIFF holds pictures, not {}; use .npy", to_string(spec.shape));
  const int channels = data.colour ? spec.length(-1) : 1;
  const int width = spec.length(-1 - data.colour);
  const int height = spec.length(-2 - data.colour);
  const std::int64_t row_bytes = size_of(spec.dtype) * width * channels;
  const std::int64_t strip_rows = std::clamp<std::int64_t>((1 << 20) / row_bytes, 1, height);
  const std::string shape = to_string(spec.shape);
  const std::string description = fmt::format("{{\"shape\": [{}]}}", shape.substr(1, shape.size() - 2));
  const std::vector<std::uint16_t> extras(channels == 3 ? 0 : channels - 1, EXTRASAMPLE_UNSPECIFIED);

  const Tiff owner = open_tiff(path, spec.bytes() > 4'000'000'000 ? "w8" : "w");
  TIFF* const tiff = owner.get();
  const auto require = [](bool succeeded) {
    if (!succeeded) fail("{}: {}", last_error, std::strerror(errno));
  };
  require(tiff != nullptr);
  for (std::int64_t start = 0; start < spec.bytes(); start += row_bytes * height) {
    if (start == 0) TIFFSetField(tiff, TIFFTAG_IMAGEDESCRIPTION, description.c_str());
    TIFFSetField(tiff, TIFFTAG_IMAGEWIDTH, width);
    TIFFSetField(tiff, TIFFTAG_IMAGELENGTH, height);
    TIFFSetField(tiff, TIFFTAG_SAMPLESPERPIXEL, channels);
    TIFFSetField(tiff, TIFFTAG_BITSPERSAMPLE, static_cast<int>(8 * size_of(spec.dtype)));
    TIFFSetField(tiff, TIFFTAG_SAMPLEFORMAT, sample_formats.at(static_cast<int>(spec.dtype)));
    TIFFSetField(tiff, TIFFTAG_PHOTOMETRIC, channels == 3 ? PHOTOMETRIC_RGB : PHOTOMETRIC_MINISBLACK);
    TIFFSetField(tiff, TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG);
    TIFFSetField(tiff, TIFFTAG_ROWSPERSTRIP, static_cast<int>(strip_rows));
    if (!extras.empty()) TIFFSetField(tiff, TIFFTAG_EXTRASAMPLES, static_cast<int>(extras.size()), extras.data());
    for (std::int64_t top = 0; top < height; top += strip_rows) {
      require(TIFFWriteEncodedStrip(tiff, top / strip_rows, &data.array.bytes()[start + top * row_bytes],
                                    std::min(strip_rows, height - top) * row_bytes) >= 0);
    }
    require(TIFFWriteDirectory(tiff));
  }
}

}  // namespace opticl::io

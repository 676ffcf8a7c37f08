#include "io/formats/libtiff.hpp"

#include <cstring>
#include <mutex>
#include <opticl/fail.hpp>

namespace opticl::io::tiff {
namespace {

thread_local std::string complaint;

void keep_complaint(const char* /*module*/, const char* format, va_list values) {
  std::array<char, 256> text{};
  std::vsnprintf(text.data(), text.size(), format, values);
  if (complaint.empty()) complaint = text.data();
}

void render_rows(TIFF* tiff, const Page& page, int first_row, int rows, std::byte* out) {
  const HostArray rgba(DType::uint32, {rows, page.width});
  const auto pixels = rgba.values<std::uint32_t>();
  std::array<char, 1024> message{};
  TIFFRGBAImage image{};
  if (!TIFFRGBAImageBegin(&image, tiff, 1, message.data()))
    refuse("this kind of TIFF cannot be read: {}", message.data());
  image.req_orientation = image.orientation;
  image.row_offset = first_row;
  const bool decoded = TIFFRGBAImageGet(&image, pixels.data(), page.width, rows);
  TIFFRGBAImageEnd(&image);
  if (!decoded) refuse_damaged();
  const std::size_t channels = page.spec().rank() == 3 ? 3 : 1;
  for (std::size_t i = 0; i < pixels.size(); ++i) std::memcpy(out + i * channels, &pixels[i], channels);
}

void read_block(TIFF* tiff, const Page& page, std::uint32_t number, int rows, const HostArray& block) {
  int failed = 0;
  if (TIFFGetStrileOffsetWithErr(tiff, number, &failed) == 0 && !failed) {
    const HostArray fill = HostArray::of<double>({page.fill}).converted(block.dtype());
    return visit(block.dtype(), [&]<class T>(T) { std::ranges::fill(block.values<T>(), fill.values<T>()[0]); });
  }
  const tmsize_t bytes = block.spec().bytes() / page.block_rows * (page.tiled ? page.block_rows : rows);
  if ((page.tiled ? TIFFReadEncodedTile : TIFFReadEncodedStrip)(tiff, number, block.bytes().data(), bytes) < 0)
    refuse_damaged();
}

/// Copies a row of a block into pixels that have all their samples together.
void place_row(const Page& page, const std::byte* from, std::int64_t count, std::byte* to) {
  const std::int64_t value = page.bits / 8;
  if (!page.planar) std::memcpy(to, from, count * page.samples * value);
  for (std::int64_t x = 0; page.planar && x < count; ++x)
    std::memcpy(to + x * page.samples * value, from + x * value, value);
}

void decode_rows(TIFF* tiff, const Page& page, int first_row, int rows, std::byte* out) {
  const HostArray block(page.spec().dtype, {page.block_rows, page.block_columns, page.planar ? 1 : page.samples});
  const std::int64_t value = size_of(block.dtype());
  const std::int64_t block_row_bytes = block.spec().bytes() / page.block_rows;
  const auto decode = [&](int plane, std::int64_t top, std::int64_t left) {
    read_block(tiff, page, page.tiled ? TIFFComputeTile(tiff, left, top, 0, plane) : TIFFComputeStrip(tiff, top, plane),
               static_cast<int>(std::min<std::int64_t>(page.block_rows, page.height - top)), block);
    const std::int64_t bottom = std::min<std::int64_t>(top + page.block_rows, first_row + rows);
    for (std::int64_t y = std::max<std::int64_t>(top, first_row); y < bottom; ++y)
      place_row(page, block.bytes().data() + (y - top) * block_row_bytes,
                std::min<std::int64_t>(page.block_columns, page.width - left),
                out + (((y - first_row) * page.width + left) * page.samples + plane) * value);
  };
  for (int plane = 0; plane < (page.planar ? page.samples : 1); ++plane) {
    for (std::int64_t top = first_row - first_row % page.block_rows; top < first_row + rows; top += page.block_rows) {
      for (std::int64_t left = 0; left < page.width; left += page.block_columns) decode(plane, top, left);
    }
  }
}

}  // namespace

Handle open(const Path& path, const char* mode) {
  complaint.clear();
#if TIFFLIB_VERSION >= 20221213
  // GDAL replaces the library's common handlers.
  const std::unique_ptr<TIFFOpenOptions, decltype(&TIFFOpenOptionsFree)> options(TIFFOpenOptionsAlloc(),
                                                                                 TIFFOpenOptionsFree);
  TIFFOpenOptionsSetWarningHandlerExtR(
      options.get(), [](TIFF*, void*, const char*, const char*, va_list) { return 1; }, nullptr);
  TIFFOpenOptionsSetErrorHandlerExtR(
      options.get(),
      [](TIFF*, void*, const char* module, const char* format, va_list values) {
        keep_complaint(module, format, values);
        return 1;
      },
      nullptr);
#ifdef _WIN32
  return {TIFFOpenWExt(path.c_str(), mode, options.get()), TIFFClose};
#else
  return {TIFFOpenExt(path.c_str(), mode, options.get()), TIFFClose};
#endif
#else
  static std::once_flag handlers_set;
  std::call_once(handlers_set, [] { TIFFSetWarningHandler(nullptr), TIFFSetErrorHandler(keep_complaint); });
  return {TIFFOpen(path.c_str(), mode), TIFFClose};
#endif
}

const std::string& last_error() { return complaint; }

void refuse_damaged() { refuse("the TIFF file is truncated or damaged: {}", complaint); }

Page::Page(TIFF* tiff)
    : directory(TIFFCurrentDirOffset(tiff)),
      samples(field<std::uint16_t>(tiff, TIFFTAG_SAMPLESPERPIXEL)),
      bits(field<std::uint16_t>(tiff, TIFFTAG_BITSPERSAMPLE)),
      photometric(field<std::uint16_t>(tiff, TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK)),
      planar(samples > 1 && field<std::uint16_t>(tiff, TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE),
      tiled(TIFFIsTiled(tiff)) {
  const auto length = [&](std::uint32_t tag) -> std::int64_t { return field<std::uint32_t>(tiff, tag); };
  const Shape shape = checked_shape({length(TIFFTAG_IMAGELENGTH), length(TIFFTAG_IMAGEWIDTH)});
  height = shape[0];
  width = shape[1];
  const Shape block = tiled ? checked_shape({length(TIFFTAG_TILELENGTH), length(TIFFTAG_TILEWIDTH)})
                            : checked_shape({std::min<std::int64_t>(length(TIFFTAG_ROWSPERSTRIP), height), width});
  block_rows = block[0];
  block_columns = block[1];

  const bool plain =
      photometric == PHOTOMETRIC_MINISBLACK || photometric == PHOTOMETRIC_RGB || photometric == PHOTOMETRIC_CFA;
  rendered = bits < 8 || !(plain || (photometric == PHOTOMETRIC_MINISWHITE && bits > 8));
  std::uint16_t extras = 0;
  const std::uint16_t* roles = nullptr;
  TIFFGetField(tiff, TIFFTAG_EXTRASAMPLES, &extras, &roles);
  alpha = !rendered && extras > 0 && samples > 1 && roles[extras - 1] != EXTRASAMPLE_UNSPECIFIED;
  auto format = field<std::uint16_t>(tiff, TIFFTAG_SAMPLEFORMAT);
  if (format == SAMPLEFORMAT_VOID) format = SAMPLEFORMAT_UINT;
  for (std::size_t i = 0; i < sample_formats.size(); ++i) {
    if (sample_formats[i] == format && size_of(static_cast<DType>(i)) * 8 == bits) dtype = static_cast<DType>(i);
  }
}

ArraySpec Page::spec() const {
  const bool grey = photometric == PHOTOMETRIC_MINISBLACK || photometric == PHOTOMETRIC_MINISWHITE;
  const int channels = !rendered ? samples : grey ? 1 : 3;
  return {rendered ? DType::uint8 : dtype.value_or(DType::uint8),
          channels == 1 ? Shape{height, width} : Shape{height, width, channels}};
}

void Page::read(Handles& handles, int first_row, int rows, std::byte* out) const {
  handles.at(directory, [&](TIFF* tiff) { (rendered ? render_rows : decode_rows)(tiff, *this, first_row, rows, out); });
}

void Handles::at(std::uint64_t directory, const std::function<void(TIFF*)>& use) {
  std::unique_lock lock(mutex_);
  Handle handle = idle_.empty() ? open(path_, "rmO") : std::move(idle_.back());
  if (!idle_.empty()) idle_.pop_back();
  lock.unlock();
  complaint.clear();
  TIFF* const tiff = handle.get();
  if (!tiff || (TIFFCurrentDirOffset(tiff) != directory && !TIFFSetSubDirectory(tiff, directory))) refuse_damaged();
  use(tiff);
  lock.lock();
  idle_.push_back(std::move(handle));
}

}  // namespace opticl::io::tiff

#include <png.h>
#include <zlib.h>

#include <cstring>
#include <opticl/fail.hpp>

#include "io/formats.hpp"

namespace opticl::io {
namespace {

/// Deflate's best ratio, for pixels of one bit.
constexpr std::int64_t densest_png = std::int64_t{8} * 1032;

void ignore_png_warning(png_structp /*png*/, png_const_charp /*message*/) {}

std::vector<png_bytep> png_rows(const HostArray& picture) {
  std::vector<png_bytep> rows(picture.shape()[0]);
  const auto bytes = picture.bytes();
  for (std::size_t y = 0; y < rows.size(); ++y)
    rows[y] = reinterpret_cast<png_bytep>(&bytes[y * (bytes.size() / rows.size())]);
  return rows;
}

struct PngReader {
  explicit PngReader(OpenFile opened) : file(std::move(opened)) {
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    png_set_read_fn(png, this, [](png_structp state, png_bytep into, std::size_t count) {
      auto& self = *static_cast<PngReader*>(png_get_io_ptr(state));
      if (self.offset + static_cast<std::int64_t>(count) > self.file->size()) refuse("the file is truncated");
      self.file->read(self.offset, {reinterpret_cast<std::byte*>(into), count});
      self.offset += static_cast<std::int64_t>(count);
    });
  }
  PngReader(const PngReader&) = delete;
  PngReader& operator=(const PngReader&) = delete;
  ~PngReader() { png_destroy_read_struct(&png, &info, nullptr); }

  OpenFile file;
  std::int64_t offset = 0;
  png_structp png = png_create_read_struct(
      PNG_LIBPNG_VER_STRING, nullptr,
      [](png_structp, png_const_charp message) { refuse("the file is damaged: {}", message); }, ignore_png_warning);
  png_infop info = png_create_info_struct(png);
};

}  // namespace

Stored open_png(const OpenFile& file, Palette palette) {
  const auto reader = std::make_shared<PngReader>(file);
  png_structp png = reader->png;
  png_infop info = reader->info;
  png_read_info(png, info);
  const std::int64_t width = png_get_image_width(png, info), height = png_get_image_height(png, info);
  check_density(*file, width, height, densest_png);
  const bool indexed = png_get_color_type(png, info) == PNG_COLOR_TYPE_PALETTE || png_get_bit_depth(png, info) < 8;
  (indexed && palette == Palette::indices ? png_set_packing : png_set_expand)(png);
  png_set_swap(png);
  png_set_interlace_handling(png);
  png_read_update_info(png, info);

  Stored stored{{png_get_bit_depth(png, info) > 8 ? DType::uint16 : DType::uint8, checked_shape({height, width})},
                [reader](int /*first*/, const HostArray& whole) {
                  png_read_image(reader->png, png_rows(whole).data());
                  png_read_end(reader->png, nullptr);
                }};
  const int channels = png_get_channels(png, info);
  if ((stored.colour = channels > 1)) stored.spec.shape.push_back(channels);
  stored.alpha = channels % 2 == 0;
  png_bytep exif = nullptr;
  if (png_uint_32 size = 0; png_get_eXIf_1(png, info, &size, &exif))
    stored.orientation = exif_orientation({reinterpret_cast<const char*>(exif), size});
  return stored;
}

std::string png_bytes(const HostArray& picture) {
  struct Encoder {
    ~Encoder() { png_destroy_write_struct(&png, &info); }
    png_structp png = png_create_write_struct(
        PNG_LIBPNG_VER_STRING, nullptr, [](png_structp, png_const_charp message) { fail("{}", message); },
        ignore_png_warning);
    png_infop info = png_create_info_struct(png);
  } const encoder;
  png_structp png = encoder.png;
  std::string bytes;
  png_set_write_fn(
      png, &bytes,
      [](png_structp state, png_bytep from, std::size_t count) {
        static_cast<std::string*>(png_get_io_ptr(state))->append(reinterpret_cast<const char*>(from), count);
      },
      [](png_structp) {});
  constexpr std::array types{PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GA, PNG_COLOR_TYPE_RGB, PNG_COLOR_TYPE_RGBA};
  const Shape& shape = picture.shape();
  png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
  png_set_IHDR(png, encoder.info, shape[1], shape[0], static_cast<int>(8 * size_of(picture.dtype())),
               types.at(shape.size() > 2 ? shape[2] - 1 : 0), PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT,
               PNG_FILTER_TYPE_DEFAULT);
  // Several times quicker than the defaults, for files a little larger.
  png_set_filter(png, PNG_FILTER_TYPE_BASE, PNG_FILTER_SUB);
  png_set_compression_level(png, Z_BEST_SPEED);
  png_set_compression_strategy(png, Z_RLE);
  png_write_info(png, encoder.info);
  png_set_swap(png);
  png_write_image(png, png_rows(picture).data());
  png_write_end(png, nullptr);
  return bytes;
}

}  // namespace opticl::io

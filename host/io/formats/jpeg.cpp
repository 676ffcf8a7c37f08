#include <cstdio>
// libjpeg's headers need these before them, in this order.
#include <jpeglib.h>
//
#include <jerror.h>

#include <opticl/fail.hpp>

#include "io/formats.hpp"

namespace opticl::io {
namespace {

/// An even block of 64 pixels takes two bits, and may share its colour with three others.
constexpr std::int64_t densest_jpeg = 1024;

[[noreturn]] void refuse_jpeg(j_common_ptr state) {
  if (state->err->msg_code == JWRN_JPEG_EOF) refuse("the file is truncated");
  std::array<char, JMSG_LENGTH_MAX> message{};
  state->err->format_message(state, message.data());
  refuse("the file is damaged or truncated: {}", message.data());
}

struct JpegReader {
  explicit JpegReader(const InputFile& file) : bytes(file.text(0, file.size())) {
    state.err = jpeg_std_error(&errors);
    errors.error_exit = refuse_jpeg;
    // After these warnings the decoder would go on, and make up the pixels that it lacks.
    errors.emit_message = [](j_common_ptr common, int /*level*/) {
      const std::array losses{JWRN_JPEG_EOF, JWRN_HIT_MARKER, JWRN_HUFF_BAD_CODE, JWRN_MUST_RESYNC};
      if (std::ranges::count(losses, common->err->msg_code)) refuse_jpeg(common);
    };
    jpeg_create_decompress(&state);
    jpeg_mem_src(&state, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
  }
  JpegReader(const JpegReader&) = delete;
  JpegReader& operator=(const JpegReader&) = delete;
  ~JpegReader() { jpeg_destroy_decompress(&state); }

  void read(const HostArray& picture) {
    jpeg_start_decompress(&state);
    std::vector<JSAMPLE> inks(state.out_color_space == JCS_CMYK ? std::size_t{4} * state.output_width : 0);
    while (state.output_scanline < state.output_height) {
      JSAMPLE* const row = picture.slice(static_cast<int>(state.output_scanline)).values<JSAMPLE>().data();
      JSAMPLE* into = inks.empty() ? row : inks.data();
      jpeg_read_scanlines(&state, &into, 1);
      // Inks are stored as the light that they leave.
      for (std::size_t i = 0; i < inks.size() / 4 * 3; ++i)
        row[i] = inks[i / 3 * 4 + i % 3] * inks[i / 3 * 4 + 3] / 255;
    }
    jpeg_finish_decompress(&state);
  }

  std::string bytes;
  jpeg_error_mgr errors{};
  jpeg_decompress_struct state{};
};

struct JpegWriter {
  JpegWriter() {
    state.err = jpeg_std_error(&errors);
    errors.error_exit = [](j_common_ptr /*common*/) { fail("the picture cannot be encoded"); };
    jpeg_create_compress(&state);
    jpeg_mem_dest(&state, &bytes, &size);
  }
  JpegWriter(const JpegWriter&) = delete;
  JpegWriter& operator=(const JpegWriter&) = delete;
  ~JpegWriter() {
    // This brings `bytes` up to date, even after an error.
    state.dest->term_destination(&state);
    jpeg_destroy_compress(&state);
    std::free(bytes);
  }

  std::string_view encode(const HostArray& picture) {
    constexpr int quality = 95;
    state.image_height = picture.shape()[0];
    state.image_width = picture.shape()[1];
    state.input_components = picture.spec().rank() == 3 ? 3 : 1;
    state.in_color_space = picture.spec().rank() == 3 ? JCS_RGB : JCS_GRAYSCALE;
    jpeg_set_defaults(&state);
    jpeg_set_quality(&state, quality, TRUE);
    jpeg_start_compress(&state, TRUE);
    for (int y = 0; y < picture.shape()[0]; ++y) {
      JSAMPLE* row = picture.slice(y).values<JSAMPLE>().data();
      jpeg_write_scanlines(&state, &row, 1);
    }
    jpeg_finish_compress(&state);
    return {reinterpret_cast<const char*>(bytes), size};
  }

  jpeg_error_mgr errors{};
  jpeg_compress_struct state{};
  unsigned char* bytes = nullptr;
  unsigned long size = 0;
};

}  // namespace

void write_jpeg(const Path& path, const Outgoing& data) {
  data.each_piece([&](const HostArray& picture) {
    if (std::max(picture.shape()[0], picture.shape()[1]) > JPEG_MAX_DIMENSION)
      refuse(".jpg cannot hold a picture of {} x {}; use .tif or .npy", picture.shape()[1], picture.shape()[0]);
    write_file(path, {JpegWriter().encode(picture)});
  });
}

Stored open_jpeg(const OpenFile& file) {
  using namespace std::string_view_literals;
  const auto reader = std::make_shared<JpegReader>(*file);
  jpeg_decompress_struct& state = reader->state;
  jpeg_save_markers(&state, JPEG_APP0 + 1, 0xffff);
  jpeg_read_header(&state, TRUE);
  check_density(*file, state.image_width, state.image_height, densest_jpeg);
  if (state.num_components == 2 || state.num_components > 4)
    refuse("it has {} colour components", state.num_components);
  Stored stored{{DType::uint8, checked_shape({state.image_height, state.image_width})},
                [reader](int /*first*/, const HostArray& whole) { reader->read(whole); }};
  if ((stored.colour = state.num_components > 1)) stored.spec.shape.push_back(3);
  for (jpeg_saved_marker_ptr marker = state.marker_list; marker; marker = marker->next) {
    const std::string_view block(reinterpret_cast<const char*>(marker->data), marker->data_length);
    if (block.starts_with("Exif\0\0"sv)) stored.orientation = exif_orientation(block.substr(6));
  }
  return stored;
}

}  // namespace opticl::io

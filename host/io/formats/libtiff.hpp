#pragma once

#include <tiffio.h>

#include "io/formats.hpp"

namespace opticl::io::tiff {

/// In the order of DType.
constexpr std::array<std::uint16_t, 12> sample_formats{
    SAMPLEFORMAT_UINT,   SAMPLEFORMAT_INT,    SAMPLEFORMAT_UINT,          SAMPLEFORMAT_INT,
    SAMPLEFORMAT_UINT,   SAMPLEFORMAT_INT,    SAMPLEFORMAT_UINT,          SAMPLEFORMAT_INT,
    SAMPLEFORMAT_IEEEFP, SAMPLEFORMAT_IEEEFP, SAMPLEFORMAT_COMPLEXIEEEFP, SAMPLEFORMAT_COMPLEXIEEEFP};

using Handle = std::unique_ptr<TIFF, decltype(&TIFFClose)>;

/// Null if it cannot be opened.
Handle open(const Path& path, const char* mode);
/// libtiff's first complaint on this thread since `open`.
const std::string& last_error();
[[noreturn]] void refuse_damaged();

template <class T>
T field(TIFF* tiff, std::uint32_t tag, T fallback = {}) {
  TIFFGetFieldDefaulted(tiff, tag, &fallback);
  return fallback;
}

/// What one directory of a file holds.
struct Page {
  explicit Page(TIFF* tiff);

  /// (H, W[, samples]).
  ArraySpec spec() const;
  /// Decodes rows into `out`, through a handle of its own, so that any thread may call.
  void read(const Path& path, int first_row, int rows, std::byte* out) const;

  std::uint64_t directory;
  int width, height, samples, bits, photometric;
  /// Of a strip or a tile.
  int block_rows, block_columns;
  /// Empty for samples of a size that arrays lack.
  std::optional<DType> dtype;
  bool planar, tiled, alpha = false;
  /// Palettes, CMYK, bitmaps and the like are left to libtiff to turn into RGB or grey.
  bool rendered = false;
  /// What the blocks that a sparse file leaves out stand for.
  double fill = 0;
};

}  // namespace opticl::io::tiff

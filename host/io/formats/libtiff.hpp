#pragma once

#include <tiffio.h>

#include <mutex>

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

/// Handles of one file for several threads. They are used again, since a new one walks through all directories to find
/// any but the first.
class Handles {
 public:
  explicit Handles(Path path) : path_(std::move(path)) {}

  /// Calls `use` with a handle that is at that directory.
  void at(std::uint64_t directory, const std::function<void(TIFF*)>& use);

 private:
  Path path_;
  std::mutex mutex_;
  std::vector<Handle> idle_;
};

/// What one directory of a file holds.
struct Page {
  explicit Page(TIFF* tiff);

  /// (H, W[, samples]).
  ArraySpec spec() const;
  /// Decodes rows into `out`. Any thread may call.
  void read(Handles& handles, int first_row, int rows, std::byte* out) const;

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

/// What tifffile, ImageJ or OME recorded in the first page's description.
struct Recorded {
  Shape shape;
  /// A letter for each axis, if there are any.
  std::string axes;
  /// Voxel sizes, times and the channels' names.
  Metadata metadata;
  /// It may speak of pages in other files too.
  bool spans_files = false;
};

/// `resolution` is the pixels in a unit along x and y.
Recorded recorded_in(const std::string& description, const ArraySpec& page, Xy resolution, bool wants_series);
std::string description_of(const Outgoing& data);

}  // namespace opticl::io::tiff

#pragma once

#include <opticl/array.hpp>
#include <opticl/georeference.hpp>

namespace opticl {

/// An (H, W, bands) array that need not fit in memory.
struct Raster {
  ArraySpec spec;
  /// Its georeference; NODATA1, NODATA2... for the bands; and in ALPHA the number of a band that is 0 without data.
  Header header;
  /// Fills an array of (rows, W, bands), in the raster's type, from a row on.
  std::function<void(int first_row, const HostArray& rows)> read;
};

}  // namespace opticl

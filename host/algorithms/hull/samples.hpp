#pragma once

#include "algorithms/hull/bands.hpp"
#include "algorithms/hull/facets.hpp"

namespace opticl::hull {

struct ClassSpectra {
  int label = 0;
  std::int64_t pixels = 0;
  std::vector<Spectrum> spectra;
};

/// The training pixels of a raster.
class Samples {
 public:
  /// Refuses labels that are no classes, and a raster without any.
  Samples(const Raster& labels, const Bands& bands);

  int largest_label() const { return largest_label_; }
  /// Those with data, sorted by label. It reads only the strips that have training pixels.
  /// With `ends_only` it leaves out many that lie between others.
  std::vector<ClassSpectra> spectra(const Raster& raster, const std::vector<int>& used, bool ends_only) const;

 private:
  /// Pixels of one label that follow each other in a row.
  struct Run {
    int x, length, label;
  };

  Bands bands_;
  int strip_rows_, largest_label_ = 0;
  std::vector<std::vector<Run>> rows_;
};

}  // namespace opticl::hull

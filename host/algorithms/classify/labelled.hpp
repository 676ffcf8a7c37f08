#pragma once

#include "algorithms/hull/bands.hpp"

namespace opticl::classify {

using hull::Bands;

/// Which bands of a raster count, from 0, and which pixels have data in them.
struct Features {
  Macros macros() const;
  int count() const { return static_cast<int>(used.size()); }

  Bands bands;
  std::vector<int> used;
  /// Otherwise one band that is not nodata is enough.
  bool needs_all = true;
  /// Those that are missing are NaN.
  bool takes_missing = false;
};

/// Pixels drawn from each class.
struct Sample {
  /// For each class, its pixels' features one pixel after another.
  std::vector<std::vector<float>> classes;
  /// For each class, the share of its pixels that were drawn.
  std::vector<double> shares;
  int features = 0;
  bool whole_numbers = false;
};

/// The pixels of a raster that have a class. Its memory is bounded, however many they are.
class Labelled {
 public:
  struct Pixel {
    /// Among `labels`.
    int index;
    std::int64_t position;
    std::span<const float> features;
  };
  /// It is called from several threads, but for each class from one, in the order of the pixels.
  using Visitor = std::function<void(const Pixel&)>;

  /// Refuses labels that are no classes, and a raster without any.
  Labelled(Labels labels, const Bands& bands);
  /// All pixels, as one class.
  explicit Labelled(const Bands& bands);

  /// Ascending.
  const std::vector<int>& labels() const { return labels_; }
  const std::map<int, std::string>& names() const { return source_.names; }
  /// Those that a label raster's file gives.
  const std::map<int, std::string>& legend() const { return legend_.names; }
  const std::vector<std::int64_t>& sizes() const { return sizes_; }

  std::vector<std::string> warnings() const;
  const std::vector<std::string>& notes() const { return source_.notes; }
  /// Drops the pixels that are labelled there too, unless all are, and says how many those are.
  std::int64_t leave_out(const Labelled& other);

  /// Visits those with data; of a class with more than `most`, a random choice of about so many. It reads only the
  /// strips that have labels.
  void visit(const Raster& raster, const Features& features, const Visitor& visitor, std::int64_t most = INT64_MAX,
             int seed = 0) const;
  Sample sample(const Raster& raster, const Features& features, int most, int seed) const;

 private:
  /// Pixels of one label that follow each other in a row.
  struct Run {
    int x, length, label;
  };
  using Rows = std::vector<std::vector<Run>>;

  Rows read_runs(int first_row) const;
  Rows runs_of(int strip) const;
  void count_runs();

  Labels source_;
  Legend legend_ = source_.raster.metadata.legend.value_or(Legend());
  Bands bands_;
  int strip_rows_;
  std::vector<int> labels_;
  std::vector<std::int64_t> sizes_;
  /// The first strips, which need no second reading.
  std::vector<Rows> kept_;
  const Labelled* left_out_ = nullptr;
};

}  // namespace opticl::classify

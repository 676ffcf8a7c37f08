#include "algorithms/hull/samples.hpp"

#include <bit>
#include <cmath>
#include <opticl/fail.hpp>
#include <utility>

#include "runtime/parallel.hpp"

namespace opticl::hull {
namespace {

constexpr std::int64_t most_training_pixels = 1 << 25;

/// Of spectra that differ only in their first band, only the two at the ends can be corners of a hull.
class Ends {
 public:
  void add(const Spectrum& spectrum) {
    if (ends_.size() >= places_.size()) {
      places_.assign(std::max<std::size_t>(4 * places_.size(), 64), -1);
      for (int i = 0; i < std::ssize(ends_); i += 2) place_of(ends_[i]) = i;
    }
    int& place = place_of(spectrum);
    if (place < 0) place = static_cast<int>(ends_.size()), ends_.insert(ends_.end(), 2, spectrum);
    ends_[place][0] = std::min(ends_[place][0], spectrum[0]);
    ends_[place + 1][0] = std::max(ends_[place + 1][0], spectrum[0]);
  }

  std::vector<Spectrum> taken() { return std::move(ends_); }

 private:
  int& place_of(const Spectrum& spectrum) {
    const auto others = std::span(spectrum).subspan<1>();
    std::uint64_t hash = 0;
    for (const float value : others)
      hash = (hash ^ hash >> 32 ^ std::bit_cast<std::uint32_t>(value)) * 0x9e3779b97f4a7c15;
    for (std::size_t slot = hash >> 32;; ++slot) {
      int& place = places_[slot & (places_.size() - 1)];
      if (place < 0 || std::equal(others.begin(), others.end(), ends_[place].begin() + 1)) return place;
    }
  }

  std::vector<Spectrum> ends_;
  /// An open hash table of indices into those.
  std::vector<int> places_;
};

struct Gatherer {
  ClassSpectra found;
  Ends ends;
};

}  // namespace

Samples::Samples(const Raster& labels, const Bands& bands)
    : bands_(bands),
      strip_rows_(static_cast<int>(std::clamp<std::int64_t>((128 << 20) / bands.rows(1).bytes(), 1, bands.height))),
      rows_(bands.height) {
  if (labels.spec.shape != Shape{bands.height, bands.width, 1})
    refuse("a label raster must be one band of {} x {}, and this is {}", bands.width, bands.height,
           to_string(labels.spec.shape));
  const double nodata = header_number(labels.header, {"NODATA1"}).value_or(0);
  std::int64_t count = 0;
  for (int first = 0; first < bands.height; first += strip_rows_) {
    const HostArray part(labels.spec.dtype, {std::min(strip_rows_, bands.height - first), bands.width, 1});
    labels.read(first, part);
    parallel_for(part.shape()[0], [&](std::size_t y) {
      const HostArray row = part.slice(static_cast<int>(y)).converted(DType::float64);
      std::vector<Run>& runs = rows_[first + y];
      int x = -1;
      for (const double label : row.values<double>()) {
        if (++x, label == 0 || label == nodata || !std::isfinite(label)) continue;
        if (label < 1 || label > 65535 || label != std::floor(label))
          refuse("classes are whole numbers from 1 to 65535, and one is {}", label);
        if (runs.empty() || runs.back().label != label || runs.back().x + runs.back().length != x)
          runs.push_back({x, 0, static_cast<int>(label)});
        ++runs.back().length;
      }
    });
    for (const auto& runs : std::span(rows_).subspan(first, part.shape()[0])) {
      for (const Run& run : runs) count += run.length, largest_label_ = std::max(largest_label_, run.label);
    }
    if (count > most_training_pixels) refuse("the limit is 2^25 training pixels");
  }
  if (count == 0) refuse("it labels no pixel of the raster; check that they cover the same ground");
}

std::vector<ClassSpectra> Samples::spectra(const Raster& raster, const std::vector<int>& used, bool ends_only) const {
  const auto add_run = [&](const HostArray& row, const Run& run, Gatherer& gatherer) {
    visit(row.dtype(), [&]<class T>(T) {
      if constexpr (std::is_arithmetic_v<T>) {
        const std::span<const T> values = row.values<T>();
        for (std::int64_t x = run.x; x < run.x + run.length; ++x) {
          const auto value = [&](int band) { return static_cast<float>(values[x * bands_.count + band]); };
          const auto is_known = [&](int band) { return value(band) != static_cast<float>(bands_.nodata[band]); };
          const auto is_finite = [&](int band) { return std::isfinite(value(band)); };
          if (std::ranges::none_of(used, is_known) || !std::ranges::all_of(used, is_finite) ||
              (bands_.alpha >= 0 && value(bands_.alpha) == 0))
            continue;
          Spectrum spectrum{};
          std::ranges::transform(used, spectrum.begin(), value);
          ends_only ? gatherer.ends.add(spectrum) : gatherer.found.spectra.push_back(spectrum);
          ++gatherer.found.pixels;
        }
      }
    });
  };
  std::map<int, Gatherer> classes;
  for (const auto& runs : rows_) {
    for (const Run& run : runs) classes[run.label].found.label = run.label;
  }
  // Each thread takes some of the classes, so that nothing needs merging.
  const int shares = std::min<int>(usable_cores(), static_cast<int>(classes.size()));
  std::vector<Gatherer*> gatherers(largest_label_ + 1);
  std::vector<int> share_of(largest_label_ + 1);
  for (int i = 0; auto& [label, gatherer] : classes) gatherers[label] = &gatherer, share_of[label] = i++ % shares;
  const HostArray strip(bands_.rows(strip_rows_));
  for (int first = 0; first < bands_.height; ++first) {
    if (rows_[first].empty()) continue;
    const int rows = std::min(strip_rows_, bands_.height - first);
    raster.read(first, strip.slices(0, rows));
    parallel_for(shares, [&](std::size_t share) {
      for (int y = 0; y < rows; ++y) {
        const HostArray row = strip.slice(y);
        for (const Run& run : rows_[first + y]) {
          if (std::cmp_equal(share_of[run.label], share)) add_run(row, run, *gatherers[run.label]);
        }
      }
    });
    first += rows - 1;
  }
  std::vector<ClassSpectra> sorted;
  for (auto& [label, gatherer] : classes) {
    if (ends_only) gatherer.found.spectra = gatherer.ends.taken();
    if (gatherer.found.pixels > 0) sorted.push_back(std::move(gatherer.found));
  }
  if (sorted.empty()) refuse("all training pixels are without data");
  return sorted;
}

}  // namespace opticl::hull

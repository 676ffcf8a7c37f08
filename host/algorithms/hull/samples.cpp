#include "algorithms/hull/samples.hpp"

#include <bit>
#include <cmath>
#include <opticl/fail.hpp>
#include <opticl/integers.hpp>

#include "runtime/parallel.hpp"

namespace opticl::hull {
namespace {

constexpr std::int64_t most_training_pixels = 1 << 25;
constexpr int rows_per_task = 64;

/// By hashing, since sorting would take most of the training's time.
void keep_distinct(std::vector<Spectrum>& spectra) {
  std::vector<int> places(std::bit_ceil(2 * spectra.size() + 1), -1);
  const std::size_t mask = places.size() - 1;
  int kept = 0;
  for (const Spectrum spectrum : spectra) {
    std::size_t slot =
        std::hash<std::string_view>()({reinterpret_cast<const char*>(&spectrum), sizeof spectrum}) & mask;
    while (places[slot] >= 0 && spectra[places[slot]] != spectrum) slot = (slot + 1) & mask;
    if (places[slot] < 0) places[slot] = kept, spectra[kept++] = spectrum;
  }
  spectra.resize(kept);
}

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

std::vector<ClassSpectra> Samples::spectra(const Raster& raster, const std::vector<int>& used, bool distinct) const {
  using Classes = std::map<int, ClassSpectra>;
  const auto add_run = [&](std::span<const float> row, const Run& run, ClassSpectra& found) {
    for (std::int64_t x = run.x; x < run.x + run.length; ++x) {
      const auto pixel = row.subspan(x * bands_.count);
      const auto is_known = [&](int band) { return pixel[band] != static_cast<float>(bands_.nodata[band]); };
      const auto is_finite = [&](int band) { return std::isfinite(pixel[band]); };
      if (std::ranges::none_of(used, is_known) || !std::ranges::all_of(used, is_finite) ||
          (bands_.alpha >= 0 && pixel[bands_.alpha] == 0))
        continue;
      std::ranges::transform(used, found.spectra.emplace_back().begin(), [&](int band) { return pixel[band]; });
      ++found.pixels;
    }
  };
  Classes all;
  for (int first = 0; first < bands_.height; ++first) {
    if (rows_[first].empty()) continue;
    const HostArray part(bands_.rows(std::min(strip_rows_, bands_.height - first)));
    raster.read(first, part);
    const int rows = part.shape()[0];
    std::vector<Classes> shares(divide_up(rows, rows_per_task));
    parallel_for(shares.size(), [&](std::size_t task) {
      const int top = static_cast<int>(task) * rows_per_task;
      for (int y = top; y < std::min(top + rows_per_task, rows); ++y) {
        if (rows_[first + y].empty()) continue;
        const HostArray row = part.slice(y).converted(DType::float32);
        for (const Run& run : rows_[first + y]) add_run(row.values<float>(), run, shares[task][run.label]);
      }
      for (auto& [label, found] : shares[task]) {
        if (distinct) keep_distinct(found.spectra);
      }
    });
    for (const Classes& share : shares) {
      for (const auto& [label, found] : share) {
        all[label].label = label, all[label].pixels += found.pixels;
        all[label].spectra.insert(all[label].spectra.end(), found.spectra.begin(), found.spectra.end());
      }
    }
    first += rows - 1;
  }
  std::vector<ClassSpectra> sorted;
  for (auto& [label, found] : all) {
    if (found.pixels > 0) sorted.push_back(std::move(found));
  }
  if (sorted.empty()) refuse("all training pixels are without data");
  if (distinct) parallel_for(sorted.size(), [&](std::size_t i) { keep_distinct(sorted[i].spectra); });
  return sorted;
}

}  // namespace opticl::hull

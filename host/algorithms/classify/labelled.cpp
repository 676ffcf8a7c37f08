#include "algorithms/classify/labelled.hpp"

#include <cmath>
#include <numeric>
#include <opticl/fail.hpp>
#include <utility>

#include "platform/parallel.hpp"

namespace opticl::classify {
namespace {

constexpr int most_label = 65535;
constexpr std::size_t most_kept_runs = 1 << 20;

int strip_rows_for(const Bands& bands) {
  return static_cast<int>(std::clamp<std::int64_t>(
      std::min<std::int64_t>((128 << 20) / bands.rows(1).bytes(), (8 << 20) / bands.width), 1, bands.height));
}

/// From 0 to 1, and the same in whatever order the pixels come.
double draw_at(std::int64_t position, int seed) {
  auto bits = static_cast<std::uint64_t>(position) + (static_cast<std::uint64_t>(seed) << 48);
  for (int round = 0; round < 3; ++round) bits = (bits ^ bits >> 31) * 0x9e3779b97f4a7c15 + 1;
  return static_cast<double>(bits >> 11) * 0x1p-53;
}

template <class T>
bool read_features(std::span<const T> pixel, const Features& features, std::vector<float>& values) {
  const Bands& bands = features.bands;
  int known = 0;
  for (int k = 0; k < features.count(); ++k) {
    values[k] = static_cast<float>(pixel[features.used[k]]);
    const bool is_known = std::isfinite(values[k]) && pixel[features.used[k]] != bands.nodata[features.used[k]];
    if (!std::isfinite(values[k]) && !features.takes_missing) return false;
    if (!is_known && features.takes_missing) values[k] = NAN;
    known += is_known;
  }
  return known >= (features.needs_all ? features.count() : 1) && (bands.alpha < 0 || pixel[bands.alpha] != 0);
}

}  // namespace

Macros Features::macros() const {
  Macros macros = bands.macros();
  macros.insert({{"USED", count()},
                 {"USED_BANDS", used},
                 {"LEAST_KNOWN", needs_all ? count() : 1},
                 {"TAKES_MISSING", takes_missing}});
  return macros;
}

Labelled::Labelled(Labels labels, const Bands& bands)
    : source_(std::move(labels)), bands_(bands), strip_rows_(strip_rows_for(bands)) {
  if (source_.raster.spec.shape != Shape{bands.height, bands.width, 1})
    refuse("a label raster must be one band of {} x {}, and this is {}", bands.width, bands.height,
           to_string(source_.raster.spec.shape));
  count_runs();
  if (labels_.empty()) refuse("it labels no pixel of the raster; check that they cover the same ground");
  if (labels_.front() == 0 && labels_.back() == most_label)
    refuse("0 and {} are both classes, which leaves no number for unknown", most_label);
}

void Labelled::count_runs() {
  labels_.clear();
  sizes_.clear();
  kept_.clear();
  std::vector<std::int64_t> sizes(most_label + 1);
  std::size_t run_count = 0;
  for (int first = 0; first < bands_.height; first += strip_rows_) {
    Rows rows = read_runs(first);
    for (const auto& runs : rows) {
      run_count += runs.size();
      for (const Run& run : runs) sizes[run.label] += run.length;
    }
    if (run_count <= most_kept_runs) kept_.push_back(std::move(rows));
  }
  for (int label = 0; label <= most_label; ++label) {
    if (sizes[label] == 0) continue;
    labels_.push_back(label);
    sizes_.push_back(sizes[label]);
  }
}

std::int64_t Labelled::leave_out(const Labelled& other) {
  const std::int64_t all = std::reduce(sizes_.begin(), sizes_.end());
  left_out_ = &other;
  count_runs();
  const std::int64_t left = std::reduce(sizes_.begin(), sizes_.end());
  if (left > 0) return all - left;
  left_out_ = nullptr;
  count_runs();
  return all;
}

std::vector<std::string> Labelled::warnings() const {
  std::vector<std::string> warnings = source_.raster.warnings ? source_.raster.warnings() : std::vector<std::string>();
  if (labels_.front() == 0 && source_.names.empty() &&
      10 * sizes_.front() > 9 * std::reduce(sizes_.begin(), sizes_.end()))
    warnings.emplace_back(
        "nearly all labels are 0, which is a class here; if it means unlabelled, declare it as the nodata value");
  return warnings;
}

Labelled::Rows Labelled::runs_of(int strip) const {
  return strip < std::ssize(kept_) ? kept_[strip] : read_runs(strip * strip_rows_);
}

Labelled::Labelled(const Bands& bands)
    : bands_(bands), strip_rows_(strip_rows_for(bands)), labels_{1}, sizes_{std::int64_t{bands.width} * bands.height} {}

Labelled::Rows Labelled::read_runs(int first_row) const {
  Rows rows(std::min(strip_rows_, bands_.height - first_row));
  const Raster& labels = source_.raster;
  if (!labels.read) return Rows(rows.size(), {Run{0, bands_.width, 1}});
  const double stated = labels.metadata.band(0).nodata.value_or(0), nodata = std::isnan(stated) ? 0 : stated;
  const HostArray part(labels.spec.dtype, {static_cast<int>(rows.size()), bands_.width, 1});
  labels.read(first_row, part);
  const Rows unwanted = left_out_ ? left_out_->runs_of(first_row / strip_rows_) : Rows(rows.size());
  parallel_for(rows.size(), [&](std::size_t y) {
    const HostArray row(DType::float64, {bands_.width, 1});
    part.slice(static_cast<int>(y)).copy_to(row);
    for (const Run& run : unwanted[y]) std::fill_n(&row.values<double>()[run.x], run.length, NAN);
    std::vector<Run>& runs = rows[y];
    for (int x = 0; x < bands_.width; ++x) {
      const double label = row.values<double>()[x];
      if (label == nodata || !std::isfinite(label)) continue;
      if (label < 0 || label > most_label || label != std::floor(label))
        refuse("classes are whole numbers from 0 to {}, and one is {}", most_label, label);
      if (runs.empty() || runs.back().label != label || runs.back().x + runs.back().length != x)
        runs.push_back({x, 0, static_cast<int>(label)});
      ++runs.back().length;
    }
  });
  return rows;
}

void Labelled::visit(const Raster& raster, const Features& features, const Visitor& visitor, std::int64_t most,
                     int seed) const {
  std::vector<int> index_of(labels_.back() + 1);
  for (int i = 0; i < std::ssize(labels_); ++i) index_of[labels_[i]] = i;
  const auto visit_run = [&]<class T>(std::span<const T> row, int y, const Run& run, std::vector<float>& values) {
    const int index = index_of[run.label];
    const double chance = static_cast<double>(most) / static_cast<double>(sizes_[index]);
    for (std::int64_t x = run.x; x < run.x + run.length; ++x) {
      const std::int64_t position = std::int64_t{y} * bands_.width + x;
      if ((chance >= 1 || draw_at(position, seed) < chance) &&
          read_features(row.subspan(x * bands_.count), features, values))
        visitor({index, position, values});
    }
  };
  const std::size_t shares = std::min<std::size_t>(usable_cores(), labels_.size());
  const HostArray strip(bands_.rows(strip_rows_));
  for (int first = 0, number = 0; first < bands_.height; first += strip_rows_, ++number) {
    const Rows rows = runs_of(number);
    int top = 0, end = static_cast<int>(rows.size());
    while (top < end && rows[top].empty()) ++top;
    while (top < end && rows[end - 1].empty()) --end;
    if (top == end) continue;
    raster.read(first + top, strip.slices(0, end - top));
    parallel_for(shares, [&](std::size_t share) {
      std::vector<float> values(features.count());
      opticl::visit(strip.dtype(), [&]<class T>(T) {
        if constexpr (std::is_arithmetic_v<T>) {
          for (int y = top; y < end; ++y) {
            const std::span<const T> row = strip.slice(y - top).values<T>();
            for (const Run& run : rows[y]) {
              if (index_of[run.label] % shares == share) visit_run(row, first + y, run, values);
            }
          }
        }
      });
    });
  }
}

Sample Labelled::sample(const Raster& raster, const Features& features, int most, int seed) const {
  Sample sample{std::vector<std::vector<float>>(labels_.size()), {}, features.count(), is_integer(bands_.dtype)};
  const auto keep = [&](const Pixel& pixel) {
    sample.classes[pixel.index].insert(sample.classes[pixel.index].end(), pixel.features.begin(), pixel.features.end());
  };
  visit(raster, features, keep, most, seed);
  for (const std::int64_t size : sizes_) sample.shares.push_back(std::min(most / static_cast<double>(size), 1.0));
  return sample;
}

}  // namespace opticl::classify

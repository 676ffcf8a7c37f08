#include "algorithms/classify/classifier.hpp"

#include <opticl/fail.hpp>
#include <opticl/integers.hpp>

#include "algorithms/common/records.hpp"

namespace opticl::classify {
namespace {

constexpr int most_smoothed_classes = 1024;

}  // namespace

int unknown_label(const std::vector<int>& labels, DType type) {
  return labels.front() > 0 ? 0 : type == DType::uint8 ? 255 : 65535;
}

Classifier::Classifier(const Device& device, const Model& model, const Features& features, DType label_type,
                       int unknown, const ClassifyOptions& options)
    : device_(device),
      width_(features.bands.width),
      height_(features.bands.height),
      classes_(static_cast<int>(model.labels.size())),
      radius_(options.smooth),
      keeps_shares_(options.smooth > 0 || options.probabilities),
      labels_(put_records(device, model.labels)),
      counts_(device.allocate(DType::uint32, {static_cast<int>(model.labels.size()) + 3})) {
  const Tables tables = model.tables();
  cost_ = tables.cost + 30.0 * features.count() + (keeps_shares_ ? 40.0 * classes_ : 0);
  if (!tables.numbers.empty()) numbers_ = put_records(device, tables.numbers);
  if (!tables.indices.empty()) indices_ = put_records(device, tables.indices);
  // A value is strange if it lies further from the training's range than that is wide, or, on the side of 0, ten times
  // nearer to 0.
  std::vector<std::array<float, 2>> bounds(features.count(), {-INFINITY, INFINITY});
  for (std::size_t k = 0; k < model.lowest.size(); ++k) {
    const float low = model.lowest[k], high = model.highest[k], span = high - low;
    if (span > 0) bounds[k] = {low > 0 ? std::max(low - span, low / 10) : low - span, high + span};
  }
  bounds_ = put_records(device, bounds);
  const Macros common{{"LABEL", label_type},
                      {"UNKNOWN_LABEL", unknown},
                      {"CLASSES", classes_},
                      {"GROUP", device.group_size("classify.group", 128)}};
  if (Sorter::suits(device, model, tables, features)) {
    sorter_.emplace(device, tables, features);
    pixels_each_ = device.tuned("classify.box_pixels", 1);
  }
  Macros macros = features.macros();
  macros.insert(common.begin(), common.end());
  macros.insert({{"EACH", pixels_each_},
                 {"SORTED", sorter_.has_value()},
                 {"MOST_TREES", sorter_ ? round_up(tables.indices[0], 256) : 0},
                 {"SHARES", keeps_shares_},
                 {"MIXED_LEAVES", model.method == ClassMethod::forest && !tables.numbers.empty()}});
  kernel_ = device.program(tables.file, macros).kernel("classify");
  if (radius_ == 0) return;
  if (classes_ > most_smoothed_classes)
    refuse("`smooth` takes up to {} classes, not {}", most_smoothed_classes, classes_);
  const Program program = device.program("classify/smooth.cl", common);
  sum_ = program.kernel("sum_columns", {256});
  choose_ = program.kernel("choose_smoothed");
  smoothed_counts_ = device.allocate(DType::uint32, {classes_});
}

int Classifier::bytes_per_pixel() const {
  return 6 + (sorter_ ? Sorter::bytes_per_pixel : 0) + (radius_ > 0 ? 12 : keeps_shares_ ? 4 : 0) * classes_;
}

Classifier::Rows Classifier::enqueue(Queue& queue, const DeviceArray& strip, Rows rows, const Maps& maps) {
  if (radius_ > 0 && (ring_.empty() || ring_.shape()[0] < std::min(rows.count + 2 * radius_, height_))) {
    ring_ = device_.allocate(DType::float32, {std::min(rows.count + 2 * radius_, height_), width_, classes_});
    sums_ = device_.allocate(DType::float32, {std::min(rows.count + radius_, height_), width_, classes_});
  }
  const std::int64_t pixels = std::int64_t{rows.count} * width_;
  const DeviceArray order = sorter_ ? sorter_->enqueue(queue, strip, static_cast<int>(pixels)) : DeviceArray();
  queue.fill(counts_);
  queue.launch(kernel_,
               costing(pixels_each_ * cost_, kernel_.groups({divide_up(pixels, pixels_each_ * kernel_.group().x)})),
               strip, pixels, order, numbers_, indices_, labels_, bounds_, maps.labels, maps.confidence,
               radius_ > 0 ? ring_ : maps.probabilities, radius_ > 0 ? std::int64_t{rows.first} * width_ : 0,
               radius_ > 0 ? std::int64_t{ring_.shape()[0]} * width_ : pixels, counts_);
  return radius_ > 0 ? smooth(queue, rows, maps) : rows;
}

Classifier::Rows Classifier::smooth(Queue& queue, Rows rows, const Maps& maps) {
  const int first = std::max(rows.first - radius_, 0), end = rows.first + rows.count;
  const int count = std::max(end == height_ ? end : end - radius_, first) - first;
  const std::int64_t values = std::int64_t{width_} * classes_;
  queue.fill(smoothed_counts_);
  if (count == 0) return {first, 0};
  queue.launch(sum_, costing(80.0 * radius_ + 80, {values, count}), ring_, ring_.shape()[0], values, height_, first,
               radius_, sums_);
  queue.launch(choose_, costing((30.0 * radius_ + 80) * classes_ + 200, {width_, count}), sums_, ring_,
               ring_.shape()[0], width_, first, radius_, labels_, maps.labels, maps.confidence, maps.probabilities,
               smoothed_counts_);
  return {first, count};
}

void Classifier::add_counts(Queue& queue, Counts& counts) const {
  const auto more = fetch_records<std::uint32_t>(queue, counts_);
  const auto by_class = radius_ > 0 ? fetch_records<std::uint32_t>(queue, smoothed_counts_) : more;
  counts.pixels.resize(classes_);
  for (int i = 0; i < classes_; ++i) counts.pixels[i] += by_class[i];
  counts.unclassed += more[classes_];
  counts.missing += more[classes_ + 1];
  counts.strange += more[classes_ + 2];
}

}  // namespace opticl::classify

#include "algorithms/classify/classifier.hpp"

#include <opticl/integers.hpp>

#include "algorithms/common/records.hpp"

namespace opticl::classify {
namespace {

constexpr int pixels_each = 8;

}  // namespace

Classifier::Classifier(const Device& device, const Model& model, const Features& features, DType label_type)
    : width_(features.bands.width),
      labels_(put_records(device, model.labels)),
      counts_(device.allocate(DType::uint32, {static_cast<int>(model.labels.size()) + 3})) {
  const Tables tables = model.tables();
  cost_ = tables.cost + 30.0 * features.count();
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
  Macros macros = features.macros();
  macros.insert({{"LABEL", label_type},
                 {"CLASSES", model.labels.size()},
                 {"EACH", pixels_each},
                 {"GROUP", device.group_size("classify.group", 128)}});
  kernel_ = device.program(tables.file, macros).kernel("classify");
}

void Classifier::enqueue(Queue& queue, const DeviceArray& strip, int rows, const DeviceArray& labels,
                         const DeviceArray& confidence) const {
  const std::int64_t pixels = std::int64_t{rows} * width_;
  queue.fill(counts_);
  queue.launch(kernel_,
               costing(pixels_each * cost_, kernel_.groups({divide_up(pixels, pixels_each * kernel_.group.x)})), strip,
               pixels, numbers_, indices_, labels_, bounds_, labels, confidence, counts_);
}

void Classifier::add_counts(Queue& queue, Counts& counts) const {
  const auto more = fetch_records<std::uint32_t>(queue, counts_);
  const std::size_t classes = more.size() - 3;
  counts.pixels.resize(classes);
  for (std::size_t i = 0; i < classes; ++i) counts.pixels[i] += more[i];
  counts.unclassed += more[classes], counts.missing += more[classes + 1], counts.strange += more[classes + 2];
}

}  // namespace opticl::classify

#include "algorithms/lightfield/light_meter.hpp"

#include <opticl/integers.hpp>

#include "algorithms/common/records.hpp"

namespace opticl {

LightMeter::LightMeter(const Device& device, const LightField& field)
    : field_(field),
      sums_(device.allocate(
          DType::float32,
          {field.views(), std::clamp(field.width * field.height >> 14, 1, std::max(4096 / field.views(), 1)), 4})),
      kernel_(device
                  .program("lightfield/meter.cl", {{"SOURCE", field.dtype},
                                                   {"CHANNELS", field.channels},
                                                   {"GROUP", device.group_size("meter.group")}})
                  .kernel("meter_views")) {
  device.compute().fill(sums_);
}

void LightMeter::add(Queue& queue, const DeviceArray& views) const {
  const int parts = sums_.shape()[1], pixels = field_.width * field_.height, each = divide_up(pixels, parts);
  queue.launch(kernel_, kernel_.groups({parts, field_.views()}, 12.0 * each * field_.channels), views, pixels, each,
               parts, sums_);
}

LightMeter::Reading LightMeter::read(Queue& queue, const ViewMask& candidates) const {
  constexpr double least_share = 0.1;
  const auto parts = fetch_records<std::array<float, 4>>(queue, sums_);
  queue.fill(sums_);
  // Of the light, the weights, and the pixels that have values.
  std::vector<std::array<double, 3>> sums(field_.views());
  for (std::size_t i = 0; i < parts.size(); ++i) {
    auto& sum = sums[i / sums_.shape()[1]];
    std::ranges::transform(sum, parts[i], sum.begin(), std::plus());
  }
  const auto mean = [&](int view, int kind) { return sums[view][kind] / sums[view][2]; };
  Reading reading{candidates};
  std::array<Numbers, 2> means;
  for (int view = 0; view < field_.views(); ++view) {
    reading.usable[view] = candidates[view] && sums[view][2] > 0;
    for (int kind = 0; kind < 2 && reading.usable[view]; ++kind) means[kind].push_back(mean(view, kind));
  }
  if (means[0].empty()) return {candidates};
  for (int kind = 0; kind < 2; ++kind) {
    std::ranges::sort(means[kind]);
    // Most views of a sparse grid are black.
    const auto lit = std::span(std::ranges::upper_bound(means[kind], 0), means[kind].end());
    const double upper_quartile = lit.empty() ? 0 : lit[lit.size() * 3 / 4];
    for (int view = 0; view < field_.views(); ++view)
      reading.usable[view] = reading.usable[view] && mean(view, kind) >= least_share * upper_quartile;
  }
  if (std::ranges::count(reading.usable, true) == 0) return {candidates};
  reading.has_light = means[0].back() > 0, reading.has_weights = means[1].back() > 0;
  return reading;
}

}  // namespace opticl

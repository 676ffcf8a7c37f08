#include "algorithms/wavefront/spot_meter.hpp"

#include "algorithms/basic/records.hpp"

namespace opticl {
namespace {

/// The power of two that brings the reference's mean to about 1, so that squares neither overflow nor vanish.
float gain_for(const HostArray& reference) {
  const HostArray floats = reference.converted(DType::float32);
  double sum = 0;
  for (const float value : floats.values<float>()) sum += std::isfinite(value) ? std::abs(value) : 0;
  return sum > 0
             ? std::ldexp(1.0F, -std::clamp(std::ilogb(sum / static_cast<double>(floats.spec().count())), -100, 100))
             : 1;
}

}  // namespace

FrameCleaner::FrameCleaner(const Device& device, DType dtype, const Frames& frames, const CentroidsOptions& options)
    : frames_(frames),
      widest_(options.despike),
      gain_(gain_for(options.reference)),
      dark_(device.put(master_frame(options.dark, frames, "`dark`"))),
      clean_(device.program("wavefront/clean.cl", {{"SOURCE", dtype}}).kernel("clean", {32, 4})) {}

void FrameCleaner::enqueue(Queue& queue, const DeviceArray& frames, int first, int count,
                           const DeviceArray& cleaned) const {
  queue.launch(clean_, {frames_.width, frames_.height, count}, frames, first, dark_, frames_.width, frames_.height,
               widest_, gain_, cleaned);
}

SpotMeter::SpotMeter(const Device& device, Sensor sensor, int frames, int batch, const CentroidsOptions& options)
    : sensor_(std::move(sensor)),
      correlates_(options.method == CentroidMethod::correlation),
      threshold_(static_cast<float>(options.threshold)),
      min_signal_(static_cast<float>(options.min_signal)),
      drift_(device, sensor_.cells, batch),
      spots_(device.allocate(DType::float32, {batch, sensor_.cells.count(), 3})),
      shifts_(device.allocate(DType::complex64, {frames, sensor_.cells.count()})),
      summaries_(allocate_records<ShiftSummary>(device, frames)) {
  const Macros macros{{"GROUP", device.group_size("centroids.group", 64)}};
  measure_ = correlates_ ? device.program("wavefront/correlate.cl", macros).kernel("correlate")
                         : device.program("wavefront/gravity.cl", macros).kernel("centre_of_gravity");
  select_ = device.program("wavefront/slopes.cl", macros).kernel("select_spots");
}

void SpotMeter::enqueue(Queue& queue, const DeviceArray& cleaned, int first, int count) const {
  const Cells& cells = sensor_.cells;
  const DeviceArray& drifts = drift_.enqueue(queue, cleaned, count);
  // Correlation tries a template of a quarter of the cell at as many places, and then at 18 between pixels.
  const double quarter = std::max(cells.area() / 4, 25.0);
  const Extent work = measure_.groups({cells.count(), count}, quarter * (correlates_ ? 60 * quarter + 10'000 : 3000));
  if (correlates_) {
    queue.launch(measure_, work, cleaned, cells, drifts, sensor_.model, sensor_.model_cell, spots_);
  } else {
    queue.launch(measure_, work, cleaned, cells, drifts, threshold_, spots_);
  }
  queue.launch(select_, select_.groups({count}, 800.0 * cells.count()), spots_, cells, sensor_.places, min_signal_,
               shifts_, first, summaries_);
}

}  // namespace opticl

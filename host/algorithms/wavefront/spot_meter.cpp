#include "algorithms/wavefront/spot_meter.hpp"

#include <bit>
#include <opticl/fail.hpp>

namespace opticl::wavefront {

FrameCleaner::FrameCleaner(const Device& device, DType dtype, const Frames& frames, const HostArray& dark, int despike,
                           float gain)
    : frames_(frames),
      widest_(despike),
      gain_(gain),
      dark_(device.put(master_frame(dark, frames, "`dark`"))),
      clean_(device.program("wavefront/clean.cl", {{"SOURCE", dtype}}).kernel("clean", {32, 4})) {}

void FrameCleaner::enqueue(Queue& queue, const DeviceArray& frames, int first, int count,
                           const DeviceArray& cleaned) const {
  queue.launch(clean_, costing(widest_ > 0 ? 1200 : 400, {frames_.width, frames_.height, count}), frames, first, dark_,
               frames_.width, frames_.height, widest_, gain_, cleaned);
}

int window_side(const Cells& cells) {
  const auto reach = [](Point step) { return std::norm(step) / (std::abs(step.real()) + std::abs(step.imag())); };
  const double side = std::min({reach(cells.a), reach(cells.b), cells.hexagonal ? reach(cells.a - cells.b) : INFINITY});
  return std::max(static_cast<int>(side + 0.3), 2);
}

std::optional<Window> window_of(const Cells& cells, int cell) {
  const int side = window_side(cells);
  const Point corner = cells.lattice().at(cells.indices(cell)) - Point(1, 1) * (side - 1.0) / 2.0;
  // A lattice that is centred halfway between two windows must not flicker between them.
  const auto left = static_cast<int>(std::floor(corner.real() + 0.45)),
             top = static_cast<int>(std::floor(corner.imag() + 0.45));
  if (left < 0 || top < 0 || left + side > cells.width || top + side > cells.height) return {};
  return Window{cell, left, top};
}

WindowKernel::WindowKernel(const Device& device, const Cells& cells, DType dtype, const std::string& name)
    : side(window_side(cells)) {
  const int group = device.group_size("centroids.group", 64);
  lanes = device.info().type == DeviceType::cpu
              ? 1
              : std::min({static_cast<int>(std::bit_ceil<unsigned>(side)), 32, group});
  kernel =
      device.program("wavefront/window.cl", {{"GROUP", group}, {"SOURCE", dtype}, {"SIDE", side}, {"LANES", lanes}})
          .kernel(name);
}

Extent WindowKernel::work(int windows, int frames) const {
  return costing(150.0 * side * divide_up(side + 1, lanes), {std::int64_t{windows} * lanes, frames});
}

double correlation_cost(const Cells& cells) {
  // It tries a template of a quarter of the cell at as many places, and then at four between pixels.
  const double quarter = std::max(cells.area() / 4, 25.0);
  return quarter * (60 * quarter + 10'000);
}

Program correlation_program(const Device& device, const Cells& cells) {
  constexpr int longest_held_reach = 12;
  const int reach = std::max(static_cast<int>((std::abs(cells.a) + std::abs(cells.b)) / 8), 2);
  Macros macros{{"GROUP", device.group_size("centroids.group", 64)}, {"REACH", reach}};
  if (reach <= longest_held_reach) macros.emplace("HELD_REACH", reach);
  return device.program("wavefront/correlate.cl", macros);
}

Program slopes_program(const Device& device, DType dtype) {
  return device.program("wavefront/slopes.cl", {{"GROUP", device.group_size("centroids.group", 64)},
                                                {"SOURCE", dtype},
                                                {"LEAST_WEIGHT", double{least_node_weight}}});
}

SpotMeter::SpotMeter(const Device& device, Sensor sensor, int frames, int batch, const CentroidsOptions& options)
    : sensor_(std::move(sensor)),
      method_(options.method),
      threshold_(static_cast<float>(options.threshold)),
      min_signal_(static_cast<float>(options.min_signal)),
      centred_(options.centre_reference),
      spots_(allocate_records<Spot>(device, std::int64_t{batch} * sensor_.cells.count())),
      shifts_(device.allocate(DType::complex64, {frames, sensor_.cells.count()})),
      shapes_(device.allocate(shifts_.spec())),
      summaries_(allocate_records<Summary>(device, frames)),
      select_(slopes_program(device).kernel("select_spots")) {
  if (method_ == CentroidMethod::window) {
    std::vector<Window> windows;
    for (int cell = 0; cell < sensor_.cells.count(); ++cell) {
      if (const auto window = window_of(sensor_.cells, cell)) windows.push_back(*window);
    }
    if (windows.empty()) refuse("no whole subaperture lies on the sensor");
    windows_ = put_records(device, windows);
    in_windows_.emplace(device, sensor_.cells, DType::float32, "measure_windows");
    device.compute().fill(spots_);
    return;
  }
  const Macros macros{{"GROUP", device.group_size("centroids.group", 64)}};
  // Pictures that touch show no lattice to follow.
  if (method_ != CentroidMethod::correlation || !options.pitch) drift_.emplace(device, sensor_.cells, batch);
  measure_ = method_ == CentroidMethod::correlation
                 ? correlation_program(device, sensor_.cells).kernel("correlate")
                 : device.program("wavefront/gravity.cl", macros).kernel("centre_of_gravity");
}

void SpotMeter::enqueue(Queue& queue, const DeviceArray& cleaned, int first, int count) const {
  const Cells& cells = sensor_.cells;
  const double quarter = std::max(cells.area() / 4, 25.0);
  if (method_ == CentroidMethod::window) {
    queue.launch(in_windows_->kernel, in_windows_->work(windows_.shape()[0], count), cleaned, cells, windows_,
                 windows_.shape()[0], threshold_, spots_);
  } else if (method_ == CentroidMethod::correlation) {
    queue.launch(measure_, measure_.groups({cells.count(), count}, correlation_cost(cells)), cleaned, cells,
                 drift_ ? drift_->enqueue(queue, cleaned, count) : DeviceArray(), sensor_.model, sensor_.model_cell,
                 spots_);
  } else {
    queue.launch(measure_, measure_.groups({cells.count(), count}, quarter * 6000), cleaned, cells,
                 drift_->enqueue(queue, cleaned, count), threshold_, spots_);
  }
  const int may_move = method_ == CentroidMethod::gravity && !sensor_.places.empty();
  queue.launch(select_, select_.groups({count}, 2000.0 * cells.count()), spots_, cells, sensor_.places, min_signal_,
               may_move, int{centred_}, int{method_ == CentroidMethod::window}, sensor_.gain, shifts_, shapes_, first,
               summaries_);
}

}  // namespace opticl::wavefront

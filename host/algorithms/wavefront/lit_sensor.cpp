#include "algorithms/wavefront/lit_sensor.hpp"

#include <opticl/fail.hpp>

namespace opticl::wavefront {
namespace {

/// Eight for each window. On a hexagonal lattice, two of those cells do not touch it.
std::vector<int> neighbours_of(const LitSensor& sensor) {
  const Cells& cells = sensor.calibration.sensor.cells;
  std::vector<int> neighbours;
  for (const Window& window : sensor.windows) {
    for (const int k : {0, 1, 2, 3, 5, 6, 7, 8}) {
      const int column = window.cell % cells.columns + k % 3 - 1, row = window.cell / cells.columns + k / 3 - 1;
      const bool exists = column >= 0 && row >= 0 && column < cells.columns && row < cells.rows;
      neighbours.push_back(exists && !(cells.hexagonal && k % 8 == 0) ? sensor.slots[row * cells.columns + column]
                                                                      : -1);
    }
  }
  return neighbours;
}

double full_scale(DType dtype) {
  return visit(dtype, []<class T>(T) -> double {
    if constexpr (std::is_integral_v<T>) return static_cast<double>(std::numeric_limits<T>::max());
    return INFINITY;
  });
}

}  // namespace

LitSensor::LitSensor(SensorCalibration whole, std::span<const std::uint8_t> mask)
    : calibration(std::move(whole)), slots(calibration.spots.size(), -1) {
  for (Node& node : calibration.grid.nodes) {
    float total = 0;
    for (int k = 0; k < 3; ++k) {
      if (node.cells[k] < 0 || std::isnan(calibration.spots[node.cells[k]].x) || node.weights[k] < 1e-5F)
        node.cells[k] = -1;
      total += node.cells[k] < 0 ? 0 : node.weights[k];
    }
    lit.push_back(total > least_node_weight && (mask.empty() || mask[lit.size()]));
    for (int k = 0; k < 3; ++k) {
      if (!lit.back()) node.cells[k] = -1;
      node.weights[k] /= std::max(total, least_node_weight);
      add_window(node.cells[k]);
    }
  }
  if (windows.size() < 4) refuse("the pupil has fewer than four subapertures");
}

void LitSensor::add_window(int cell) {
  if (cell < 0 || slots[cell] >= 0) return;
  slots[cell] = static_cast<int>(windows.size());
  const Spot& spot = calibration.spots[cell];
  // Correlation needs only the middle of a cell on the sensor.
  Window& window = windows.emplace_back(window_of(calibration.sensor.cells, cell).value_or(Window{cell}));
  window.x = spot.x - static_cast<float>(window.left);
  window.y = spot.y - static_cast<float>(window.top);
  window.signal = spot.signal > 0 ? spot.signal : 1;
}

Matrix LitSensor::for_shifts(const Matrix& matrix) const {
  Matrix turned = Matrix::Zero(round_up(matrix.rows(), 4L), 8L * vectors());
  const Complex axis(calibration.grid.axis);
  for (Eigen::Index row = 0; row < matrix.rows(); ++row) {
    Eigen::Index column = 0;
    for (std::size_t i = 0; i < lit.size(); column += lit[i++]) {
      const Node& node = calibration.grid.nodes[i];
      for (int k = 0; k < 3; ++k) {
        if (node.cells[k] < 0) continue;
        const Complex both =
            node.weights[k] * axis * Complex(matrix(row, column), matrix(row, matrix.cols() / 2 + column));
        turned(row, 2L * slots[node.cells[k]]) += both.real();
        turned(row, 2L * slots[node.cells[k]] + 1) += both.imag();
      }
    }
  }
  return turned;
}

Eigen::VectorXf LitSensor::slopes_of(std::span<const Complex> shifts) const {
  Eigen::VectorXf slopes = Eigen::VectorXf::Zero(2L * lit_count());
  Eigen::Index column = 0;
  for (std::size_t i = 0; i < lit.size(); column += lit[i++]) {
    const Node& node = calibration.grid.nodes[i];
    for (int k = 0; k < 3; ++k) {
      if (node.cells[k] < 0) continue;
      const Complex both = node.weights[k] * shifts[slots[node.cells[k]]] / Complex(calibration.grid.axis);
      slopes[column] += both.real();
      slopes[slopes.size() / 2 + column] += both.imag();
    }
  }
  return slopes;
}

Matrix LitSensor::lit_columns(const HostArray& rows) const {
  const HostArray floats = rows.converted(DType::float32);
  Matrix matrix(rows.shape()[0], 2 * lit_count());
  float* to = matrix.data();
  std::size_t i = 0;
  for (const float value : floats.values<float>()) {
    if (lit[i++ % lit.size()]) *to++ = std::isnan(value) ? 0 : value;
  }
  return matrix;
}

Matrix LitSensor::all_columns(const Matrix& matrix) const {
  Matrix wide = Matrix::Zero(matrix.rows(), 2 * std::ssize(lit));
  for (Eigen::Index i = 0, column = 0; i < wide.cols(); ++i) {
    if (lit[i % lit.size()]) wide.col(i) = matrix.col(column++);
  }
  return wide;
}

WindowSensor::WindowSensor(const Device& device, const LitSensor& sensor, const ArraySpec& frames)
    : sensor_(sensor.calibration.sensor),
      grid_(sensor.calibration.grid),
      threshold_(static_cast<float>(sensor.calibration.options.threshold)),
      min_signal_(static_cast<float>(sensor.calibration.options.min_signal)),
      saturation_(static_cast<float>(sensor.calibration.options.saturation.value_or(full_scale(frames.dtype)))),
      windows_(put_records(device, sensor.windows)),
      neighbours_(put_records(device, neighbours_of(sensor))),
      nodes_(put_records(device, grid_.nodes)),
      readings_(device.allocate(DType::float32, {windows_.shape()[0], 4})),
      shifts_(device.allocate(DType::float32, {2, sensor.vectors(), 8})),
      by_cell_(device.allocate(DType::complex64, {sensor_.cells.count()})),
      to_grid_(slopes_program(device).kernel("to_grid")) {
  const Macros macros{{"GROUP", device.group_size("centroids.group", 64)}};
  const CentroidsOptions& options = sensor.calibration.options;
  mend_ = device.program("wavefront/mend.cl", macros).kernel("mend_spots");
  device.compute().fill(shifts_);
  if (options.method == CentroidMethod::correlation) {
    cleaner_.emplace(device, frames.dtype, Frames(frames), options.dark, 0, sensor_.gain);
    cleaned_ = device.allocate(DType::float32, {sensor_.cells.height, sensor_.cells.width});
    correlate_ = correlation_program(device, sensor_.cells).kernel("correlate_windows");
  } else {
    sense_.emplace(device, sensor_.cells, frames.dtype, "sense");
    dark_ = device.put(options.dark);
  }
}

void WindowSensor::sense(Queue& queue, const DeviceArray& frames, int frame) const {
  const Cells& cells = sensor_.cells;
  const int count = windows_.shape()[0];
  if (cleaner_) {
    cleaner_->enqueue(queue, frames, frame, 1, cleaned_);
    queue.launch(correlate_, correlate_.groups({count}, correlation_cost(cells)), cleaned_, cells, sensor_.model,
                 sensor_.model_cell, windows_, readings_);
  } else {
    queue.launch(sense_->kernel, sense_->work(count), frames, frame, cells.width, cells.height, dark_, windows_, count,
                 threshold_, saturation_, readings_);
  }
}

void WindowSensor::mend(Queue& queue, int frame, const DeviceArray& slopes) const {
  const int count = windows_.shape()[0];
  queue.launch(mend_, costing(600, {count}), readings_, windows_, neighbours_, count, min_signal_,
               4 * shifts_.shape()[1], shifts_, slopes.empty() ? DeviceArray() : by_cell_);
  if (!slopes.empty())
    queue.launch(to_grid_, {grid_.count()}, by_cell_, 0, nodes_, grid_.count(), Complex(grid_.axis), slopes, slopes,
                 grid_.count(), frame, 2 * grid_.count());
}

std::optional<StarPupil> star_pupil(const Device& device, const SensorCalibration& calibration,
                                    const DeviceArray& frames) {
  const Frames shape(frames.spec());
  const DeviceArray cleaned = device.allocate(DType::float32, {shape.height, shape.width});
  // A rim cell must stay clear of being lost in later frames.
  CentroidsOptions options = calibration.options;
  options.min_signal = std::min(1.5 * options.min_signal, 0.9);
  const SpotMeter meter(device, calibration.sensor, 1, 1, options);
  FrameCleaner(device, frames.dtype(), shape, options.dark, 0, calibration.sensor.gain)
      .enqueue(device.compute(), frames, 0, 1, cleaned);
  meter.enqueue(device.compute(), cleaned, 0, 1);
  const FluxMap flux = flux_of(device.compute(), meter, calibration.grid);
  const auto lit = flux.lit(), wider = calibration.flux.lit();
  const Pupil seen{lit, flux.width, flux.height};
  if (!seen.lies_within({wider, flux.width, flux.height})) return {};
  StarPupil found{lit, flux.aperture()};
  // A spot that this frame happens to have lost still belongs.
  for (int i = 0; std::uint8_t & flag : found.mask) {
    const auto [y, x] = std::div(i++, flux.width);
    flag |= seen.has(x - 1, y) && seen.has(x + 1, y) && seen.has(x, y - 1) && seen.has(x, y + 1);
  }
  return found;
}

}  // namespace opticl::wavefront

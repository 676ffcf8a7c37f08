#pragma once

#include <opticl/integers.hpp>

#include "algorithms/wavefront/calibration.hpp"
#include "algorithms/wavefront/control_matrix.hpp"
#include "algorithms/wavefront/optics.hpp"

namespace opticl::wavefront {

/// The lit cells' windows, and the slope grid's nodes that they give slopes to.
struct LitSensor {
  LitSensor(const Device& device, const Frames& frames, const LoopOptions& options)
      : calibration(calibrate_sensor(device, frames,
                                     {.reference = options.reference,
                                      .dark = options.dark,
                                      .method = CentroidMethod::window,
                                      .threshold = options.threshold,
                                      .min_signal = options.min_signal,
                                      .despike = 0,
                                      .fft = options.fft,
                                      .pitch = options.pitch,
                                      .origin = options.origin,
                                      .rotation = options.rotation,
                                      .hexagonal = options.hexagonal})),
        slots(calibration.spots.size(), -1) {
    SlopeGrid& grid = calibration.grid;
    const HostArray mask = pupil_mask(options.pupil, grid.width, grid.height);
    for (Node& node : grid.nodes) {
      float total = 0;
      for (int k = 0; k < 3; ++k) {
        if (node.cells[k] < 0 || std::isnan(calibration.spots[node.cells[k]].x) || node.weights[k] < 1e-5F)
          node.cells[k] = -1;
        total += node.cells[k] < 0 ? 0 : node.weights[k];
      }
      lit.push_back(total > least_node_weight && (mask.empty() || mask.values<std::uint8_t>()[lit.size()]));
      for (int k = 0; k < 3; ++k) {
        if (!lit.back()) node.cells[k] = -1;
        if (node.cells[k] >= 0) node.weights[k] /= total, add_window(node.cells[k], options.min_signal);
      }
    }
    if (windows.size() < 4) refuse("the pupil has fewer than four subapertures");
  }

  void add_window(int cell, double min_signal) {
    if (slots[cell] >= 0) return;
    slots[cell] = static_cast<int>(windows.size());
    const Spot& spot = calibration.spots[cell];
    Window& window = windows.emplace_back(window_of(calibration.sensor.cells, cell).value());
    window.x = spot.x - static_cast<float>(window.left), window.y = spot.y - static_cast<float>(window.top);
    window.least_signal = static_cast<float>(min_signal) * spot.signal;
  }

  Pupil pupil() const { return {lit, calibration.grid.width, calibration.grid.height}; }
  int lit_count() const { return static_cast<int>(std::ranges::count(lit, 1)); }
  /// Of eight floats, for the windows' shifts.
  int vectors() const { return divide_up(static_cast<int>(windows.size()), 4); }

  /// A matrix for the grid's slopes as one for the windows' shifts, padded for the kernel.
  Matrix for_shifts(const Matrix& matrix) const {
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
          turned(row, 2L * slots[node.cells[k]]) += both.real(),
              turned(row, 2L * slots[node.cells[k]] + 1) += both.imag();
        }
      }
    }
    return turned;
  }

  /// Rows of (2, H, W) values, without those of unlit nodes. NaN counts as 0.
  Matrix lit_columns(const HostArray& rows) const {
    const HostArray floats = rows.converted(DType::float32);
    Matrix matrix(rows.shape()[0], 2 * lit_count());
    float* to = matrix.data();
    std::size_t i = 0;
    for (const float value : floats.values<float>()) {
      if (lit[i++ % lit.size()]) *to++ = std::isnan(value) ? 0 : value;
    }
    return matrix;
  }

  SensorCalibration calibration;
  std::vector<std::uint8_t> lit;
  std::vector<Window> windows;
  /// Each cell's window, or -1.
  std::vector<int> slots;
};

}  // namespace opticl::wavefront

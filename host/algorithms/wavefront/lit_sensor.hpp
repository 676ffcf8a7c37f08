#pragma once

#include <opticl/integers.hpp>

#include "algorithms/wavefront/calibration.hpp"
#include "algorithms/wavefront/control_matrix.hpp"

namespace opticl::wavefront {

/// The lit cells' windows, and the slope grid's nodes that they give slopes to.
struct LitSensor {
  /// `mask` may be empty, or else has a flag for each node.
  LitSensor(SensorCalibration whole, std::span<const std::uint8_t> mask);

  Pupil pupil() const { return {lit, calibration.grid.width, calibration.grid.height}; }
  int lit_count() const { return static_cast<int>(std::ranges::count(lit, 1)); }
  /// Of eight floats, for the windows' shifts.
  int vectors() const { return divide_up(static_cast<int>(windows.size()), 4); }
  /// A matrix for the grid's slopes as one for the windows' shifts, padded for the kernel.
  Matrix for_shifts(const Matrix& matrix) const;
  /// The lit nodes' x slopes and then their y slopes.
  Eigen::VectorXf slopes_of(std::span<const Complex> shifts) const;
  /// Rows of (2, H, W) values, without those of unlit nodes. NaN counts as 0.
  Matrix lit_columns(const HostArray& rows) const;
  /// The other way, with zeros.
  Matrix all_columns(const Matrix& matrix) const;

  SensorCalibration calibration;
  std::vector<std::uint8_t> lit;
  std::vector<Window> windows;
  /// Each cell's window, or -1.
  std::vector<int> slots;

 private:
  void add_window(int cell);
};

/// Measures the windows' shifts in frames of one type, and fills in those of lost spots.
class WindowSensor {
 public:
  WindowSensor(const Device& device, const LitSensor& sensor, const ArraySpec& frames);

  /// Fills the readings.
  void sense(Queue& queue, const DeviceArray& frames, int frame) const;
  /// Turns those into shifts. `slopes` may be empty.
  void mend(Queue& queue, int frame, const DeviceArray& slopes) const;

  /// As lost.cl takes them.
  const DeviceArray& readings() const { return readings_; }
  const DeviceArray& neighbours() const { return neighbours_; }
  float min_signal() const { return min_signal_; }
  /// (2, vectors, 8): the shifts, and then the flags of lost and of saturated spots.
  const DeviceArray& shifts() const { return shifts_; }

 private:
  Sensor sensor_;
  SlopeGrid grid_;
  float threshold_, min_signal_, saturation_;
  DeviceArray dark_, windows_, neighbours_, nodes_, readings_, shifts_, by_cell_, cleaned_;
  std::optional<WindowKernel> sense_;
  std::optional<FrameCleaner> cleaner_;
  Kernel correlate_, mend_, to_grid_;
};

/// What a star's frame shows within the wider light of a lamp's reference.
struct StarPupil {
  std::vector<std::uint8_t> mask;
  Aperture aperture;
};

/// From the first frame, if that is how it looks. Waits.
std::optional<StarPupil> star_pupil(const Device& device, const SensorCalibration& calibration,
                                    const DeviceArray& frames);

}  // namespace opticl::wavefront

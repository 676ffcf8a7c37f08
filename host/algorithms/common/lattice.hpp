#pragma once

#include <opticl/fft.hpp>

namespace opticl {

/// (x, y) as x + i y.
using Point = std::complex<double>;

/// Points origin + i a + j b. `a` is the step nearest to +x, and `b` is 90 or 60 degrees from it towards +y.
struct Lattice {
  Point origin;
  Point a;
  Point b;
  bool hexagonal = false;

  Point at(Point indices) const { return origin + indices.real() * a + indices.imag() * b; }
  Point indices_of(Point place) const;
  double pitch() const;
};

/// A block of a lattice's cells on a sensor, as kernels take it.
struct Cells {
  Cells(const Lattice& lattice, int columns, int rows, int width, int height);
  /// All cells whose centres can be on the sensor.
  static Cells covering(Lattice lattice, int width, int height);

  Lattice lattice() const { return {origin, a, b, hexagonal != 0}; }
  int cell_at(Point indices) const { return static_cast<int>(indices.imag() * columns + indices.real()); }
  int count() const { return columns * rows; }
  /// About the pixels of one cell.
  double area() const { return std::norm(a); }
  Point indices(int cell) const {
    const auto [row, column] = std::div(cell, columns);
    return {1.0 * column, 1.0 * row};
  }

  Complex origin;
  Complex a;
  Complex b;
  int columns;
  int rows;
  int hexagonal;
  int width;
  int height;
};

/// Measures, for each frame, the shift, scale and shear of its pattern against a lattice. Of the shifts that differ by
/// whole steps it takes the smallest.
class DriftMeter {
 public:
  DriftMeter(const Device& device, const Cells& cells, int most_frames);
  /// A table of the kernels' Drift, valid until the next call.
  const DeviceArray& enqueue(Queue& queue, const DeviceArray& frames, int count) const;
  /// Of the last call: for each cell, the pattern's complex amplitudes along a and b.
  const DeviceArray& phases() const { return phases_; }

 private:
  Cells cells_;
  DeviceArray phases_;
  DeviceArray drifts_;
  Kernel demodulate_;
  Kernel fit_;
};

/// The square or hexagonal lattice of the bright spots or discs in a float32 picture (H, W), with a pitch from 4 to
/// 256 pixels. Refuses a picture that shows none.
Lattice find_lattice(const Device& device, const DeviceArray& picture, FftBackend backend);

}  // namespace opticl

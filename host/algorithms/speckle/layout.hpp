#pragma once

#include <opticl/device.hpp>
#include <opticl/integers.hpp>

/// The records that the speckle kernels share.
namespace opticl::speckle {

/// The rows of every frame that a buffer holds.
struct Slab {
  int width, height, first_row, rows;
};

/// Squares that overlap by at least half, in rows from the top left.
struct Tiling {
  Tiling(int frame_width, int frame_height, int tile)
      : width(frame_width), height(frame_height), side(tile), columns(count_along(width)), rows(count_along(height)) {}

  int count_along(int length) const { return divide_up(std::max(length - 3 * side / 4, 0), side / 2) + 1; }
  int top(int row) const {
    return rows == 1 ? (height - side) / 2 : row * (height - 3 * side / 4) / (rows - 1) - side / 8;
  }
  int count() const { return columns * rows; }

  int width, height, side, columns, rows;
};

/// The part of a real picture's spectrum that is stored: x from -reach to reach, and y from -below to reach.
struct Band {
  int reach, below;

  int width() const { return 2 * reach + 1; }
  int size() const { return width() * (below + reach + 1); }
  int index(int x, int y) const { return (y + below) * width() + x + reach; }
};

struct Bin {
  int x, y;
};

struct Selection {
  int used, best, bad;
};

/// A frame in use, and the factor that evens out its brightness.
struct Slot {
  int frame;
  float gain;
};

struct Tile {
  /// Spectra are of (value - level) / scale.
  float level, scale;
  /// The rms of its large features, over `scale`.
  float contrast;
  /// The power that noise gives a bin.
  float noise;
  /// D / r0: its own (0 if it shows too little), and the one in use.
  float fitted, d_over_r0;
  /// The mean of its frames' shifts.
  float shift_x, shift_y;
};

/// Over the frames, of one bin.
struct Moments {
  Complex mean;
  float power, unused;
};

/// The frames on the device, and which of them to use.
struct Burst {
  DeviceArray frames;
  Slab slab;
  /// (dark, gain) for each pixel, or empty.
  DeviceArray correction;
  DeviceArray selection;
  DeviceArray slots;
};

inline Program program_of(const Device& device, const std::string& name, Macros macros = {}) {
  macros.emplace("GROUP", device.group_size("speckle.group"));
  return device.program("speckle/" + name + ".cl", macros);
}

}  // namespace opticl::speckle

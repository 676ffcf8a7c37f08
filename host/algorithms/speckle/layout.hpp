#pragma once

#include <opticl/device.hpp>
#include <opticl/integers.hpp>

/// The records that the speckle kernels share.
namespace opticl::speckle {

#include "speckle/records.cl"

/// Squares that overlap by at least half, in rows from the top left.
struct Tiling {
  Tiling(int frame_width, int frame_height, int tile)
      : width(frame_width), height(frame_height), side(tile), columns(count_along(width)), rows(count_along(height)) {}

  int count_along(int length) const { return divide_up(std::max(length - 3 * side / 4, 0), side / 2) + 1; }
  int start(int index, int count, int length) const {
    return count == 1 ? (length - side) / 2 : index * (length - 3 * side / 4) / (count - 1) - side / 8;
  }
  int top(int row) const { return start(row, rows, height); }
  int left(int column) const { return start(column, columns, width); }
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

/// Over the frames, of one bin.
struct Moments {
  Complex mean;
  float power, weight;
};

/// Some rows of the aligned frames without their backgrounds, in the order of their slots.
struct Detail {
  DeviceArray values;
  Slab slab;
  DeviceArray selection, slots;
};

/// The tiles that are in hand.
struct Batch {
  int first, count;
};

/// Frames are first looked at in squares of this side.
constexpr int block = 8;

inline Program program_of(const Device& device, const std::string& name, Macros macros = {}) {
  macros.emplace("GROUP", device.group_size("speckle.group"));
  return device.program("speckle/" + name + ".cl", macros);
}

}  // namespace opticl::speckle

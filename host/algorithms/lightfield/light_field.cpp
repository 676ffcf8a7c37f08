#include "algorithms/lightfield/light_field.hpp"

#include <opticl/fail.hpp>

namespace opticl {

LightField::LightField(const ArraySpec& spec) : dtype(spec.dtype) {
  constexpr int most_views = 256;
  constexpr int most_channels = 16;
  constexpr int longest_side = 1 << 20;
  constexpr std::int64_t most_view_values = 1 << 30;
  const std::string shape = to_string(spec.shape);
  if (spec.rank() != 4 && spec.rank() != 5) {
    refuse("a light field has the shape (V, U, H, W) or (V, U, H, W, C), and this is {}", shape);
  }
  grid_rows = spec.shape[0];
  grid_columns = spec.shape[1];
  height = spec.shape[2];
  width = spec.shape[3];
  if (spec.rank() == 5) channels = spec.shape[4];
  if (std::max(grid_rows, grid_columns) > most_views) {
    refuse("{} has more than {} views along an axis; the order of axes is (V, U, H, W[, C])", shape, most_views);
  }
  if (channels > most_channels) {
    refuse("{} has more than {} channels; the order of axes is (V, U, H, W, C)", shape, most_channels);
  }
  if (std::max(height, width) > longest_side || std::int64_t{height} * width * channels > most_view_values) {
    refuse("the views of {} are too large: the limits are 2^20 pixels a side and 2^30 values", shape);
  }
}

LightField LightField::with_height(int rows) const {
  LightField strip = *this;
  strip.height = rows;
  return strip;
}

}  // namespace opticl

#include "algorithms/lightfield/light_field.hpp"

#include <cmath>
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

std::array<double, 2> LightField::place_of(int view, const GridOrder& order) const {
  const auto [row, column] = std::div(view, grid_columns);
  double u = column - (grid_columns - 1) / 2.0, v = row - (grid_rows - 1) / 2.0;
  if (order.transposed) std::swap(u, v);
  // Subtracting from 0 gives no negative zero.
  return {order.reverses(Flip::columns) ? 0 - u : u, order.reverses(Flip::rows) ? 0 - v : v};
}

ViewMask views_within(const LightField& field, std::optional<double> radius) {
  const auto distance = [&](int view) { return std::hypot(field.place_of(view)[0], field.place_of(view)[1]); };
  if (const double nearest = distance(field.grid_rows / 2 * field.grid_columns + field.grid_columns / 2);
      radius && nearest > *radius)
    refuse("`aperture` {} holds no view: the nearest is {:.3f} steps from the middle of the grid", *radius, nearest);
  ViewMask used;
  for (int view = 0; view < field.views(); ++view) used.push_back(!radius || distance(view) <= *radius);
  return used;
}

HeaderLookup stated_text(std::string key) {
  return [key = std::move(key)](const Metadata& metadata) {
    const std::string text = header_text(metadata.cards, key);
    return text.empty() ? std::nullopt : std::optional(text);
  };
}

HeaderLookup stated_number(std::string key) {
  return as_text([key = std::move(key)](const Header& header) { return header_number(header, {key}); });
}

RowPadder::RowPadder(const Device& device, const LightField& field)
    : row_bytes_(field.row_values() * static_cast<int>(size_of(field.dtype))),
      rows_(std::int64_t{field.views()} * field.height),
      pad_(device.program("lightfield/pad_rows.cl").kernel("pad_rows", {256})) {}

void RowPadder::enqueue(Queue& queue, const DeviceArray& views, const DeviceArray& padded) const {
  const std::int64_t words = padded.spec().bytes() / std::int64_t{sizeof(std::uint64_t)};
  queue.launch(pad_, {words}, views, padded, row_bytes_, static_cast<int>(words / rows_), words);
}

Port light_field_port() {
  return {.name = "light field",
          .kind = Kind::light_field,
          .help = "a folder of views, or an array (V, U, H, W[, C])",
          .dtypes = {DType::uint8, DType::uint16, DType::float32},
          .check_shape = [](const ArraySpec& spec) { LightField{spec}; }};
}

}  // namespace opticl

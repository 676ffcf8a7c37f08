#include "algorithms/lightfield/shift_add.hpp"

#include <algorithm>
#include <cmath>
#include <opticl/fail.hpp>
#include <opticl/integers.hpp>

#include "algorithms/basic/records.hpp"

namespace opticl {
namespace {

struct Shift {
  int whole;
  float fraction;
};

double from_middle(int index, int count) { return index - (count - 1) / 2.0; }

Shift shift_of(double disparity, int view, int views, int pixels) {
  double shift = std::clamp<double>(-disparity * from_middle(view, views), -pixels, pixels);
  // A shift that is whole but for rounding must not lose its sample at the border.
  if (std::abs(shift - std::round(shift)) < 1e-9) shift = std::round(shift);
  return {static_cast<int>(std::floor(shift)), static_cast<float>(shift - std::floor(shift))};
}

std::vector<Shift> shifts_of(const LightField& field, const std::vector<double>& disparities) {
  std::vector<Shift> shifts;
  for (const double disparity : disparities) {
    for (int v = 0; v < field.grid_rows; ++v) shifts.push_back(shift_of(disparity, v, field.grid_rows, field.height));
    for (int u = 0; u < field.grid_columns; ++u) {
      shifts.push_back(shift_of(disparity, u, field.grid_columns, field.width));
    }
  }
  return shifts;
}

}  // namespace

std::vector<ViewRange> views_within(const LightField& field, double radius) {
  const auto distance = [&](int v, int u) {
    return std::hypot(from_middle(v, field.grid_rows), from_middle(u, field.grid_columns));
  };
  if (const double nearest = distance(field.grid_rows / 2, field.grid_columns / 2); nearest > radius) {
    refuse("`aperture` {} holds no view: the nearest is {:.3f} steps from the middle of the grid", radius, nearest);
  }
  std::vector<ViewRange> ranges;
  for (int v = 0; v < field.grid_rows; ++v) {
    int first = 0;
    while (first < field.grid_columns && distance(v, first) > radius) ++first;
    ranges.push_back({first, field.grid_columns - first});
  }
  return ranges;
}

ShiftAdd::ShiftAdd(const Device& device, const LightField& field, const std::vector<double>& disparities,
                   double aperture)
    : field_(field),
      planes_(static_cast<int>(disparities.size())),
      rows_per_item_(std::min(device.tuned("shift_add.rows", 8), 32)),
      aperture_(put_records(device, views_within(field, aperture))),
      shifts_(put_records(device, shifts_of(field, disparities))) {
  const Macros macros{{"SOURCE", field.dtype},
                      {"IS_FLOAT", !is_integer(field.dtype)},
                      {"ROWS", rows_per_item_},
                      {"ROUNDED_DIVISION", 1}};
  kernel_ =
      device.program("lightfield/shift_add.cl", macros).kernel("shift_add", {device.tuned("shift_add.group", 128)});
}

void ShiftAdd::enqueue(Queue& queue, const DeviceArray& views, const DeviceArray& stack) const {
  const Extent work = costing(40.0 * (rows_per_item_ + 2) * field_.grid_rows * field_.grid_columns,
                              {field_.row_values(), divide_up(field_.height, rows_per_item_), planes_});
  queue.launch(kernel_, work, views, stack, shifts_, aperture_, field_.grid_rows, field_.grid_columns, field_.height,
               field_.row_values(), field_.channels);
}

int ShiftAdd::halo(const LightField& field, const std::vector<double>& disparities) {
  const double largest = std::max(std::abs(disparities.front()), std::abs(disparities.back()));
  return static_cast<int>(std::min<double>(std::ceil(largest * (field.grid_rows - 1) / 2), field.height));
}

std::vector<std::int64_t> ShiftAdd::scratch_bytes(const LightField& field, int planes) {
  return {std::int64_t{sizeof(Shift)} * (planes + 1) * (field.grid_rows + field.grid_columns)};
}

}  // namespace opticl

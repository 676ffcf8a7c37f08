#include "algorithms/lightfield/shift_add.hpp"

#include <cmath>
#include <opticl/integers.hpp>

#include "algorithms/common/records.hpp"

namespace opticl {
namespace {

/// What a work-item of add_rows has.
constexpr int joined_rows = 8;
constexpr int vector_lanes = 4;

struct Shift {
  int whole;
  float fraction;
};

Shift shift_of(double offset, int pixels) {
  offset = std::clamp<double>(offset, -pixels, pixels);
  // A shift that is whole but for rounding must not lose its sample at the border.
  if (std::abs(offset - std::round(offset)) < 1e-9) offset = std::round(offset);
  return {static_cast<int>(std::floor(offset)), static_cast<float>(offset - std::floor(offset))};
}

/// A GPU reads aligned rows so much faster that, for several planes, it pays to copy the views into such rows first.
int pitch_for(const Device& device, const LightField& field, int planes) {
  constexpr int fewest_planes = 6;
  const int values = field.row_values();
  const int alignment = device.tuned("shift_add.alignment", 128) / static_cast<int>(size_of(field.dtype));
  const bool pays = planes >= fewest_planes && values % vector_lanes != 0 && alignment >= 8 && values >= 4 * alignment;
  return pays ? round_up(values, alignment / 8 * 8) : values;
}

ArraySpec padded_views(const LightField& field, int pitch) {
  return pitch == field.row_values() ? ArraySpec() : ArraySpec{field.dtype, {field.views(), field.height, pitch}};
}

/// The sums of the columns of views, for as many planes as take up to 512 MiB, or else twice the views' own bytes.
ArraySpec column_sums(const Device& device, const LightField& field, int planes) {
  const int pitch = pitch_for(device, field, planes);
  const std::int64_t plane_bytes = std::int64_t{4} * field.grid_columns * field.height * pitch;
  const std::int64_t room =
      std::min(std::int64_t{device.tuned("shift_add.mebibytes", 512)} << 20, device.info().memory_bytes / 32);
  const int least = std::clamp(field.grid_rows * static_cast<int>(size_of(field.dtype)) / 2, 1, 8);
  const int at_once = static_cast<int>(std::min<std::int64_t>(
      std::max<std::int64_t>(least, std::min(room, device.info().max_buffer_bytes) / plane_bytes), planes));
  return {DType::float32, {at_once, field.grid_columns, field.height, pitch}};
}

}  // namespace

ShiftAdd::ShiftAdd(const Device& device, const LightField& field, int planes, const Offset& offset,
                   const ViewMask& used, const FocalStackOptions& options)
    : field_(field),
      planes_(planes),
      pitch_(pitch_for(device, field, planes)),
      rows_per_item_(std::min(device.tuned("shift_add.rows", 8), 32)),
      lanes_(options.weights                     ? field.channels
             : field.row_values() < vector_lanes ? 1
                                                 : vector_lanes),
      used_(put_records(device, std::vector<int>(used.begin(), used.end()))),
      padded_(device.allocate(padded_views(field, pitch_))),
      sums_(device.allocate(column_sums(device, field, planes))),
      counts_(device.allocate(DType::int32, {sums_.shape()[0], field.grid_columns, field.height})) {
  std::vector<Shift> shifts;
  for (int plane = 0; plane < planes; ++plane) {
    for (const auto& [views, pixels] : {std::pair(field.grid_rows, field.height), {field.grid_columns, field.width}}) {
      for (int view = 0; view < views; ++view) shifts.push_back(shift_of(offset(plane, view, views), pixels));
    }
  }
  shifts_ = put_records(device, shifts);
  const int group = device.group_size("shift_add.group", 128);
  const int width = std::min(group, 32);
  const Program program = device.program("lightfield/shift_add.cl", {{"SOURCE", field.dtype},
                                                                     {"IS_FLOAT", !is_integer(field.dtype)},
                                                                     {"ROWS", rows_per_item_},
                                                                     {"JOINED_ROWS", joined_rows},
                                                                     {"LANES", lanes_},
                                                                     {"ALIGNED", lanes_ > 1 && pitch_ % lanes_ == 0},
                                                                     {"WEIGHTS", options.weights},
                                                                     {"GROUP", group},
                                                                     {"COLUMNS_WIDTH", width},
                                                                     {"COLUMNS_HEIGHT", group / width},
                                                                     {"ROUNDED_DIVISION", 1}});
  // A group has several planes, which read nearly the same rows.
  add_columns_ = program.kernel("add_columns");
  add_rows_ = program.kernel("add_rows");
  if (!padded_.empty()) pad_.emplace(device, field);
}

void ShiftAdd::enqueue(Queue& queue, const DeviceArray& views, const DeviceArray& stack) const {
  const std::array field{field_.grid_rows,    field_.grid_columns, field_.height,
                         field_.row_values(), field_.channels,     pitch_};
  if (pad_) pad_->enqueue(queue, views, padded_);
  for (int first = 0; first < planes_; first += sums_.shape()[0]) {
    const int planes = std::min(sums_.shape()[0], planes_ - first);
    queue.launch(add_columns_,
                 costing(40.0 * (rows_per_item_ + 2) * field_.grid_rows,
                         {divide_up(field_.row_values(), lanes_),
                          std::int64_t{planes} * divide_up(field_.height, rows_per_item_), field_.grid_columns}),
                 pad_ ? padded_ : views, field, shifts_, used_, first, planes, sums_, counts_);
    queue.launch(add_rows_,
                 costing(30.0 * joined_rows * field_.grid_columns,
                         {field_.row_values(), divide_up(field_.height, joined_rows), planes}),
                 sums_, counts_, field, shifts_, first, stack);
  }
}

int ShiftAdd::halo(const LightField& field, const std::vector<double>& disparities) {
  const double largest = std::max(std::abs(disparities.front()), std::abs(disparities.back()));
  return static_cast<int>(std::min<double>(std::ceil(largest * (field.grid_rows - 1) / 2), field.height));
}

std::vector<std::int64_t> ShiftAdd::scratch_bytes(const Device& device, const LightField& field, int planes) {
  const std::int64_t sums = column_sums(device, field, planes).bytes();
  const int pitch = pitch_for(device, field, planes);
  return {std::int64_t{sizeof(Shift)} * (planes + 1) * (field.grid_rows + field.grid_columns) +
              std::int64_t{4} * field.views(),
          sums, sums / pitch, padded_views(field, pitch).bytes()};
}

}  // namespace opticl

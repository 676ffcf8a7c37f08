#include "algorithms/lightfield/fourier_slice.hpp"

#include <bit>
#include <cmath>
#include <numbers>
#include <opticl/integers.hpp>

#include "algorithms/common/records.hpp"
#include "algorithms/lightfield/shift_add.hpp"

namespace opticl {
namespace {

using Size = FourierSlice::Size;

constexpr int table_steps = 256;
/// The usual shape for a kernel four bins wide, on a grid padded twice.
constexpr double beta = 9;

double kaiser_bessel(double bins) {
  return std::cyl_bessel_i(0, beta * std::sqrt(std::max(1 - bins * bins / 4, 0.0))) / std::cyl_bessel_i(0, beta);
}

/// Its transform, at a share of the padded grid.
double roll_off(double share) {
  const double root = std::sqrt(beta * beta - std::pow(4 * std::numbers::pi * share, 2));
  return 4 * std::sinh(root) / root / std::cyl_bessel_i(0, beta);
}

Size padded_size(const LightField& field, const std::vector<double>& disparities, FftBackend backend) {
  const double largest = std::max(std::abs(disparities.front()), std::abs(disparities.back()));
  const auto margin = [&](int views) { return static_cast<int>(std::min(largest * (views - 1), 1e6)) + 8; };
  return {quick_fft_length(backend, 2 * field.grid_rows), quick_fft_length(backend, 2 * field.grid_columns),
          quick_fft_length(backend, field.height + margin(field.grid_rows)),
          quick_fft_length(backend, field.width + margin(field.grid_columns))};
}

std::vector<float> view_weights(const LightField& field, const Size& padded, const ViewMask& used) {
  std::vector<float> weights(static_cast<std::size_t>(padded.grid_rows) * padded.grid_columns);
  const auto count = static_cast<double>(std::ranges::count(used, true));
  for (int v = 0; v < field.grid_rows; ++v) {
    for (int u = 0; u < field.grid_columns; ++u) {
      if (!used[v * field.grid_columns + u]) continue;
      const int row = v - field.grid_rows / 2, column = u - field.grid_columns / 2;
      weights[(row + padded.grid_rows) % padded.grid_rows * padded.grid_columns +
              (column + padded.grid_columns) % padded.grid_columns] =
          static_cast<float>(
              1 / (count * roll_off(1.0 * row / padded.grid_rows) * roll_off(1.0 * column / padded.grid_columns)));
    }
  }
  return weights;
}

}  // namespace

FourierSlice::FourierSlice(const Device& device, const LightField& field, const std::vector<double>& disparities,
                           const ViewMask& used, FftBackend backend)
    : channels_(field.channels),
      planes_(static_cast<int>(disparities.size())),
      size_{field.grid_rows, field.grid_columns, field.height, field.width},
      padded_(padded_size(field, disparities, backend)) {
  const FftProblem forward{{padded_.grid_rows, padded_.grid_columns, padded_.height, padded_.width}, 1, false, true},
      inverse{{padded_.height, padded_.width}, planes_, true, true};
  field_ = device.allocate(forward.input()), spectrum_ = device.allocate(forward.output());
  slices_ = device.allocate(inverse.input()), pictures_ = device.allocate(inverse.output());
  forward_ = plan_fft(device, forward, backend), inverse_ = plan_fft(device, inverse, backend);
  std::vector<float> table;
  for (int step = 0; step <= table_steps; ++step) {
    for (int bin = -1; bin <= 2; ++bin)
      table.push_back(static_cast<float>(kaiser_bessel(bin - 1.0 * step / table_steps)));
  }
  table_ = put_records(device, table);
  weights_ = put_records(device, view_weights(field, padded_, used));
  disparities_ = put_records(device, std::vector<float>(disparities.begin(), disparities.end()));
  const Program program =
      device.program("lightfield/fourier_slice.cl", {{"SOURCE", field.dtype}, {"STEPS", table_steps}});
  pad_ = program.kernel("pad_views", {64, 4}), cut_ = program.kernel("cut_slices", {32, 4}),
  crop_ = program.kernel("crop_planes", {64, 4});
}

void FourierSlice::enqueue(Queue& queue, const DeviceArray& views, const DeviceArray& stack) const {
  // Floats may have holes, and so each channel has a second pass for those.
  const int passes = is_integer(views.dtype()) ? 1 : 2;
  for (int pass = 0; pass < passes * channels_; ++pass) {
    const auto [channel, holes] = std::div(pass, passes);
    queue.launch(pad_, {padded_.width, padded_.height, weights_.shape()[0]}, views, size_, channels_, channel, holes,
                 padded_, weights_, field_);
    forward_->enqueue(queue, field_, spectrum_);
    queue.launch(cut_, {padded_.width / 2 + 1, padded_.height, planes_}, spectrum_, size_, padded_, disparities_,
                 table_, slices_);
    inverse_->enqueue(queue, slices_, pictures_);
    queue.launch(crop_, {size_.width, size_.height, planes_}, pictures_, size_, padded_, channels_, channel, holes,
                 stack);
  }
}

int FourierSlice::halo(const LightField& field, const std::vector<double>& disparities) {
  return ShiftAdd::halo(field, disparities) + 16;
}

std::vector<std::int64_t> FourierSlice::scratch_bytes(const LightField& field, const std::vector<double>& disparities,
                                                      FftBackend backend) {
  const Size size = padded_size(field, disparities, backend);
  const std::int64_t picture = std::int64_t{4} * size.height * (size.width + 2),
                     views = picture * size.grid_rows * size.grid_columns, planes = picture * std::ssize(disparities);
  // A back end may hold two complex copies of its own.
  return {views, views, 2 * views, 2 * views, planes, planes, 2 * planes, 2 * planes};
}

}  // namespace opticl

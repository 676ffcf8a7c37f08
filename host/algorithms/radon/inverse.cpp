#include "algorithms/radon/inverse.hpp"

#include <opticl/integers.hpp>

#include "algorithms/common/records.hpp"

namespace opticl {
namespace {

/// As inverse.cl has them.
enum InverseStep { find_scale, find_total, find_beta, find_alpha };

constexpr int iterations_between_looks = 4, blind_iterations = 100, most_inverse_iterations = 400;

}  // namespace

RadonInverse::RadonInverse(const Device& device, const LineSums& lines, FftBackend backend)
    : lines_(lines),
      padded_(quick_fft_length(backend, std::max(2 * lines.side(), 4))),
      forward_(plan_fft(device, {{padded_, padded_}, lines.pictures(), false, true}, backend)),
      backward_(plan_fft(device, {{padded_, padded_}, lines.pictures(), true, true}, backend)),
      residual_(device.allocate(lines.sums().spec())),
      gradient_(device.allocate(DType::float32, {lines.pictures(), padded_, padded_})),
      direction_(device.allocate(DType::float32, {lines.pictures(), lines.side(), lines.side()})),
      filtered_(device.allocate(gradient_.spec())),
      spectrum_(device.allocate(DType::complex64, {lines.pictures(), padded_, padded_ / 2 + 1})),
      parts_(
          device.allocate(DType::float32, {lines.pictures(), std::clamp(lines.side() * lines.side() >> 10, 1, 1024)})),
      progress_(allocate_records<Progress>(device, lines.pictures())) {
  const Program program = device.program("radon/inverse.cl", {{"GROUP", device.group_size("radon.group")}});
  for (const char* name : {"reduce_parts", "advance", "rescale", "descend"})
    kernels_[name] = program.kernel(name, {256});
  for (const char* name : {"pad_gradient", "ramp_filter", "turn_direction"})
    kernels_[name] = program.kernel(name, {32, 4});
}

void RadonInverse::reduce(Queue& queue, int step, const DeviceArray& a, const DeviceArray& b) const {
  const int pictures = lines_.pictures(), count = static_cast<int>(a.spec().count() / pictures),
            parts = parts_.shape()[1], each = divide_up(count, parts);
  const Kernel &partial = kernels_.at("reduce_parts"), &advance = kernels_.at("advance");
  queue.launch(partial, partial.groups({parts, pictures}, 8.0 * each), a, b, count, each, parts, step, parts_);
  queue.launch(advance, advance.groups({1, pictures}, 8.0 * parts), parts_, parts, step, progress_);
}

void RadonInverse::turn(Queue& queue) const {
  const int n = lines_.side(), pictures = lines_.pictures();
  lines_.backproject(queue, filtered_);
  queue.launch(kernels_.at("pad_gradient"), {padded_, padded_, pictures}, filtered_, n, padded_, gradient_);
  forward_->enqueue(queue, gradient_, spectrum_);
  queue.launch(kernels_.at("ramp_filter"), {padded_ / 2 + 1, padded_, pictures}, spectrum_, n, padded_);
  backward_->enqueue(queue, spectrum_, filtered_);
  reduce(queue, find_beta, gradient_, filtered_);
  queue.launch(kernels_.at("turn_direction"), {n, n, pictures}, filtered_, n, padded_, progress_, direction_);
}

void RadonInverse::enqueue(Queue& queue, const DeviceArray& pictures, bool may_wait) const {
  const DeviceArray& sums = lines_.sums();
  const int n = lines_.side(), count = 4 * n * (2 * n - 1);
  reduce(queue, find_scale, sums, sums);
  queue.launch(kernels_.at("rescale"), {count, lines_.pictures()}, sums, count, progress_, residual_);
  reduce(queue, find_total, sums, sums);
  queue.fill(pictures), queue.fill(direction_);
  for (int i = 1; i <= (may_wait ? most_inverse_iterations : blind_iterations); ++i) {
    turn(queue);
    lines_.transform(queue, direction_, n, n);
    reduce(queue, find_alpha, sums, sums);
    queue.launch(kernels_.at("descend"), {count, lines_.pictures()}, direction_, n * n, count, progress_, sums,
                 residual_, pictures);
    if (may_wait && i % iterations_between_looks == 0 &&
        std::ranges::count(progress(queue), 0, &Progress::converged) == 0)
      return;
  }
}

std::vector<RadonInverse::Progress> RadonInverse::progress(Queue& queue) const {
  return fetch_records<Progress>(queue, progress_);
}

}  // namespace opticl

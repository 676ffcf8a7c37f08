#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <opticl/fail.hpp>
#include <opticl/integers.hpp>

#include "fft/backend.hpp"

namespace opticl {
namespace {

using fft::Backend;
using fft::Step;

const Backend& backend_of(FftBackend which) {
  return *std::array{&fft::vkfft, &fft::clfft, &fft::pease}.at(static_cast<int>(which));
}

int count_of(const Shape& lengths) { return static_cast<int>(ArraySpec{{}, lengths}.count()); }

Kernel reshaping(const Device& device, const char* name) {
  return device.program("fft/reshape.cl").kernel(name, {256});
}

Step transpose(const Device& device, int batch, int rows, int columns) {
  const int pieces = batch * divide_up(rows, 4) * columns;
  return [=, kernel = reshaping(device, "transpose")](Queue& queue, const DeviceArray& in, const DeviceArray& out) {
    queue.launch(kernel, {pieces}, in, out, pieces, rows, columns);
  };
}

/// `second` after `first`, through a buffer of their own.
Step chain(const Device& device, const ArraySpec& between, Step first, Step second) {
  return [scratch = device.allocate(between), first = std::move(first), second = std::move(second)](
             Queue& queue, const DeviceArray& in, const DeviceArray& out) {
    first(queue, in, scratch);
    second(queue, scratch, out);
  };
}

Step plan_complex(const Device& device, FftProblem problem, const Backend& backend) {
  std::erase(problem.lengths, 1);
  if (problem.lengths.empty()) {
    return [spec = problem.input()](Queue& queue, const DeviceArray& in, const DeviceArray& out) {
      queue.copy(in.viewed_as(spec), out.viewed_as(spec));
    };
  }
  if (std::ssize(problem.lengths) <= backend.most_axes) return backend.plan(device, problem);

  // The last two axes, and then the others, brought to the back by a transpose.
  const Shape outer(problem.lengths.begin(), problem.lengths.end() - 2);
  const Shape inner(problem.lengths.end() - 2, problem.lengths.end());
  const int rows = count_of(outer);
  const int columns = count_of(inner);
  const std::array steps{backend.plan(device, {inner, problem.batch * rows, problem.inverse}),
                         transpose(device, problem.batch, rows, columns),
                         backend.plan(device, {outer, problem.batch * columns, problem.inverse}),
                         transpose(device, problem.batch, columns, rows)};
  return
      [steps, scratch = device.allocate(problem.input())](Queue& queue, const DeviceArray& in, const DeviceArray& out) {
        steps[0](queue, in, scratch);
        steps[1](queue, scratch, out);
        steps[2](queue, out, scratch);
        steps[3](queue, scratch, out);
      };
}

Step plan_real(const Device& device, const FftProblem& problem, const Backend& backend) {
  const int length = problem.lengths.back();
  const bool even = length % 2 == 0;
  FftProblem complex{problem.lengths, problem.batch, problem.inverse};
  if (even) complex.lengths.back() /= 2;
  const ArraySpec spec = complex.input();
  Step transform = plan_complex(device, complex, backend);
  if (!even) {
    const Step convert = [kernel = reshaping(device, problem.inverse ? "real_part" : "widen"),
                          count = count_of(spec.shape)](Queue& queue, const DeviceArray& in, const DeviceArray& out) {
      queue.launch(kernel, {count}, in, out, count);
    };
    transform = problem.inverse ? chain(device, spec, transform, convert) : chain(device, spec, convert, transform);
  }

  std::array<int, 4> outer{1, 1, 1, 1};
  std::copy_backward(problem.lengths.begin(), problem.lengths.end(), outer.end());
  const int from = problem.inverse ? length / 2 + 1 : complex.lengths.back();
  const int to = problem.inverse ? complex.lengths.back() : length / 2 + 1;
  const int count = count_of(spec.shape) / complex.lengths.back() * to;
  const Step resize = [=, kernel = reshaping(device, even ? "untangle" : "resize_spectrum")](
                          Queue& queue, const DeviceArray& in, const DeviceArray& out) {
    queue.launch(kernel, {count}, in, out, count, outer, from, to);
  };
  return problem.inverse ? chain(device, spec, resize, transform) : chain(device, spec, transform, resize);
}

class CheckedPlan final : public FftPlan {
 public:
  CheckedPlan(const FftProblem& problem, Step step)
      : input_(problem.input()), output_(problem.output()), step_(std::move(step)) {}

  void enqueue(Queue& queue, const DeviceArray& input, const DeviceArray& output) const override {
    const auto fits = [](const DeviceArray& array, const ArraySpec& spec) {
      return array.dtype() == spec.dtype && array.spec().count() >= spec.count();
    };
    if (!fits(input, input_) || !fits(output, output_) || input.handle() == output.handle()) {
      fail("this FFT needs two distinct arrays of {} and {}", to_string(input_), to_string(output_));
    }
    step_(queue, input, output);
  }

 private:
  ArraySpec input_;
  ArraySpec output_;
  Step step_;
};

ArraySpec side_of(const FftProblem& problem, bool spectrum) {
  ArraySpec spec{problem.real && !spectrum ? DType::float32 : DType::complex64, problem.lengths};
  if (problem.real && spectrum) spec.shape.back() = spec.shape.back() / 2 + 1;
  spec.shape.insert(spec.shape.begin(), problem.batch);
  return spec;
}

}  // namespace

ArraySpec FftProblem::input() const { return side_of(*this, inverse); }
ArraySpec FftProblem::output() const { return side_of(*this, !inverse); }

const std::vector<std::string>& fft_backend_names() {
  static const std::vector<std::string> names{"vkfft", "clfft", "pease"};
  return names;
}

int supported_fft_length(FftBackend backend, int length) {
  while (!backend_of(backend).has_length(length) && length < 1 << 24) ++length;
  return length;
}

int quick_fft_length(FftBackend backend, int length) {
  const int step = std::max(static_cast<int>(std::bit_floor<unsigned>(length) / 4), 2);
  return supported_fft_length(backend, round_up(length, step));
}

std::shared_ptr<const FftPlan> plan_fft(const Device& device, const FftProblem& problem, FftBackend backend) {
  const Backend& chosen = backend_of(backend);
  const std::string& name = fft_backend_names()[static_cast<int>(backend)];
  if (problem.lengths.empty() || problem.lengths.size() > 4)
    refuse("an FFT has 1 to 4 axes, not {}", problem.lengths.size());
  if (const std::int64_t count = side_of(problem, false).count(); count < 1 || count > 1 << 30) {
    refuse("a batch of FFTs holds 1 to 2^30 values, not {}", count);
  }
  for (const int length : problem.lengths) {
    if (!chosen.has_length(length))
      refuse("{} has no FFT of length {}: it takes {}; `fft` vkfft takes any", name, length, chosen.lengths);
  }
  const std::string key =
      fmt::format("fft {} {} {} {}", name, to_string(side_of(problem, false).shape), problem.inverse, problem.real);
  return std::static_pointer_cast<const FftPlan>(device.remembered(key, [&] {
    return std::make_shared<const CheckedPlan>(
        problem, problem.real ? plan_real(device, problem, chosen) : plan_complex(device, problem, chosen));
  }));
}

}  // namespace opticl

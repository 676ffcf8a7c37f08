#pragma once

#include <opticl/fft.hpp>

#include "reference/dft.hpp"
#include "support/support.hpp"

namespace opticl::test {

constexpr double fft_tolerance = 1e-5;

/// Also checks that the input is left alone.
inline HostArray transformed(FftBackend backend, const FftProblem& problem, const HostArray& input) {
  Queue& queue = device().compute();
  const DeviceArray in = device().put(input), out = device().allocate(problem.output());
  queue.fill(out, 0xff);
  plan_fft(device(), problem, backend)->enqueue(queue, in, out);
  CHECK(identical(queue.fetch(in), input));
  return queue.fetch(out);
}

inline void check_fft(FftBackend backend, const FftProblem& problem) {
  INFO(to_string(problem.input()), std::string(problem.inverse ? " inverse" : " forward"));
  const HostArray input = random_array(DType::complex64, problem.input().shape);
  const auto expected = reference::dft(input, static_cast<int>(problem.lengths.size()), problem.inverse);
  CHECK(reference::relative_error(reference::complex_values(transformed(backend, problem, input)), expected) <
        fft_tolerance);
}

inline void check_real_fft(FftBackend backend, const Shape& lengths, int batch) {
  const FftProblem forward{lengths, batch, false, true}, inverse{lengths, batch, true, true};
  INFO(to_string(forward.input()));
  const HostArray signal = random_array(DType::float32, forward.input().shape);
  const auto whole = reference::dft(signal, static_cast<int>(lengths.size()));
  reference::Spectrum half;
  for (int i = 0; i < std::ssize(whole); ++i) {
    if (i % lengths.back() <= lengths.back() / 2) half.push_back(whole[i]);
  }
  CHECK(reference::relative_error(reference::complex_values(transformed(backend, forward, signal)), half) <
        fft_tolerance);
  const HostArray back =
      transformed(backend, inverse, HostArray::of(half, inverse.input().shape).converted(DType::complex64));
  CHECK(reference::relative_error(reference::complex_values(back), reference::complex_values(signal)) < fft_tolerance);
}

/// Too long for the whole sum, so a scatter of frequencies stands for it.
inline void check_long_fft(FftBackend backend, int length) {
  INFO(length);
  const HostArray input = random_array(DType::complex64, {1, length});
  const auto signal = reference::complex_values(input),
             result = reference::complex_values(transformed(backend, {{length}}, input));
  reference::Spectrum picked, expected;
  for (std::int64_t k = 0; k < length; k += length / 23 + 1) {
    picked.push_back(result[k]);
    auto& sum = expected.emplace_back();
    for (std::int64_t j = 0; j < length; ++j) {
      sum += signal[j] * std::polar(1.0, -2 * std::numbers::pi * static_cast<double>(j * k % length) / length);
    }
  }
  CHECK(reference::relative_error(picked, expected) < fft_tolerance);
}

}  // namespace opticl::test

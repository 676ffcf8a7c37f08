#include <fmt/format.h>

#include <numbers>
#include <random>

#include "bench/bench.hpp"

namespace opticl::bench {
namespace {

using Exact = std::complex<double>;

/// Against the defining sum at a few frequencies, and against Parseval's theorem for every transform.
double error_of(const HostArray& input, const HostArray& output) {
  const int batch = input.shape()[0];
  const int n = input.shape()[1];
  std::vector<Exact> roots;
  for (int i = 0; i < n; ++i) roots.push_back(std::polar(1.0, -2 * std::numbers::pi * i / n));
  double worst = 0;
  for (int item = 0; item < batch; ++item) {
    const auto signal = input.slice(item).values<Complex>();
    const auto spectrum = output.slice(item).values<Complex>();
    double power = 0, spectral_power = 0;
    for (const Complex value : signal) power += std::norm(value);
    for (const Complex value : spectrum) spectral_power += std::norm(value);
    if (std::isnan(spectral_power)) return NAN;
    worst = std::max(worst, std::abs(spectral_power / n / n / power - 1) / 2);
    if (item % (batch / 8 + 1) != 0) continue;
    const int kx = (7 + 37 * item) % n, ky = (n / 3 + 11 * item) % n;
    Exact sum;
    for (int i = 0; i < n * n; ++i) sum += Exact(signal[i]) * roots[(i % n * kx + i / n * ky) % n];
    worst = std::max(worst, std::abs(Exact(spectrum[ky * n + kx]) - sum) / std::sqrt(power));
  }
  return worst;
}

}  // namespace

Workload fft(FftBackend backend, int side, const Device& /*device*/, Size size) {
  if (size == Size::tiny) side /= 16;
  const int batch = std::array{1 << 12, 1 << 20, 1 << 26, 10 << 26}.at(static_cast<int>(size)) / side / side;
  const HostArray input(DType::complex64, {batch, side, side});
  std::minstd_rand random(1);
  const auto draw = [&] { return static_cast<float>(random()) * 0x1p-30F - 1; };
  for (Complex& value : input.values<Complex>()) value = {draw(), draw()};
  return {fmt::format("{0} complex transforms of {1} x {1}", batch, side),
          plan_of<Fft>(input.spec(), FftOptions{.dims = 2, .fft = backend}),
          {input},
          [input](const HostArrays& outputs) { return error_of(input, outputs[0]); },
          1e-5};
}

}  // namespace opticl::bench

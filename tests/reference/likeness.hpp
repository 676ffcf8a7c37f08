#pragma once

#include <numeric>

#include "reference/dft.hpp"

/// How like its truth a restored picture is.
namespace opticl::reference {

/// The square of `side` pixels at (x, y).
inline HostArray square_of(const HostArray& picture, int x, int y, int side) {
  const auto values = picture.values<float>();
  std::vector<float> part;
  for (int i = 0; i < side * side; ++i) part.push_back(values[(y + i / side) * picture.shape()[1] + x + i % side]);
  return HostArray::of(part, {side, side});
}

struct Likeness {
  double correlation, contrast;
};

/// Over all but `margin` pixels at each edge.
inline Likeness likeness(const Spectrum& picture, const Spectrum& truth, int side, int margin) {
  double a = 0, b = 0, aa = 0, ab = 0, bb = 0, n = 0;
  for (int y = margin; y < side - margin; ++y) {
    for (int x = margin; x < side - margin; ++x) {
      const double p = picture[y * side + x].real(), q = truth[y * side + x].real();
      a += p, b += q, aa += p * p, ab += p * q, bb += q * q, ++n;
    }
  }
  aa -= a * a / n, ab -= a * b / n, bb -= b * b / n;
  return {ab / std::sqrt(aa * bb), std::sqrt(aa / bb) * b / a};
}

/// Multiplies the spectrum of a square by a function of the frequency, in cycles per pixel.
template <class Filter>
Spectrum filtered(const Spectrum& spectrum, int side, Filter filter) {
  Spectrum product = spectrum;
  const auto frequency = [&](int k) { return static_cast<double>(2 * k < side ? k : k - side) / side; };
  for (int i = 0; i < side * side; ++i) product[i] *= filter(frequency(i % side), frequency(i / side));
  return dft(HostArray::of(product, {side, side}), 2, true);
}

struct Quality {
  double correlation, contrast;
  /// The correlation after a high-pass that rises from 0.2 to 0.3 of the diffraction limit.
  double fine;
};

/// Of two squares, without their outer eighth, after the shift that fits best.
inline Quality quality(const HostArray& picture, const HostArray& truth, double cutoff) {
  const int side = truth.shape()[0], margin = side / 8;
  const Spectrum a = dft(picture, 2), b = dft(truth, 2), plain = complex_values(truth);
  const auto ramp = [](std::complex<double> shift, double x, double y) {
    return std::polar(1.0, 2 * std::numbers::pi * (x * shift.real() + y * shift.imag()));
  };
  const auto overlap = [&](std::complex<double> shift) {
    double sum = 0;
    const auto frequency = [&](int k) { return static_cast<double>(2 * k < side ? k : k - side) / side; };
    for (int i = 0; i < side * side; ++i) {
      if (i % side && i / side)
        sum += (a[i] * std::conj(b[i]) * ramp(shift, frequency(i % side), frequency(i / side))).real();
    }
    return sum;
  };
  std::complex<double> shift;
  for (const double step : {2.0, 2.0, 1.0, 0.5, 0.25, 0.125, 0.0625}) {
    for (const std::complex<double> move : {std::complex(step, 0.0), {-step, 0}, {0, step}, {0, -step}}) {
      if (overlap(shift + move) > overlap(shift)) shift += move;
    }
  }
  const auto high = [&](double x, double y) { return std::clamp((std::hypot(x, y) / cutoff - 0.2) / 0.1, 0.0, 1.0); };
  const Likeness all = likeness(filtered(a, side, std::bind_front(ramp, shift)), plain, side, margin);
  const Spectrum fine = filtered(a, side, [&](double x, double y) { return high(x, y) * ramp(shift, x, y); });
  return {all.correlation, all.contrast, likeness(fine, filtered(b, side, high), side, margin).correlation};
}

}  // namespace opticl::reference

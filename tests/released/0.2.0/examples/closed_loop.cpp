// Closes an adaptive-optics loop on simulated moving turbulence, with a simulated mirror and sensor.
// It prints the Strehl ratio before and after, and fails unless that rose.
#include <cmath>
#include <cstdio>
#include <opticl/wavefront.hpp>

using namespace opticl;

namespace {

constexpr int lenslets = 12, pitch = 8, actuators = lenslets + 1;
/// The phase is sampled four times along a lenslet, edges included.
constexpr int samples = 4, side = lenslets * samples + 1;
using Phase = std::vector<double>;

bool in_pupil(double x, double y) { return std::hypot(x - lenslets / 2.0, y - lenslets / 2.0) < lenslets / 2.0; }

/// Actuators at the lenslets' corners push Gaussian bumps, in radians.
Phase with_mirror(Phase phase, std::span<const float> commands) {
  for (int i = 0; i < side * side; ++i) {
    for (int k = 0; k < actuators * actuators; ++k) {
      const auto [y, x] = std::div(i, side);
      const auto [row, column] = std::div(k, actuators);
      const double distance = std::hypot(1.0 * x / samples - column, 1.0 * y / samples - row);
      if (distance < 2.5) phase[i] += commands[k] * std::exp(-1.6 * distance * distance);
    }
  }
  return phase;
}

/// Each spot moves by a third of a pixel for each radian across its lenslet.
void expose(const Phase& phase, const HostArray& frame) {
  std::ranges::fill(frame.values<float>(), 0);
  for (int cell = 0; cell < lenslets * lenslets; ++cell) {
    const auto [row, column] = std::div(cell, lenslets);
    if (!in_pupil(column + 0.5, row + 0.5)) continue;
    const auto at = [&, corner = samples * (row * side + column)](int x, int y) {
      return phase[corner + y * side + x];
    };
    std::complex<double> place((pitch - 1) / 2.0, (pitch - 1) / 2.0);
    for (int k = 0; k <= samples; ++k)
      place += std::complex(at(samples, k) - at(0, k), at(k, samples) - at(k, 0)) / (3.0 * (samples + 1));
    for (int i = 0; i < pitch * pitch; ++i) {
      const auto [y, x] = std::div(i, pitch);
      frame.values<float>()[(row * pitch + y) * lenslets * pitch + column * pitch + x] =
          static_cast<float>(1000 * std::exp(-std::norm(std::complex<double>(x, y) - place) / 2));
    }
  }
}

double strehl(const Phase& phase) {
  std::complex<double> sum;
  double count = 0;
  for (int i = 0; i < side * side; ++i) {
    const auto [y, x] = std::div(i, side);
    if (in_pupil(1.0 * x / samples, 1.0 * y / samples)) sum += std::polar(1.0, phase[i]), ++count;
  }
  return std::norm(sum / count);
}

}  // namespace

int main() try {
  const Device device = Device::open();
  constexpr int sky = 128, steps = sky - side;
  const HostArray screen =
      WavefrontScene(
          device, {.size = sky, .d_over_r0 = 6.0 * sky / side, .pupil = PupilShape::square, .fft = FftBackend::pease})
          .run({})[1];

  // Calibration: a frame of the flat mirror, and one for each actuator.
  const Phase flat(std::size_t{side} * side);
  const HostArray frame = device.pinned({DType::float32, {lenslets * pitch, lenslets * pitch}}),
                  reference(frame.spec());
  const HostArray pokes(DType::float32, {actuators * actuators, lenslets * pitch, lenslets * pitch});
  expose(flat, reference);
  for (int k = 0; k < actuators * actuators; ++k) {
    std::vector<float> poke(std::size_t{actuators} * actuators);
    poke[k] = 1;
    expose(with_mirror(flat, poke), pokes.slice(k));
  }
  Loop loop(device, frame.spec(),
            {.reference = reference, .pitch = pitch, .pokes = pokes, .cutoff = 0.05, .gain = 0.6, .leak = 0.01});

  const HostArray commands(loop.outputs()[0]);
  double open = 0, closed = 0;
  for (int step = 0; step < 2 * steps; ++step) {
    // The wind carries the screen by half a sample in each frame.
    Phase air = flat;
    for (int i = 0; i < side * side; ++i) {
      const float* there = &screen.values<float>()[i / side * sky + i % side + step / 2];
      air[i] = (there[0] + there[step % 2]) / 2;
    }
    const Phase residual = with_mirror(air, commands.values<float>());
    expose(residual, frame);
    loop.run({frame}, {commands});
    if (step >= steps) open += strehl(air) / steps, closed += strehl(residual) / steps;
  }
  std::printf("Strehl ratio: %.2f with the loop open, and %.2f with it closed\n", open, closed);
  return open < 0.2 && closed > 0.6 ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}

#include <fmt/format.h>

#include "bench/bench.hpp"

namespace opticl::bench {
Workload wavefront(int side, PupilShape pupil, const Device& device, Size size) {
  // The simulator's screens end at 2048, so beyond that the work grows by frames.
  const bool cube = side_for(size, 32, side / 2, side) > 2048;
  if (!cube) side = side_for(size, 32, side / 2, side) / 2 * 2;
  const FftBackend backend = size == Size::tiny ? FftBackend::pease : FftBackend::vkfft;
  const auto screen = [&](int seed) {
    return WavefrontScene(device, {.size = side,
                                   .frames = cube ? std::optional(10) : std::nullopt,
                                   .pupil = pupil,
                                   .seed = seed,
                                   .fft = backend})
        .run({});
  };
  const HostArrays scene = screen(1);
  // At the size that checks kernels, the square covers the other way of solving.
  WavefrontOptions options;
  if (size == Size::tiny && pupil == PupilShape::square) options.fft = backend;
  // As in a control loop, an earlier frame has shown how many iterations this pupil takes.
  const auto plan = [options, earlier = screen(2)[0]](const Device& on) {
    auto algorithm = std::make_unique<Wavefront>(on, earlier.spec(), options);
    algorithm->run({earlier});
    return algorithm;
  };
  return {fmt::format("{0} x {0} slopes of {1}, {2}", side, cube ? "ten Kolmogorov screens" : "a Kolmogorov screen",
                      pupil == PupilShape::disc ? "annular pupil" : "full square"),
          plan,
          {scene[0]},
          [truth = scene[1]](const HostArrays& outputs) { return relative_error(truth, outputs[0]); },
          size == Size::tiny ? 0.08 : 0.03};
}

}  // namespace opticl::bench

#include <fmt/format.h>

#include <cmath>

#include "bench/bench.hpp"

namespace opticl::bench {

Workload loop(int side, const Device& device, Size size) {
  constexpr int pitch = 6;
  side = side_for(size, side / 10 + 6, side / 2, side);
  WavefrontScene simulator(device, {.size = side,
                                    .d_over_r0 = side / 4.0,
                                    .pitch = pitch,
                                    .spot_width = 2,
                                    .photons = 20'000,
                                    .spots = true,
                                    .fft = FftBackend::pease});
  const HostArrays scene = simulator.run({});
  const auto without_margin = [&](const HostArray& picture) {
    const auto rows = [&](const HostArray& array) { return array.slices(pitch, side * pitch).transposed({1, 0}); };
    return rows(rows(picture)).converted(DType::uint16);
  };
  for (float& radians : scene[0].values<float>())
    radians *= static_cast<float>(std::get<double>(simulator.report()[0].second));
  const HostArray frame = without_margin(scene[2]), truth = Wavefront(device, scene[0].spec()).run({scene[0]})[0];
  return {fmt::format("a {0} x {0} frame of {1} x {1} lenslets on an annulus, to phase", side * pitch, side),
          plan_of<Loop>(frame.spec(), {.reference = without_margin(scene[3]), .pitch = pitch}),
          {frame},
          [=](const HostArrays& outputs) { return relative_error(truth, outputs[0]); },
          // Centres of gravity in six pixels err by a hundredth of one, and the shifts are a fifth.
          0.06};
}

Workload solar_loop(const Device& /*device*/, Size size) {
  constexpr int pitch = 20;
  const int side = side_for(size, 6, 20, 40);
  // Defocus and astigmatism, which move the outermost pictures by up to two pixels.
  const double middle = (side - 1) / 2.0, across = 2 / middle, down = -1 / middle;
  const auto picture = [&](double strength) {
    return array_of(
               {side * pitch, side * pitch},
               [&](int i) {
                 const auto [row, y] = std::div(i / (side * pitch), pitch);
                 const auto [column, x] = std::div(i % (side * pitch), pitch);
                 const double u = x - strength * across * (column - middle), v = y - strength * down * (row - middle);
                 double light = 2000;
                 for (int k = 1; k <= 12; ++k)
                   light += 40 * std::sin((0.35 + 0.06 * k) * (u * std::cos(2.4 * k) + v * std::sin(2.4 * k)) + k * k);
                 return light;
               })
        .converted(DType::uint16);
  };
  const HostArray frame = picture(1), truth = array_of({side, side}, [&](int i) {
                                        const auto [y, x] = std::div(i, side);
                                        return (across * std::pow(x - middle, 2) + down * std::pow(y - middle, 2) -
                                                (across + down) * (side * side - 1) / 12) /
                                               2;
                                      });
  return {fmt::format("a {0} x {0} frame of granulation in {1} x {1} subapertures, to phase", side * pitch, side),
          plan_of<Loop>(frame.spec(), {.reference = picture(0), .pitch = pitch, .method = LoopMethod::correlation}),
          {frame},
          against(truth),
          0.01};
}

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

#include <opticl/wavefront.hpp>

#include "support/support.hpp"

using namespace opticl;
using namespace opticl::test;

namespace {

struct Sensed {
  HostArray frames, reference;
};

Sensed sensed(int size, int frames, double rotation = 0) {
  const HostArrays made = WavefrontScene(device(), {.size = size,
                                                    .frames = frames,
                                                    .d_over_r0 = size / 5.0,
                                                    .pitch = 8,
                                                    .rotation = rotation,
                                                    .spot_width = 2.2,
                                                    .spots = true,
                                                    .fft = pease})
                              .run({});
  return {made[2], made[3]};
}

}  // namespace

TEST_CASE("the loop's phase and terms are those of the solver, across spiders and on a large grid too") {
  for (const int size : {12, 36, 110}) {
    CAPTURE(size);
    const Sensed scene = sensed(size, 2, size == 12 ? 7 : 0);
    LoopOptions options{.reference = scene.reference, .slopes = true, .fft = pease};
    if (size == 36) {
      options.pupil = HostArray::of(std::vector(std::size_t{36} * 36, 1), {36, 36});
      std::ranges::fill(options.pupil.slice(17).values<int>(), 0);
    }
    Loop loop(device(), scene.frames.spec(), options);
    const HostArrays made = loop.run({scene.frames});
    CHECK(loop.warnings().empty());
    Wavefront wavefront(device(), made[1].spec(), {.zernike = 15, .tolerance = 1e-5, .table = true});
    const HostArrays solved = wavefront.run({made[1]});
    CHECK(relative_rms(doubles(made[0]), doubles(solved[0])) < 0.005);
    if (size == 110) continue;

    options.slopes = false;
    const HostArray second = scene.frames.slice(1);
    CHECK(relative_rms(doubles(Loop(device(), second.spec(), options).run({second})[0]), doubles(made[0].slice(1))) <
          1e-6);
    options.zernike = 15;
    const auto terms = doubles(Loop(device(), second.spec(), options).run({second})[0].slices(1, 14));
    CHECK(relative_rms(terms, doubles(solved[2].slice(1).slices(1, 14))) < 0.005);
  }
}

TEST_CASE("the loop's slopes are those of centroids in fixed windows") {
  const Sensed scene = sensed(12, 1, 4);
  const HostArray frame = scene.frames.slice(0);
  const auto slopes =
      Centroids(device(), frame.spec(),
                {.reference = scene.reference, .method = CentroidMethod::window, .despike = 0, .fft = pease})
          .run({frame})[0];
  Loop loop(device(), frame.spec(), {.reference = scene.reference, .slopes = true, .fft = pease});
  CHECK(largest_difference(doubles(loop.run({frame})[1]), doubles(slopes)) < 1e-4);
  std::ranges::fill(frame.slices(0, frame.shape()[0] / 2).values<float>(), 0);
  loop.run({frame});
  CHECK(Text{joined(loop.warnings())}.has("lost"));
}

TEST_CASE("a product that mends lost spots itself gives the same phase and warnings") {
  for (const int size : {12, 36}) {
    const Sensed scene = sensed(size, 2);
    const HostArray darkened = scene.frames.slice(1).slices(4 * size - 8, 24);
    std::ranges::fill(darkened.bytes(), std::byte{0});
    const auto looped = [&](int mends) {
      Loop loop(device_with({.tuning = {{"loop.mends", mends}}}), scene.frames.spec(),
                {.reference = scene.reference, .fft = pease});
      const std::vector<double> phase = doubles(loop.run({scene.frames})[0]);
      return std::pair(phase, joined(loop.warnings()));
    };
    const auto [apart, warnings] = looped(1);
    const auto [together, own_warnings] = looped(2);
    CHECK(Text{warnings}.has("lost"));
    CHECK(own_warnings == warnings);
    CHECK(largest_difference(together, apart) < 1e-4);
  }
}

TEST_CASE("pokes are inverted, their matrix can be given back, and the integrator leaks and stops at its limits") {
  const Sensed scene = sensed(12, 6);
  const HostArray frame = scene.frames.slice(2);
  Loop inverse(device(), frame.spec(),
               {.reference = scene.reference, .pokes = scene.frames, .poke = 2, .control_matrix = true, .fft = pease});
  const HostArrays made = inverse.run({frame});
  CHECK(largest_difference(doubles(made[0]), {0, 0, 2, 0, 0, 0}) < 1e-4);
  CHECK(figure<std::int64_t>(inverse, "modes") == 6);

  LoopOptions options{.reference = scene.reference,
                      .matrix = made[2],
                      .gain = 0.5,
                      .leak = 0.1,
                      .limits = Interval{-2.5, 1},
                      .fft = pease};
  Loop integrator(device(), frame.spec(), options);
  for (const double command : {-1.0, -1.9, -2.5, -2.5})
    CHECK(largest_difference(doubles(integrator.run({frame})[0]), {0, 0, command, 0, 0, 0}) < 1e-3);
  integrator.restart();
  CHECK(std::abs(doubles(integrator.run({frame})[0])[2] + 1) < 1e-3);

  // One poke has one singular value, which that regularisation halves.
  Loop damped(device(), frame.spec(),
              {.reference = scene.reference, .pokes = scene.frames.slices(2, 1), .regularisation = 1, .fft = pease});
  CHECK(std::abs(doubles(damped.run({frame})[0])[0] - 0.5) < 1e-4);
  options.matrix = random_array(DType::float32, {3, 7});
  CHECK(refusal([&] { Loop(device(), frame.spec(), options); }).has("lit subapertures"));
}

#include <algorithm>
#include <numbers>
#include <numeric>
#include <opticl/wavefront.hpp>

#include "reference/wavefront.hpp"
#include "support/support.hpp"

using namespace opticl;
using namespace opticl::test;

namespace {

/// The slopes of a function of the unit disc, over an annulus `n` subapertures wide.
HostArray slopes_of(int n, double hole, const std::function<double(double, double)>& phase) {
  std::vector<double> slopes(std::size_t{2} * n * n, NAN);
  for (int i = 0; i < n * n; ++i) {
    const auto [row, column] = std::div(i, n);
    const double x = (2.0 * column + 1) / n - 1, y = (2.0 * row + 1) / n - 1, h = 1.0 / n;
    if (std::hypot(x, y) > 1 || std::hypot(x, y) < hole) continue;
    slopes[i] = phase(x + h, y) - phase(x - h, y);
    slopes[n * n + i] = phase(x, y + h) - phase(x, y - h);
  }
  return HostArray::of(slopes, {2, n, n}).converted(DType::float32);
}

}  // namespace

TEST_CASE("a full rectangle is solved exactly by the transform alone") {
  // Left to itself, 67 is too large a prime for the fused kernels, and 61 is not.
  const std::vector<std::pair<Shape, std::optional<FftBackend>>> trials{{{2, 12, 15}, FftBackend::vkfft},
                                                                        {{2, 32, 16}, pease},
                                                                        {{2, 32, 32}, {}},
                                                                        {{2, 27, 30}, {}},
                                                                        {{2, 2, 61}, {}},
                                                                        {{2, 67, 2}, {}}};
  for (const auto& [shape, backend] : trials) {
    const HostArray slopes = random_array(DType::float32, shape);
    Wavefront wavefront(device(), slopes.spec(), {.fft = backend});
    for (int run = 0; run < 2; ++run) {
      CHECK(largest_difference(doubles(wavefront.run({slopes})[0]),
                               reference::least_squares_phase(doubles(slopes), shape[1], shape[2])) < 1e-5);
      CHECK(figure<std::int64_t>(wavefront, "iterations") == 0);
    }
  }
}

TEST_CASE("any pupil gives the least-squares phase, frame by frame") {
  const int height = 27, width = 30, count = height * width;
  const HostArray slopes = random_array(DType::float32, {4, 2, height, width}, 5);
  for (int i = 0; i < count; ++i) {
    const int x = i % width, y = i / width;
    const std::array dark{std::abs(std::hypot(x - 16, y - 13) - 9) > 4, x % 6 == 2 && y > 2, false, true};
    for (int frame = 0; frame < 4; ++frame) {
      if (dark[frame])
        slopes.values<float>()[2 * count * frame + i] = slopes.values<float>()[2 * count * frame + count + i] = NAN;
    }
  }
  WavefrontOptions options{.tolerance = 1e-6};
  SUBCASE ("fused") {
  }
  SUBCASE ("through a back end that pads") {
    options.fft = pease;
  }
  Wavefront wavefront(device(), slopes.spec(), options);
  const HostArray phase = wavefront.run({slopes})[0];
  for (int frame = 0; frame < 4; ++frame) {
    CHECK(largest_difference(doubles(phase.slice(frame)),
                             reference::least_squares_phase(doubles(slopes.slice(frame)), height, width)) < 1e-4);
  }
  CHECK(figure<bool>(wavefront, "converged"));
  CHECK(identical(wavefront.run({slopes})[0], phase));
}

TEST_CASE("a plan follows a change of pupil, and enqueue says when it fell short") {
  const HostArray full = random_array(DType::float32, {2, 32, 32}),
                  ring = slopes_of(32, 0.4, [](double x, double) { return x; });
  WavefrontOptions options;
  SUBCASE ("fused") {
  }
  SUBCASE ("through a back end") {
    options.fft = pease;
  }
  Wavefront wavefront(device(), full.spec(), options);
  wavefront.run({full});
  wavefront.enqueue({device().put(ring)}, wavefront.allocate_outputs());
  CHECK_FALSE(figure<bool>(wavefront, "converged"));
  CHECK(largest_difference(doubles(wavefront.run({ring})[0]), reference::least_squares_phase(doubles(ring), 32, 32)) <
        2e-3);
}

TEST_CASE("Kolmogorov screens over a 64 x 64 annulus come back within 3 %") {
  const HostArrays scene = WavefrontScene(device(), {.size = 64, .frames = 12, .fft = pease}).run({});
  const HostArray phase = Wavefront(device(), scene[0].spec()).run({scene[0]})[0];
  const double residual = relative_rms(doubles(phase), doubles(scene[1]));
  MESSAGE("residual ", residual);
  CHECK(residual < 0.03);
}

SLOW_CASE("the screens have Kolmogorov's structure function") {
  const int n = 8, frames = 2500;
  const auto phase = doubles(
      WavefrontScene(device(), {.size = n, .frames = frames, .d_over_r0 = 4, .pupil = PupilShape::square, .fft = pease})
          .run({})[1]);
  for (const int lag : {1, 3, 7}) {
    double sum = 0;
    for (int i = 0; i < frames * n * n; ++i) {
      if (i % n + lag < n) sum += std::pow(phase[i + lag] - phase[i], 2);
      if (i / n % n + lag < n) sum += std::pow(phase[i + lag * n] - phase[i], 2);
    }
    const double ratio = sum / (2 * frames * n * (n - lag)) / (6.88 * std::pow(lag * 4.0 / n, 5.0 / 3));
    MESSAGE("lag ", lag, ": ", ratio);
    CHECK(std::abs(ratio - 1) < 0.06);
  }
}

TEST_CASE("Zernike terms come back in Noll's order, over a disc and an annulus") {
  const std::vector terms{2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 15, 16, 22};
  const int n = 96, frames = static_cast<int>(terms.size());
  const HostArray slopes(DType::float32, {frames, 2, n, n});
  for (int i = 0; i < frames; ++i) {
    const HostArray one =
        slopes_of(n, i % 2 * 0.3, [&](double x, double y) { return 3 * reference::zernike(terms[i], x, y); });
    std::ranges::copy(one.bytes(), slopes.slice(i).bytes().begin());
  }
  Wavefront wavefront(device(), slopes.spec(), {.zernike = 22, .fft = pease});
  wavefront.run({slopes});
  const auto fitted = figure<std::vector<std::vector<double>>>(wavefront, "zernike");
  for (int i = 0; i < frames; ++i) {
    for (int j = 2; j <= 22; ++j) CHECK(std::abs(fitted[i][j - 1] - (j == terms[i] ? 3 : 0)) < 0.04);
  }
  const HostArray few = slopes_of(4, 0, [](double x, double) { return x; });
  Wavefront coarse(device(), few.spec(), {.zernike = 22, .fft = pease});
  CHECK(refusal([&] { coarse.run({few}); }).has("more terms than"));
}

TEST_CASE("stray cells, wild slopes, spiders and a hidden side move neither the terms nor the pistons") {
  constexpr int n = 32, cells = n * n;
  const auto phase = [](double x, double y) {
    return 6 * x + 2 * reference::zernike(6, x, y) - reference::zernike(11, x, y);
  };
  const HostArray slopes = slopes_of(n, 0.25, phase);
  const auto values = slopes.values<float>();
  for (int i = 0; i < cells; ++i) {
    if (i % n == 13 || i / n == 18 || i % n + i / n > 44) values[i] = NAN;
  }
  values[0] = values[cells] = 9;
  Wavefront wavefront(device(), slopes.spec(), {.zernike = 15, .table = true});
  const HostArrays made = wavefront.run({slopes});
  const auto found = doubles(made[0]);
  const auto error_at = [&](int x, int y) {
    return found[y * n + x] - phase((2.0 * x + 1) / n - 1, (2.0 * y + 1) / n - 1);
  };
  CHECK(largest_difference({error_at(8, 24), error_at(24, 8), error_at(18, 22)}, std::vector(3, error_at(8, 8))) <
        0.05);
  CHECK(largest_difference(figure<std::vector<double>>(wavefront, "pupil_centre"), {15.5, 15.5}) < 0.15);
  CHECK(wavefront.warnings().empty());
  CHECK(doubles(made[2]).back() == figure<double>(wavefront, "fit_residual"));

  values[8 * n + 8] += 30, values[cells + 20 * n + 5] -= 8;
  Wavefront placed(device(), slopes.spec(), {.zernike = 11, .pupil_radius = 16, .pupil_centre = Numbers{15.5, 15.5}});
  placed.run({slopes});
  const auto terms = figure<std::vector<double>>(placed, "zernike");
  CHECK(largest_difference({terms.begin() + 1, terms.end()}, {3, 0, 0, 0, 2, 0, 0, 0, 0, -1}) < 0.02);
}

TEST_CASE("a mask leaves slopes out, and slopes that are no gradient are warned of") {
  const HostArray slopes = slopes_of(24, 0, [](double x, double y) { return 20 * x * y + 9 * x * x * x; });
  const HostArray mask = slopes_of(24, 0.4, [](double x, double) { return x; }).slice(0);
  Wavefront masked(device(), slopes.spec(), {.pupil = mask});
  const auto phase = doubles(masked.run({slopes})[0]);
  CHECK(std::ranges::equal(
      phase, doubles(mask), {}, [](double v) { return std::isnan(v); }, [](double v) { return std::isnan(v); }));
  CHECK(masked.warnings().empty());
  for (float& slope : slopes.slice(1).values<float>()) slope = -slope;
  for (const HostArray& bad : {slopes, random_array(DType::float32, slopes.shape())}) {
    masked.run({bad});
    CHECK(Text{joined(masked.warnings())}.has("far from any"));
  }
}

TEST_CASE("a noisy cube with a static aberration gives r0") {
  const HostArray slopes =
      WavefrontScene(device(), {.size = 16, .frames = 200, .d_over_r0 = 12, .fft = pease}).run({})[0];
  const auto noise = doubles(random_array(DType::float32, slopes.shape()));
  int i = 0;
  for (float& slope : slopes.values<float>()) slope += static_cast<float>(1.5 * noise[i] + i % 16), ++i;
  Wavefront wavefront(device(), slopes.spec(), {.diameter = 3});
  wavefront.run({slopes});
  CHECK(std::abs(figure<double>(wavefront, "r0_m") / 0.25 - 1) < 0.05);
}

TEST_CASE("with the optics, results are in nanometres, and the psf peaks at the Strehl ratio") {
  // 40 nm rms of defocus and 300 of tilt; a pixel's shift is 5 um / 10 mm across 150 um, or 75 nm.
  const HostArray slopes =
      slopes_of(64, 0, [](double x, double y) { return (40 * reference::zernike(4, x, y) + 600 * x) / 75; });
  Wavefront wavefront(
      device(), slopes.spec(),
      {.focal_length = 10, .pixel_size = 5, .pitch_px = 30, .wavelength = 500, .psf = true, .fft = pease});
  const auto psf = doubles(wavefront.run({slopes})[1]);
  const double half_range = 2 * std::numbers::pi * 40 * std::sqrt(3) / 500,
               strehl = std::pow(std::sin(half_range) / half_range, 2);
  CHECK(figure<double>(wavefront, "rms") == doctest::Approx(std::hypot(40, 300)).epsilon(0.005));
  CHECK(figure<double>(wavefront, "rms_without_tilt") == doctest::Approx(40).epsilon(0.01));
  CHECK(figure<double>(wavefront, "peak_to_valley") == doctest::Approx(1200).epsilon(0.02));
  CHECK(std::abs(figure<double>(wavefront, "strehl") - strehl) < 0.005);
  CHECK(std::ranges::max_element(psf) - psf.begin() == 128 * 256 + 128);
  CHECK(std::abs(std::ranges::max(psf) - strehl) < 0.005);
}

TEST_CASE("wavefront names what is wrong") {
  const auto plan = [](const Shape& shape, const WavefrontOptions& options) {
    return refusal([&] { Wavefront(device(), {DType::float32, shape}, options); });
  };
  CHECK(plan({16, 16}, {}).has("(2, H, W)"));
  CHECK(plan({2, 8, 9000}, {}).has("4096"));
  CHECK(plan({2, 8, 8}, {.focal_length = 5}).has("--pixel-size"));
  CHECK(plan({2, 8, 8}, {.focal_length = 5, .pixel_size = 5}).has("--lenslet-pitch"));
  const HostArray dark = slopes_of(8, 2, {});
  Wavefront wavefront(device(), dark.spec(), {.fft = pease});
  CHECK(refusal([&] { wavefront.run({dark}); }).has("pupil is empty"));
}

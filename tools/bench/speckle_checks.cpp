#include <cmath>
#include <opticl/speckle.hpp>
#include <random>

#include "bench/bench.hpp"

namespace opticl::bench {
namespace {

SpeckleOptions solar_telescope() {
  return {.diameter = 1, .wavelength = 706, .pixel_scale = 0.051, .tile = 64, .fft = FftBackend::pease};
}

HostArrays short_burst(const Device& device, const HostArray& truth = {}) {
  return SpeckleScene(device,
                      {.truth = truth, .size = {48, 48}, .frames = 12, .d_over_r0 = 4, .fft = FftBackend::pease})
      .run({});
}

Workload colour_burst(const Device& device, Size /*size*/) {
  const HostArray grey = short_burst(device)[0];
  const HostArray tripled(DType::uint16, {3, 12, 48, 48});
  for (int channel = 0; channel < 3; ++channel) grey.copy_to(tripled.slice(channel));
  const HostArray burst = tripled.transposed({1, 2, 3, 0});
  SpeckleOptions options = solar_telescope();
  options.wavelengths = Numbers(3, 706);
  options.best = true;
  const auto error = [](const HostArrays& outputs) {
    const HostArray planes = outputs[0].transposed({2, 0, 1});
    return relative_error(planes.slice(1), planes.slice(2));
  };
  const auto best_frame = [=](const Outcome& run) {
    return relative_error(burst.slice(static_cast<int>(run.figure("best_frame")[0])), run["best"]);
  };
  return {.description = "channels that are all alike",
          .plan = plan_of<Speckle>(burst.spec(), options),
          .inputs = {burst},
          .error = error,
          .tolerance = 0.005,
          .measures = {{"the best frame", best_frame}}};
}

/// Each band has a noise filter of its own, so the two differ by about the photon noise, which is 0.7 % here.
Workload narrow_band(const Device& device, Size /*size*/) {
  const HostArray burst = short_burst(device)[0];
  SpeckleOptions options = solar_telescope();
  options.narrow_band = burst;
  return {"a narrow band that is like the broad one",
          plan_of<Speckle>(burst.spec(), options),
          {burst},
          [](const HostArrays& outputs) { return relative_error(outputs[0], outputs[4]); },
          0.01};
}

/// Most frames lie to one side and a few far to the other, so the image belongs where no frame is.
Workload shaken_burst(const Device& device, Size /*size*/) {
  constexpr int side = 48;
  const HostArrays scene = short_burst(device);
  const HostArray burst =
      array_of(scene[0].shape(), [&](int i) {
        const int shake = i / (side * side) % 4 == 0 ? 6 : -2;
        return scene[0].values<std::uint16_t>()[i - i % side + std::clamp(i % side + shake, 0, side - 1)];
      }).converted(DType::uint16);
  return {"a burst that shakes",
          plan_of<Speckle>(burst.spec(), solar_telescope()),
          {burst},
          [truth = scene[1]](const HostArrays& outputs) { return 1 - correlation(truth, outputs[0]); },
          0.1};
}

/// A wrong r0 and a wrong diameter must be noticed, and so must a frame that lacks some rows.
Workload faulty_burst(const Device& device, Size /*size*/) {
  constexpr int side = 96, cut_frame = 5;
  const HostArray planet = array_of({side, side}, [](int i) {
    const auto [y, x] = std::div(i, side);
    return std::hypot(x - 48, y - 48) < 25 ? 1 : 0.1;
  });
  const HostArray burst = short_burst(device, planet)[0];
  std::ranges::fill(burst.slice(cut_frame).slices(40, 16).values<std::uint16_t>(), 0);
  SpeckleOptions options = solar_telescope();
  options.r0 = 0.03;
  options.diameter = 0.55;
  const auto dropped = [](const Outcome& run) { return run.figure("dropped_frames") != Numbers{cut_frame}; };
  return {.description = "a planet, with wrong optics and a damaged frame",
          .plan = plan_of<Speckle>(burst.spec(), options),
          .inputs = {burst},
          .error = [=](const HostArrays& outputs) { return 1 - correlation(planet, outputs[0]); },
          .tolerance = 0.25,
          .measures = {{"dropped frames", dropped}},
          .warnings = {"overshoots", "cutoff"}};
}

/// The picture turned by an angle about its middle, and moved.
HostArray moved(const HostArray& picture, double angle, std::complex<double> shift) {
  const HostArray floats = picture.converted(DType::float32);
  const int side = picture.shape()[0];
  const std::complex<double> middle((side - 1) / 2.0, (side - 1) / 2.0);
  return array_of(picture.shape(), [&](int i) {
    const auto [row, column] = std::div(i, side);
    const auto from = (std::complex<double>(column, row) - middle - shift) * std::polar(1.0, -angle) + middle;
    const double x = std::clamp(from.real(), 0.0, side - 1.001), y = std::clamp(from.imag(), 0.0, side - 1.001);
    const float* corner = &floats.values<float>()[static_cast<int>(y) * side + static_cast<int>(x)];
    return std::lerp(std::lerp(corner[0], corner[1], x - std::floor(x)),
                     std::lerp(corner[side], corner[side + 1], x - std::floor(x)), y - std::floor(y));
  });
}

/// The field turns by 12 degrees in all.
Workload turning_burst(const Device& device, Size /*size*/) {
  constexpr int side = 96, frames = 24;
  constexpr double angle = 0.21;
  const HostArrays scene =
      SpeckleScene(device, {.size = {side, side}, .frames = frames, .d_over_r0 = 4, .fft = FftBackend::pease}).run({});
  const HostArray burst(DType::float32, scene[0].shape());
  for (int i = 0; i < frames; ++i)
    moved(scene[0].slice(i), angle * (i / (frames - 1.0) - 0.5), {}).copy_to(burst.slice(i));
  const auto rotation = [](const Outcome& run) { return std::abs(run.figure("rotation_deg")[0] - 12); };
  return {
      .description = "a field that turns, stacked without optics",
      .plan = plan_of<Speckle>(burst.spec(), {.tile = 64, .fft = FftBackend::pease, .method = SpeckleMethod::stack}),
      .inputs = {burst},
      .error = [truth = scene[1]](const HostArrays& outputs) { return 1 - correlation(truth, outputs[0]); },
      .tolerance = 0.05,
      .measures = {{"rotation", rotation, 1}}};
}

/// Each pixel has a gain of its own, and each row of each frame an offset.
Workload patterned_burst(const Device& device, Size /*size*/) {
  constexpr int side = 64, frames = 32;
  const HostArrays scene =
      SpeckleScene(device, {.size = {side, side}, .frames = frames, .d_over_r0 = 6, .fft = FftBackend::pease}).run({});
  std::mt19937 draw(1);
  const auto noise = [&](int) { return static_cast<double>(draw() % 201) / 100 - 1; };
  const HostArray gains = array_of({side, side}, noise), offsets = array_of({frames, side}, noise);
  const HostArray burst = array_of(scene[0].shape(), [&](int i) {
    return scene[0].values<std::uint16_t>()[i] * (1 + 0.03 * gains.values<float>()[i % (side * side)]) +
           300 * offsets.values<float>()[i / side];
  });
  const auto pattern = [](const Outcome& run) {
    return std::abs(run.figure("fixed_pattern")[0] * std::sqrt(3) / 0.03 - 1);
  };
  return {"a camera with a pattern and stripes",
          plan_of<Speckle>(burst.spec(), solar_telescope()),
          {burst},
          [truth = scene[1]](const HostArrays& outputs) { return 1 - correlation(truth, outputs[0]); },
          0.08,
          false,
          {{"pattern", pattern, 0.25}}};
}

Workload steadied_film(const Device& device, Size /*size*/) {
  const HostArray first = SpeckleScene(device, {.size = {96, 96}, .frames = 1, .fft = FftBackend::pease}).run({})[1];
  const auto plan = [=](const Device& on) {
    auto destretch = std::make_unique<Destretch>(on, first.spec());
    destretch->run({first});
    return destretch;
  };
  const HostArray brighter = array_of(first.shape(), [&](int i) { return 2 * first.values<float>()[i]; });
  const auto error = [=](const HostArrays& outputs) {
    const HostArray inner = array_of(first.shape(), [&](int i) {
      return std::isnan(outputs[0].values<float>()[i]) || i % 96 < 16 || i % 96 > 80 ? NAN
                                                                                     : brighter.values<float>()[i];
    });
    return relative_error(inner, outputs[0]);
  };
  return {"a picture that has moved, turned and brightened", plan, {moved(brighter, 0.05, {5.3, -2.6})}, error, 0.01};
}

}  // namespace

std::vector<Case> speckle_checks() {
  return {{"speckle-colour", {"speckle"}, colour_burst},   {"speckle-narrow-band", {"speckle"}, narrow_band},
          {"speckle-shaken", {"speckle"}, shaken_burst},   {"speckle-faults", {"speckle"}, faulty_burst},
          {"speckle-turning", {"speckle"}, turning_burst}, {"speckle-camera", {"speckle"}, patterned_burst},
          {"destretch", {"destretch"}, steadied_film}};
}

}  // namespace opticl::bench

#include <bit>
#include <numbers>
#include <opticl/fail.hpp>
#include <opticl/wavefront.hpp>

#include "algorithms/common/lattice.hpp"
#include "algorithms/common/turbulence.hpp"

namespace opticl {
namespace {

using std::numbers::pi;

/// Screen samples along a subaperture; even, so that one is at its centre.
int samples_per_subaperture(int size) { return size <= 64 ? 8 : size <= 512 ? 4 : 2; }

PhaseScreens screens_of(const Device& device, const WavefrontSceneOptions& options) {
  const int span = options.size * samples_per_subaperture(options.size);
  const auto grid = static_cast<int>(std::bit_ceil<unsigned>(span <= 256 ? 2 * span : span));
  return {device, 1, span + 1, grid, options.fft};
}

Cells lenslets_of(const WavefrontSceneOptions& options) {
  const Point a = std::polar(options.pitch, options.rotation * pi / 180);
  const auto side = static_cast<int>((std::abs(a.real()) + std::abs(a.imag())) * (options.size + 2));
  Lattice lattice{Point(1, 1) * (side - 1.0) / 2.0, a, a * Point(0, 1)};
  lattice.origin = lattice.at(Point(1, 1) * (1.0 - options.size) / 2.0);
  return {lattice, options.size, options.size, side, side};
}

}  // namespace

const Declaration<WavefrontSceneOptions>& WavefrontScene::declaration() {
  static const Declaration<Options> declaration(
      {.name = "wavefront",
       .summary = "Kolmogorov phase screens, their slopes and Shack-Hartmann spot images",
       .example = "-o slopes.npy --save phase=truth.fits --save spots=spots.fits --save reference=flat.fits",
       .outputs = {{"slopes", Kind::map, "([T,] 2, N, N) radians per subaperture"},
                   {"phase", Kind::map, "([T,] N, N) radians, at the subapertures' centres"},
                   {"spots", Kind::planes, "the sensor's frames, in photons"},
                   {"reference", Kind::image, "its frame of a flat wavefront"}}},
      {parameter(&Options::size, {"size", "subapertures across the pupil", "", {4, 2048}}),
       parameter(&Options::frames, {"frames", "make a cube of independent screens", "", {1, 65535}}),
       parameter(&Options::d_over_r0, {"d-over-r0", "the pupil's width over Fried's parameter", "", {0, 10'000}}),
       choice(&Options::pupil, {"disc", "square"}, {"pupil", "the pupil's outline"}),
       parameter(&Options::obscuration, {"obscuration", "the hole in a disc", "of its diameter", {0, 0.7}}),
       parameter(&Options::pitch, {"pitch", "from one lenslet to the next", "pixels", {4, 256}}),
       parameter(&Options::rotation, {"rotation", "of the lenslets on the sensor", "degrees", {-45, 45}}),
       parameter(&Options::spot_width,
                 {"spot-width", "a spot's FWHM, and its shift per wave of slope", "pixels", {0.5, 64}}),
       parameter(&Options::photons, {"photons", "in a spot", "", {1, 1e9}}),
       parameter(&Options::seed, {"seed", "chooses the screens and the noise", "", {0}}), fft_parameter(&Options::fft)},
      {{"spots", &Options::spots}, {"reference", &Options::spots}});
  return declaration;
}

struct WavefrontScene::Plan {
  Options options;
  PhaseScreens screens;
  Cells lenslets;
  Kernel sense;
  Kernel render;
};

WavefrontScene::WavefrontScene(const Device& device, const Options& options)
    : Algorithm(device, declaration().info(), {}) {
  const Cells lenslets = lenslets_of(declaration().checked(options));
  if (options.spots && lenslets.width > 1 << 15)
    refuse("the sensor would be over 32768 pixels wide; lower `size` or `pitch`");
  const auto frames_of = [&](Shape shape) {
    if (options.frames) shape.insert(shape.begin(), *options.frames);
    return ArraySpec{DType::float32, shape};
  };
  const Shape sensor{lenslets.height, lenslets.width};
  plan_outputs({{"slopes", frames_of({2, options.size, options.size})},
                {"phase", frames_of({options.size, options.size})},
                {"spots", if_wanted(options.spots, frames_of(sensor))},
                {"reference", if_wanted(options.spots, {DType::float32, sensor})}});
  for (const ArraySpec& output : outputs()) check_fits_host(output);
  const Program program = device.program("wavefront/simulate.cl", {{"GROUP", device.group_size("reduce.group")}});
  plan_ = std::make_unique<Plan>(Plan{options, screens_of(device, options), lenslets, program.kernel("sense"),
                                      program.kernel("render_spots", {32, 4})});
}

WavefrontScene::~WavefrontScene() = default;

Report WavefrontScene::report() const { return {{"pixels_per_radian", plan_->options.spot_width / (2 * pi)}}; }

void WavefrontScene::schedule(Queue& queue, const DeviceArrays& /*inputs*/, const DeviceArrays& outputs) {
  const Options& options = plan_->options;
  const int frames = options.frames.value_or(1);
  const int fine = samples_per_subaperture(options.size);
  const auto scale = static_cast<float>(std::pow(options.d_over_r0 / (options.size * fine), 5.0 / 6));
  const Complex radii(options.pupil == PupilShape::disc ? Point(options.obscuration, 1) * (options.size / 2.0)
                                                        : Point(0, options.size));
  for (int frame = 0; frame < frames; ++frame) {
    queue.launch(plan_->sense, plan_->sense.groups({1}, (100.0 + 40 * fine) * options.size * options.size),
                 plan_->screens.enqueue(queue, options.seed, frame), options.size, fine, scale, radii,
                 named(outputs)["slopes"], named(outputs)["phase"], frame);
  }
  if (!options.spots) return;
  const auto render = [&](const DeviceArray& target, int count, double gain, int seed) {
    queue.launch(plan_->render, costing(3000, {plan_->lenslets.width, plan_->lenslets.height, count}),
                 named(outputs)["slopes"], plan_->lenslets, static_cast<float>(gain),
                 static_cast<float>(options.spot_width / 2.3548), static_cast<float>(options.photons), seed, target);
  };
  render(named(outputs)["spots"], frames, options.spot_width / (2 * pi), options.seed ^ 0x40000000);
  render(named(outputs)["reference"], 1, 0, options.seed ^ 0x20000000);
}

}  // namespace opticl

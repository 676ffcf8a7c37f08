#include <bit>
#include <opticl/fail.hpp>
#include <opticl/speckle.hpp>

#include "algorithms/common/frames.hpp"
#include "algorithms/speckle/optics.hpp"
#include "algorithms/speckle/telescope.hpp"

namespace opticl {
namespace {

using namespace speckle;

constexpr int point_side = 256;
constexpr int anchor_spacing = 96;
constexpr double granule_arcsec = 1.2;

Frames frames_of(const SpeckleSceneOptions& options) {
  return Frames(options.truth.empty() ? ArraySpec{{}, {options.size.rows, options.size.columns}}
                                      : options.truth.spec());
}

double pupil_samples(const SpeckleSceneOptions& options) {
  const double cutoff = cutoff_of(options.diameter, options.wavelength, options.pixel_scale);
  if (cutoff < 0.05 || cutoff > 0.99)
    refuse("these optics make lambda/D {:.3g} pixels, and the simulator needs over 1 and up to 20", 1 / cutoff);
  return cutoff * point_side;
}

HostArray checked_truth(const SpeckleSceneOptions& options) {
  HostArray truth = master_frame(options.truth, frames_of(options), "`truth`");
  const auto values = truth.values<float>();
  if (!std::ranges::all_of(values, [](float value) { return value >= 0 && std::isfinite(value); }) ||
      std::ranges::max(values) == 0) {
    refuse("`truth` must be light: finite, not negative, and not all zero");
  }
  if (std::ranges::min(truth.shape()) < 32) refuse("`truth` needs 32 pixels a side");
  return truth;
}

/// With room for the halo.
int canvas_length(int length, FftBackend backend) { return quick_fft_length(backend, length + point_side / 2); }

}  // namespace

const Declaration<SpeckleSceneOptions>& SpeckleScene::declaration() {
  static const Declaration<Options> declaration(
      {.name = "speckle",
       .summary = "A burst of short exposures of the Sun through turbulence",
       .example = "--d-over-r0 10 -o burst.fits --save truth=truth.fits",
       .outputs = {{"burst", Kind::planes, "(T, H, W) uint16 photon counts"},
                   {"truth", Kind::image, "the same scene in still air, without noise"}}},
      with_adaptive_optics<Options>(
          {calibration(&Options::truth, {"truth", "a sharp picture of the scene; otherwise granulation is made up"}),
           parameter(&Options::size, {"size", "height and width of made-up granulation", "pixels", {32, 8192}}),
           parameter(&Options::frames, {"frames", "in the burst", "", {1, 8192}}),
           parameter(&Options::diameter, {"diameter", "of the telescope", "m", {0.01, 100}}),
           parameter(&Options::wavelength, {"wavelength", "of the light", "nm", {100, 30'000}}),
           parameter(&Options::pixel_scale, {"pixel-scale", "of the camera", "arcsec", {1e-4, 100}}),
           parameter(&Options::obscuration, {"obscuration", "the pupil's central hole", "of its diameter", {0, 0.7}}),
           parameter(&Options::d_over_r0,
                     {"d-over-r0", "the diameter over Fried's parameter, in the middle of the field", "", {0.01, 40}}),
           parameter(&Options::gradient, {"gradient",
                                          "D/r0 rises by this much from the left edge to the right",
                                          "of its middle value",
                                          {-1.5, 1.5}}),
           parameter(&Options::anisoplanatism,
                     {"anisoplanatism",
                      "how far the beam moves across the turbulent layer, per 100 pixels of field",
                      "diameters",
                      {0, 1}}),
           parameter(&Options::photons, {"photons", "mean per pixel and frame", "", {1, 60'000}}),
           parameter(&Options::seed, {"seed", "chooses the granulation, turbulence and noise", "", {0}}),
           fft_parameter(&Options::fft)}));
  return declaration;
}

struct SpeckleScene::Plan {
  Plan(const Device& device, const Options& chosen)
      : options(chosen),
        width(frames_of(options).width),
        height(frames_of(options).height),
        sweep(options.anisoplanatism * pupil_samples(options) / 100),
        lock(lock_of(options, width, height)),
        anchors{options.gradient != 0 || sweep > 0 || options.ao_fade ? divide_up(width, anchor_spacing) + 1 : 1,
                sweep > 0 || options.ao_fade ? divide_up(height, anchor_spacing) + 1 : 1},
        canvas{canvas_length(width, options.fft), canvas_length(height, options.fft)},
        scene(options.truth.empty() ? device.allocate(DType::float32, {height, width})
                                    : device.put(checked_truth(options))),
        telescope(device, 1, point_side, pupil_samples(options), options.obscuration,
                  static_cast<int>(sweep * std::max(width, height)), options.fft, efficiencies_of(options)),
        fft(plan_fft(device, {{canvas.y, canvas.x}}, options.fft)),
        light(device.allocate(scene.spec())) {
    for (DeviceArray* array : {&input, &output, &spectrum})
      *array = device.allocate(DType::complex64, {canvas.y, canvas.x});
    const Program program = program_of(device, "simulate");
    for (const char* name : {"make_granulation", "spread_scene", "spread_point", "blend"})
      kernels[name] = program.kernel(name, {32, 4});
    for (const char* name : {"multiply", "count_photons"}) kernels[name] = program.kernel(name, {128});
  }

  void convolve(Queue& queue, const DeviceArray& point, Bin grid, Bin anchor, const DeviceArray& frame) {
    const int count = canvas.x * canvas.y;
    queue.launch(kernels["spread_point"], {canvas.x, canvas.y}, point, point_side, canvas, input);
    fft->enqueue(queue, input, output);
    queue.launch(kernels["multiply"], {count}, spectrum, output, count, static_cast<float>(options.photons), input);
    fft->enqueue(queue, input, output);
    queue.launch(kernels["blend"], {width, height}, output, canvas, width, height, grid, anchor, frame);
  }

  Options options;
  int width, height;
  /// Pupil samples per pixel of field.
  double sweep;
  Lock lock;
  Bin anchors, canvas;
  DeviceArray scene;
  Telescope telescope;
  std::shared_ptr<const FftPlan> fft;
  DeviceArray light, input, output, spectrum;
  std::map<std::string, Kernel> kernels;
};

SpeckleScene::SpeckleScene(const Device& device, const Options& options) : Algorithm(device, declaration().info(), {}) {
  const Frames frames = frames_of(declaration().checked(options));
  plan_outputs({{"burst", {DType::uint16, {options.frames, frames.height, frames.width}}},
                {"truth", {DType::float32, {frames.height, frames.width}}}});
  check_fits_host(named(outputs())["burst"]);
  plan_ = std::make_unique<Plan>(device, options);
}

SpeckleScene::~SpeckleScene() = default;

Report SpeckleScene::report() const { return {{"r0_m", plan_->options.diameter / plan_->options.d_over_r0}}; }

Metadata SpeckleScene::metadata(int /*output*/, const Metadata& /*input*/) const {
  return {.cards = optics_cards(plan_->options.diameter, plan_->options.wavelength, plan_->options.pixel_scale)};
}

void SpeckleScene::schedule(Queue& queue, const DeviceArrays& /*inputs*/, const DeviceArrays& outputs) {
  Plan& plan = *plan_;
  const Options& options = plan.options;
  const int pixels = plan.width * plan.height;
  if (options.truth.empty()) {
    const auto granule = static_cast<float>(std::clamp(granule_arcsec / options.pixel_scale, 6.0, 64.0));
    queue.launch(plan.kernels["make_granulation"], costing(3000, {plan.width, plan.height}), plan.scene, plan.width,
                 plan.height, granule, options.seed * 4U);
  }
  queue.launch(plan.kernels["spread_scene"], {plan.canvas.x, plan.canvas.y}, plan.scene, plan.width, plan.height,
               plan.canvas, plan.input);
  plan.fft->enqueue(queue, plan.input, plan.spectrum);
  for (int frame = 0; frame < options.frames; ++frame) {
    plan.telescope.draw_screens(queue, options.seed, frame);
    for (int i = 0; i < plan.anchors.x * plan.anchors.y; ++i) {
      const Bin anchor{i % plan.anchors.x, i / plan.anchors.x};
      const double across = anchor.x / std::max(plan.anchors.x - 1.0, 1.0),
                   down = anchor.y / std::max(plan.anchors.y - 1.0, 1.0);
      const Bin place{static_cast<int>(across * plan.width * plan.sweep),
                      static_cast<int>(down * plan.height * plan.sweep)};
      const double away =
          std::hypot(across * plan.width - plan.lock.x, down * plan.height - plan.lock.y) / plan.lock.reach;
      plan.convolve(queue,
                    plan.telescope.point_images(queue, options.d_over_r0 * (1 + options.gradient * (across - 0.5)),
                                                std::exp(-away * away), place),
                    plan.anchors, anchor, plan.light);
    }
    queue.launch(plan.kernels["count_photons"], {pixels}, plan.light, pixels, options.seed ^ 0x40000000, frame,
                 named(outputs)["burst"]);
  }
  plan.convolve(queue, plan.telescope.point_images(queue, 0), {1, 1}, {}, named(outputs)["truth"]);
}

}  // namespace opticl

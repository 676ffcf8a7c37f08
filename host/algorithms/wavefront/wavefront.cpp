#include <numbers>
#include <opticl/fail.hpp>
#include <opticl/wavefront.hpp>

#include "algorithms/wavefront/quality.hpp"
#include "algorithms/wavefront/solver.hpp"
#include "algorithms/wavefront/zernike.hpp"

namespace opticl {
namespace {

constexpr int blind_iterations = 64;
constexpr int most_iterations = 4096;

Frames phases_of(const ArraySpec& slopes) {
  if (slopes.rank() < 3 || slopes.rank() > 4 || slopes.length(-3) != 2) {
    refuse("slopes have the shape (2, H, W) or (T, 2, H, W), and this is {}; opticl centroids makes them from spots",
           to_string(slopes.shape));
  }
  ArraySpec phases = slopes;
  phases.shape.erase(phases.shape.end() - 3);
  const Frames frames(phases);
  if (std::min(frames.width, frames.height) < 2 || std::max(frames.width, frames.height) > 4096 ||
      frames.count > 65535) {
    refuse("{} is beyond the limits of 2 to 4096 subapertures a side and 65535 frames", to_string(slopes.shape));
  }
  return frames;
}

/// Nanometres of wavefront across a subaperture, for each pixel that its spot moves.
std::optional<double> nanometres_per_pixel(const WavefrontOptions& options) {
  if (!options.focal_length && !options.pixel_size && !options.lenslet_pitch) return {};
  if (!options.focal_length) refuse("physical units also need `focal-length`");
  if (!options.pixel_size) refuse("physical units also need `pixel-size`");
  if (!options.lenslet_pitch && !options.pitch_px) {
    refuse(
        "physical units also need `lenslet-pitch` or `pitch-px`; slopes that centroids saved as FITS carry the pitch");
  }
  if (options.psf && !options.wavelength) refuse("the psf needs `wavelength`");
  const double pitch = options.lenslet_pitch ? *options.lenslet_pitch : *options.pitch_px * *options.pixel_size;
  return *options.pixel_size * pitch / *options.focal_length;
}

}  // namespace

const Declaration<WavefrontOptions>& Wavefront::declaration() {
  static const Declaration<Options> declaration(
      {.name = "wavefront",
       .summary = "Reconstruct a wavefront from its slopes",
       .example = "slopes.fits --zernike 15 --focal-length 18 --pixel-size 7.4 --wavelength 633 -o phase.fits",
       .inputs = {{.name = "slopes",
                   .help = "([T,] 2, H, W), x then y, NaN outside the pupil",
                   .dtypes = {DType::float32},
                   .check_shape = phases_of}},
       .outputs = {{"phase", Kind::map, "([T,] H, W), in nm if the optics are given"},
                   {.name = "psf",
                    .kind = Kind::image,
                    .help = "a point's image without tilt; a perfect one peaks at 1",
                    .on_request = true}}},
      {parameter(&Options::zernike, {"zernike", "fit Noll's terms 1 to N", "", {0, 496}}),
       parameter(&Options::pupil_radius,
                 {"pupil-radius", "of Zernike's circle; otherwise half the pupil's width", "subapertures", {1, 1e4}}),
       parameter(&Options::focal_length,
                 {"focal-length", "of a lenslet; the slopes are then shifts in pixels", "mm", {1e-3, 1e5}}),
       parameter(&Options::pixel_size, {"pixel-size", "of the sensor", "um", {1e-2, 1e4}}),
       parameter(&Options::lenslet_pitch, {"lenslet-pitch", "from one lenslet to the next", "um", {1e-1, 1e6}}),
       parameter(&Options::pitch_px,
                 {"pitch-px",
                  "the same on the sensor; otherwise the header's PITCHPX",
                  "pixels",
                  {1, 1e4},
                  as_text([](const Header& header) { return header_number(header, {"PITCHPX"}); })}),
       parameter(&Options::wavelength, {"wavelength", "for the Strehl ratio and psf", "nm", {1, 1e7}}),
       parameter(
           &Options::tolerance,
           {"tolerance", "iterate until the fitted slopes are this near the best fit", "of their rms", {1e-6, 0.1}}),
       choice(&Options::fft, fft_backend_names(),
              {"fft", "an FFT back end, in place of the quicker fused transforms"})},
      {{"psf", &Options::psf}});
  return declaration;
}

struct Wavefront::Plan {
  bool physical;
  bool with_strehl;
  PhaseSolver solver;
  PhaseQuality quality;
  std::optional<ZernikeFit> zernike;
  int iterations = blind_iterations;
  DeviceArray last_phase;
};

Wavefront::Wavefront(const Device& device, const ArraySpec& slopes, const Options& options)
    : Algorithm(device, declaration().info(), {slopes}) {
  const Frames phases = phases_of(slopes);
  const auto scale = nanometres_per_pixel(declaration().checked(options));
  if (options.wavelength && !scale)
    refuse("`wavelength` also needs `focal-length` and `pixel-size`; without all three, slopes are taken as radians");
  if (options.psf && !scale && options.pitch_px)
    warn(
        "the psf takes the slopes as radians, though they are shifts in pixels; give `focal-length`, `pixel-size` and "
        "`wavelength`");
  if (options.psf && !scale && !options.pitch_px)
    device.note("the psf takes the slopes as radians per subaperture; for shifts in pixels, give the optics");
  plan_ = std::make_unique<Plan>(Plan{scale.has_value(),
                                      options.wavelength.has_value(),
                                      {device, phases, scale.value_or(1), options.tolerance, options.fft},
                                      {device, phases, options.wavelength.value_or(2 * std::numbers::pi), options.psf,
                                       options.fft.value_or(FftBackend::vkfft)}});
  if (options.zernike > 0) plan_->zernike.emplace(device, phases, options.zernike, options.pupil_radius);
  plan_outputs(
      {{"phase", {DType::float32, phases.each({phases.height, phases.width})}}, {"psf", plan_->quality.psf_spec()}});
}

Wavefront::~Wavefront() = default;

void Wavefront::schedule(Queue& queue, const DeviceArrays& inputs, const DeviceArrays& outputs) {
  plan_->last_phase = named(outputs)["phase"];
  plan_->solver.enqueue(queue, inputs[0], named(outputs)["phase"], plan_->iterations);
  if (plan_->zernike) plan_->zernike->enqueue(queue, named(outputs)["phase"]);
  if (!named(outputs)["psf"].empty()) plan_->quality.enqueue_psf(queue, named(outputs)["phase"], named(outputs)["psf"]);
}

void Wavefront::complete(Queue& queue, const DeviceArrays& inputs, const DeviceArrays& outputs) {
  int& iterations = plan_->iterations;
  if (plan_->last_phase.empty()) iterations = 0;  // a full rectangle needs none
  for (int rescalings = 0;;) {
    schedule(queue, inputs, outputs);
    const PhaseSolver::Outcome outcome = plan_->solver.outcome(queue);
    if (outcome.rescaling != 0 && rescalings++ < 2) {
      plan_->solver.rescale(outcome.rescaling);
    } else if (!outcome.converged && iterations < most_iterations) {
      iterations = std::min(4 * iterations + 12, most_iterations);
    } else {
      iterations = outcome.iterations + (outcome.iterations > 0 ? 1 : 0);
      return;
    }
  }
}

std::vector<std::string> Wavefront::inspect() const {
  if (plan_->last_phase.empty()) return {};
  const PhaseSolver::Outcome outcome = plan_->solver.outcome(device().compute());
  if (!outcome.lit) refuse("the pupil is empty: every subaperture has a NaN slope");
  if (plan_->zernike) plan_->zernike->report(device().compute());
  if (outcome.converged) return {};
  return {"the reconstruction did not reach `tolerance`"};
}

Report Wavefront::report() const {
  if (plan_->last_phase.empty()) return {};
  Queue& queue = device().compute();
  const PhaseSolver::Outcome outcome = plan_->solver.outcome(queue);
  Report report{{"unit", plan_->physical ? "nm" : "as the slopes"},
                {"iterations", std::int64_t{outcome.iterations}},
                {"converged", outcome.converged}};
  const auto append = [&](const Report& more) { report.insert(report.end(), more.begin(), more.end()); };
  append(plan_->quality.measure(queue, plan_->last_phase, plan_->with_strehl));
  if (plan_->zernike) append(plan_->zernike->report(queue));
  return report;
}

Header Wavefront::header(int output, const Header& input) const {
  Header header = input;
  std::erase_if(header, [](const Card& card) { return card.key == "BUNIT" || card.key == "LASTAXIS"; });
  if (output_name(output) == "phase" && plan_->physical)
    header.push_back({"BUNIT", std::string("nm"), "optical path difference"});
  return header;
}

}  // namespace opticl

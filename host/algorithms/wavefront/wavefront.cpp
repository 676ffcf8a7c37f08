#include <numbers>
#include <opticl/wavefront.hpp>

#include "algorithms/wavefront/quality.hpp"
#include "algorithms/wavefront/solver.hpp"
#include "algorithms/wavefront/zernike.hpp"
#include "runtime/fail.hpp"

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
  if (!options.focal_length) refuse("physical units also need --focal-length");
  if (!options.pixel_size) refuse("physical units also need --pixel-size");
  if (!options.lenslet_pitch && !options.pitch_px) {
    refuse(
        "physical units also need --lenslet-pitch or --pitch-px; slopes that centroids saved as FITS carry the pitch");
  }
  if (options.psf && !options.wavelength) refuse("the psf needs --wavelength");
  const double pitch = options.lenslet_pitch ? *options.lenslet_pitch : *options.pitch_px * *options.pixel_size;
  return *options.pixel_size * pitch / *options.focal_length;
}

}  // namespace

const Declaration<WavefrontOptions>& Wavefront::declaration() {
  static const Declaration<Options> declaration(
      {.name = "wavefront",
       .summary = "Reconstruct a wavefront from its slopes",
       .example = "slopes.fits --zernike 15 --focal-length 18 --pixel-size 7.4 --wavelength 633 -o phase.fits",
       .inputs = {{"slopes", Kind::array, "([T,] 2, H, W), x then y, NaN outside the pupil", {DType::float32}}},
       .outputs = {{"phase", Kind::map, "([T,] H, W), in nm if the optics are given"},
                   {"psf", Kind::image, "a point's image without tilt; a perfect one peaks at 1"}}},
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
  std::optional<PhaseSolver::Outcome> outcome;
};

Wavefront::Wavefront(const Device& device, const ArraySpec& slopes, const Options& options)
    : Algorithm(device, declaration().info(), {slopes}) {
  const Frames phases = phases_of(slopes);
  const auto scale = nanometres_per_pixel(declaration().checked(options));
  if (options.wavelength && !scale)
    refuse("--wavelength also needs --focal-length and --pixel-size; without all three, slopes are taken as radians");
  if (options.psf && !scale)
    device.note("the psf takes the slopes as radians per subaperture; for shifts in pixels, give the optics");
  plan_ = std::make_unique<Plan>(Plan{scale.has_value(),
                                      options.wavelength.has_value(),
                                      {device, phases, scale.value_or(1), options.tolerance, options.fft},
                                      {device, phases, options.wavelength.value_or(2 * std::numbers::pi), options.psf,
                                       options.fft.value_or(FftBackend::vkfft)}});
  if (options.zernike > 0) plan_->zernike.emplace(device, phases, options.zernike, options.pupil_radius);
  set_outputs({{DType::float32, phases.each({phases.height, phases.width})}, plan_->quality.psf_spec()});
}

Wavefront::~Wavefront() = default;

void Wavefront::schedule(Queue& queue, const DeviceArrays& inputs, const DeviceArrays& outputs) {
  plan_->last_phase = outputs[0];
  plan_->solver.enqueue(queue, inputs[0], outputs[0], plan_->iterations);
  if (plan_->zernike) plan_->zernike->enqueue(queue, outputs[0]);
  if (!outputs[1].empty()) plan_->quality.enqueue_psf(queue, outputs[0], outputs[1]);
}

void Wavefront::stream(const HostArrays& inputs, const HostArrays& outputs) {
  int& iterations = plan_->iterations;
  if (plan_->last_phase.empty()) iterations = 0;  // a full rectangle needs none
  for (;; iterations = std::min(4 * iterations + 12, most_iterations)) {
    enqueue_from_host(inputs, outputs);
    const PhaseSolver::Outcome outcome = plan_->solver.outcome(device().compute());
    if (!outcome.converged && iterations < most_iterations) continue;
    iterations = outcome.iterations + (outcome.iterations > 0 ? 1 : 0);
    return;
  }
}

Report Wavefront::report() const {
  if (plan_->last_phase.empty()) return {};
  Queue& queue = device().compute();
  const PhaseSolver::Outcome outcome = plan_->solver.outcome(queue);
  if (!outcome.converged) device().note("the reconstruction did not reach --tolerance");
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
  std::erase_if(header, [](const Card& card) { return card.key == "BUNIT"; });
  if (output == 0 && plan_->physical) header.push_back({"BUNIT", std::string("nm"), "optical path difference"});
  return header;
}

}  // namespace opticl

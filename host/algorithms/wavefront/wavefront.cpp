#include <fmt/format.h>

#include <numbers>
#include <opticl/fail.hpp>
#include <opticl/wavefront.hpp>

#include "algorithms/wavefront/optics.hpp"
#include "algorithms/wavefront/quality.hpp"
#include "algorithms/wavefront/slope_survey.hpp"
#include "algorithms/wavefront/solver.hpp"
#include "algorithms/wavefront/zernike.hpp"

namespace opticl {
namespace {

constexpr int blind_iterations = 64;
constexpr int most_iterations = 4096;
constexpr int least_frames_for_r0 = 10;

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

/// Noise alone leaves 0.7 of itself unexplained, so a share like that counts only where it is more than noise.
bool is_no_gradient(const wavefront::SlopeSurvey::Misfit& misfit, double noise) {
  const double share = misfit.left / misfit.without_tilt;
  return misfit.left > 0.02 * misfit.whole && (share > 0.85 || (share > 0.5 && misfit.left > noise));
}

std::vector<Numbers> rows_of(const HostArray& table) {
  std::vector<Numbers> rows;
  for (int row = 0; row < table.shape()[0]; ++row) {
    const auto values = table.slice(row).values<float>();
    rows.emplace_back(values.begin(), values.end());
  }
  return rows;
}

wavefront::Aperture aperture_in(const std::optional<Numbers>& given) {
  if (!given) return {};
  if (given->size() < 3 || given->size() > 4 || given->at(2) < 0)
    refuse("`illumination` is X,Y,RADIUS or X,Y,RADIUS,HOLE");
  const auto at = [&](std::size_t i) { return i < given->size() ? static_cast<float>(given->at(i)) : 0; };
  return {at(0), at(1), at(2), at(3)};
}

std::optional<std::string> illumination_card(const Header& header) {
  const std::string text = header_text(header, "ILLUMIN");
  return text.empty() ? std::nullopt : std::optional(text);
}

}  // namespace

const Declaration<WavefrontOptions>& Wavefront::declaration() {
  const auto card = [](const char* key) {
    return as_text([key](const Header& header) { return header_number(header, {key}); });
  };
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
                    .on_request = true},
                   {.name = "zernike",
                    .kind = Kind::table,
                    .help = "a row for each frame: the terms, and the fit's residual",
                    .on_request = true}}},
      wavefront::with_optics<Options>(
          {parameter(&Options::rotation,
                     {"rotation",
                      "of the slopes' x axis from the terms', towards y; it goes before the lattice's",
                      "degrees",
                      {-360, 360}}),
           parameter(&Options::lattice_rotation,
                     {"lattice-rotation",
                      "on the sensor, for the camera's `axes`; otherwise the header's LATROT",
                      "degrees",
                      {-360, 360},
                      card("LATROT")}),
           parameter(&Options::pitch_px, {"pitch-px",
                                          "the lenslets' pitch on the sensor; otherwise the header's PITCHPX",
                                          "pixels",
                                          {1, 1e4},
                                          card("PITCHPX")}),
           parameter(&Options::illumination,
                     {"illumination",
                      "X,Y,RADIUS[,HOLE] of the annulus that the light fills; otherwise the header's ILLUMIN",
                      "subapertures",
                      {-1e4, 1e4},
                      from_cards(illumination_card)}),
           parameter(&Options::wavelength, {"wavelength", "for the Strehl ratio, the psf and r0", "nm", {1, 1e7}}),
           parameter(&Options::diameter, {"diameter", "of the telescope, for a cube's r0 in metres", "m", {1e-4, 100}}),
           parameter(&Options::tolerance, {"tolerance",
                                           "iterate until the fitted slopes are this near the best fit",
                                           "of their rms",
                                           {1e-6, 0.1}}),
           choice(&Options::fft, fft_backend_names(),
                  {"fft", "an FFT back end, in place of the quicker fused transforms"})}),
      {{"psf", &Options::psf}, {"zernike", &Options::table}});
  return declaration;
}

struct Wavefront::Plan {
  /// Finds the circle and the parts of a pupil that has changed.
  void learn_pupil(const Device& device, const DeviceArray& slopes) {
    const HostArray flags = survey.lit(device, slopes);
    std::vector<std::uint8_t> ever(phases.pixels());
    std::vector<std::vector<int>> parts;
    for (int frame = 0; frame < phases.count; ++frame) {
      const auto lit = flags.slice(frame).values<std::uint8_t>();
      std::ranges::transform(lit, ever, ever.begin(), std::bit_or());
      auto own = wavefront::Pupil{lit, phases.width, phases.height}.parts();
      if (own.size() < 2) continue;
      for (std::vector<int>& part : own) {
        for (int& cell : part) cell += frame * phases.pixels();
        parts.push_back(std::move(part));
      }
    }
    circle = choice.over({ever, phases.width, phases.height});
    const int terms = options.zernike > 0 ? options.zernike
                      : parts.empty()     ? 0
                                          : wavefront::bridging_terms(std::ranges::count(ever, 1));
    if (fit && fit->terms() != terms) fit.reset();
    if (!fit && terms > 0) fit.emplace(device, phases, terms, scale.value_or(1));
    if (fit) fit->set_pupil(device, *circle, parts);
    is_broken = !parts.empty();
    if (!options.subtract.empty())
      known = device.put(wavefront::slopes_of_terms(device, phases.width, phases.height, *circle,
                                                    wavefront::known_terms(options.subtract), scale.value_or(1)));
  }

  DeviceArray enqueue_solver(Queue& queue, const DeviceArray& given, const DeviceArray& phase) {
    if (!masked.empty()) survey.mask(queue, given, mask, known, masked);
    last_slopes = masked.empty() ? given : masked;
    last_phase = phase;
    findings.reset();
    solver.enqueue(queue, last_slopes, phase, iterations);
    return last_slopes;
  }

  void enqueue_rest(Queue& queue, const Named<DeviceArray>& outputs) {
    terms_found = {};
    if (fit) fit->enqueue(queue, last_slopes, last_phase);
    if (!outputs["zernike"].empty()) queue.copy(fit->table(), outputs["zernike"]);
    if (!outputs["psf"].empty()) quality.enqueue_psf(queue, last_phase, outputs["psf"]);
  }

  const wavefront::SlopeSurvey::Findings& surveyed(Queue& queue) {
    if (!findings) findings = survey.survey(queue, last_slopes, last_phase, scale.value_or(1));
    return *findings;
  }

  /// Each frame's terms and residual. Refuses more terms than any frame can tell apart.
  std::vector<Numbers> fitted(Queue& queue) {
    if (terms_found.empty()) terms_found = queue.fetch(fit->table());
    std::vector<Numbers> rows = rows_of(terms_found);
    if (options.zernike > 0 && std::ranges::all_of(rows, [](const Numbers& row) { return std::isnan(row[0]); }))
      refuse("`zernike` {} is more terms than this pupil's subapertures can tell apart", options.zernike);
    return rows;
  }

  Options options;
  Frames phases;
  std::optional<double> scale;
  wavefront::CircleChoice choice;
  PhaseSolver solver;
  PhaseQuality quality;
  wavefront::SlopeSurvey survey;
  DeviceArray mask, masked;
  int iterations = blind_iterations;

  /// Of the pupil that was last learnt.
  std::vector<float> checksum;
  std::optional<wavefront::Circle> circle;
  std::optional<wavefront::ZernikeFit> fit;
  bool is_broken = false;
  /// The slopes of what is to be subtracted.
  DeviceArray known;

  /// Of the last run.
  DeviceArray last_slopes, last_phase;
  std::optional<wavefront::SlopeSurvey::Findings> findings;
  HostArray terms_found;
};

Wavefront::Wavefront(const Device& device, const ArraySpec& slopes, const Options& options)
    : Algorithm(device, declaration().info(), {slopes}) {
  const Frames phases = phases_of(slopes);
  const auto scale = wavefront::nanometres_per_pixel(declaration().checked(options), options.pitch_px);
  if (options.psf && scale && !options.wavelength) refuse("the psf needs `wavelength`");
  if (options.wavelength && !scale)
    refuse("`wavelength` also needs `focal-length` and `pixel-size`; without all three, slopes are taken as radians");
  if (options.table && options.zernike == 0) refuse("the table of terms needs `zernike`, their number");
  if (options.psf && !scale && options.pitch_px)
    warn(
        "the psf takes the slopes as radians, though they are shifts in pixels; give `focal-length`, `pixel-size` and "
        "`wavelength`");
  if (options.psf && !scale && !options.pitch_px)
    device.note("the psf takes the slopes as radians per subaperture; for shifts in pixels, give the optics");
  if (options.axes == Axes::camera && !options.rotation && !options.lattice_rotation)
    warn(
        "the terms are on the slopes' own axes, since nothing says how those lie on the camera; give `rotation`, or "
        "save the slopes as FITS");
  const double degrees = options.axes == Axes::lattice
                             ? 0
                             : options.rotation.value_or(options.axes ? options.lattice_rotation.value_or(0) : 0);
  const HostArray mask = wavefront::pupil_mask(options.pupil, phases.width, phases.height);
  plan_ = std::make_unique<Plan>(
      Plan{options,
           phases,
           scale,
           wavefront::circle_choice(options, degrees, aperture_in(options.illumination)),
           {device, phases, scale.value_or(1), options.tolerance, options.fft},
           {device, phases, options.wavelength.value_or(2 * std::numbers::pi), options.psf,
            options.fft.value_or(FftBackend::vkfft)},
           {device, phases},
           device.put(mask),
           device.allocate(if_wanted(!mask.empty() || !wavefront::known_terms(options.subtract).empty(), slopes))});
  if (options.zernike > 0) plan_->fit.emplace(device, phases, options.zernike, scale.value_or(1));
  plan_outputs({{"phase", {DType::float32, phases.each({phases.height, phases.width})}},
                {"psf", plan_->quality.psf_spec()},
                {"zernike", if_wanted(options.table, {DType::float32, {phases.count, options.zernike + 1}})}});
}

Wavefront::~Wavefront() = default;

void Wavefront::schedule(Queue& queue, const DeviceArrays& inputs, const DeviceArrays& outputs) {
  const DeviceArray slopes = plan_->enqueue_solver(queue, inputs[0], named(outputs)["phase"]);
  const bool subtracts = !plan_->options.subtract.empty();
  if ((plan_->fit || subtracts) && !plan_->circle) {
    plan_->learn_pupil(device(), slopes);
    if (subtracts) plan_->enqueue_solver(queue, inputs[0], named(outputs)["phase"]);
  }
  plan_->enqueue_rest(queue, named(outputs));
}

void Wavefront::complete(Queue& queue, const DeviceArrays& inputs, const DeviceArrays& outputs) {
  Plan& plan = *plan_;
  if (plan.last_phase.empty()) plan.iterations = 0;  // a full rectangle needs none
  for (int rescalings = 0;;) {
    plan.enqueue_solver(queue, inputs[0], named(outputs)["phase"]);
    const PhaseSolver::Outcome outcome = plan.solver.outcome(queue);
    if (outcome.rescaling != 0 && rescalings++ < 2) {
      plan.solver.rescale(outcome.rescaling);
    } else if (!outcome.converged && plan.iterations < most_iterations) {
      plan.iterations = std::min(4 * plan.iterations + 12, most_iterations);
    } else {
      plan.iterations = outcome.iterations + (outcome.iterations > 0 ? 1 : 0);
      break;
    }
  }
  if (plan.surveyed(queue).checksum != plan.checksum) {
    plan.learn_pupil(device(), plan.last_slopes);
    plan.checksum = plan.surveyed(queue).checksum;
    // What is subtracted hangs on the circle.
    if (!plan.known.empty()) return complete(queue, inputs, outputs);
  }
  plan.enqueue_rest(queue, named(outputs));
}

std::vector<std::string> Wavefront::inspect() const {
  Plan& plan = *plan_;
  if (plan.last_phase.empty()) return {};
  Queue& queue = device().compute();
  const PhaseSolver::Outcome outcome = plan.solver.outcome(queue);
  if (!outcome.lit) refuse("the pupil is empty: every subaperture has a NaN slope");
  std::vector<std::string> warnings;
  if (!outcome.converged) warnings.emplace_back("the reconstruction did not reach `tolerance`");
  const auto& misfits = plan.surveyed(queue).frames;
  // A tenth of a pixel, or a hundredth of the pitch, is more than usable spots err by.
  const double noise = std::max(0.1, plan.options.pitch_px.value_or(0) / 100);
  const auto curled = std::ranges::count_if(misfits, [&](const auto& misfit) { return is_no_gradient(misfit, noise); });
  if (curled > 0 && outcome.converged) {
    warnings.push_back(
        fmt::format("the slopes{} are far from any wavefront's gradient; they may be noise, or have x and y swapped or "
                    "one sign reversed",
                    in_frames(curled, plan.phases)));
  }
  if (!plan.fit) return warnings;
  const auto rows = plan.fitted(queue);
  std::int64_t unfitted = 0;
  for (int frame = 0; frame < plan.phases.count; ++frame)
    unfitted += std::isnan(rows[frame][0]) && !std::isnan(misfits[frame].left);
  if (unfitted > 0)
    warnings.push_back(fmt::format("the pupil{} has too few subapertures to fit Zernike terms{}",
                                   in_frames(unfitted, plan.phases),
                                   plan.is_broken ? ", so parts of it that do not touch have no common piston" : ""));
  return warnings;
}

Report Wavefront::report() const {
  Plan& plan = *plan_;
  if (plan.last_phase.empty()) return {};
  Queue& queue = device().compute();
  const PhaseSolver::Outcome outcome = plan.solver.outcome(queue);
  Report report{{"unit", plan.scale ? "nm" : "as the slopes"},
                {"iterations", std::int64_t{outcome.iterations}},
                {"converged", outcome.converged}};
  std::ranges::copy(plan.quality.measure(queue, plan.last_phase, plan.options.wavelength.has_value()),
                    std::back_inserter(report));
  Numbers residuals;
  if (plan.options.zernike > 0) {
    std::vector<Numbers> terms = plan.fitted(queue);
    for (Numbers& row : terms) residuals.push_back(row.back()), row.pop_back();
    const std::vector<Numbers> errors = rows_of(queue.fetch(plan.fit->errors()));
    report.insert(report.end(), {{"zernike", plan.phases.cube ? Figure(terms) : Figure(terms[0])},
                                 {"zernike_errors", plan.phases.cube ? Figure(errors) : Figure(errors[0])},
                                 {"pupil_centre", Numbers{plan.circle->x, plan.circle->y}},
                                 {"pupil_radius", double{plan.circle->radius}}});
  } else {
    for (const auto& misfit : plan.surveyed(queue).frames) residuals.push_back(misfit.left * plan.scale.value_or(1));
  }
  report.emplace_back("fit_residual", per_frame(residuals, plan.phases.cube));

  const bool has_radians = plan.options.wavelength || (!plan.scale && !plan.options.pitch_px);
  if (plan.phases.count < least_frames_for_r0 || !has_radians || !plan.circle) return report;
  const double r0 = plan.survey.fried_parameter(
                   device(), plan.last_slopes,
                   plan.scale ? *plan.scale * 2 * std::numbers::pi / *plan.options.wavelength : 1),
               d_over_r0 = 2 * plan.circle->radius / r0;
  report.insert(report.end(), {{"r0_subapertures", r0}, {"d_over_r0", d_over_r0}});
  if (plan.options.diameter) report.emplace_back("r0_m", *plan.options.diameter / d_over_r0);
  return report;
}

std::vector<std::string> Wavefront::labels(int output) const {
  if (output_name(output) != "zernike") return {};
  std::vector<std::string> names = wavefront::term_names(plan_->options.zernike);
  names.emplace_back("fit_residual");
  return names;
}

Metadata Wavefront::metadata(int output, const Metadata& input) const {
  Metadata result{.times = input.times, .cards = input.cards};
  std::erase_if(result.cards, [](const Card& card) { return card.key == "BUNIT"; });
  if (output_name(output) != "psf" && plan_->scale)
    result.cards.push_back({"BUNIT", std::string("nm"), "optical path difference"});
  return result;
}

Value Wavefront::value(int output) const {
  return output_name(output) == "zernike" ? Value(Table{.keeps_every_row = true}) : Value();
}

}  // namespace opticl

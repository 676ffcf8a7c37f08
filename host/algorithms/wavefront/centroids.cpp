#include <fmt/format.h>

#include <algorithm>
#include <opticl/fail.hpp>

#include "algorithms/wavefront/calibration.hpp"
#include "algorithms/wavefront/view_sensor.hpp"

namespace opticl {

using wavefront::Summary;

namespace {

void check_frame_count(const ArraySpec& frames) {
  if (frames.rank() < 4 && Frames(frames).count > 65535)
    refuse("{} has more than 65535 frames", to_string(frames.shape));
}

Port spots_port() {
  Port port = frames_port("frames", "a spot image, a cube (T, H, W), a folder or list of frames, or a light field");
  port.check_shape = check_frame_count;
  return port;
}

}  // namespace

const Declaration<CentroidsOptions>& Centroids::declaration() {
  static const Declaration<Options> declaration(
      {.name = "centroids",
       .summary = "Measure the spot shifts of Shack-Hartmann frames",
       .example = "spots.fits --reference flat.fits -o slopes.fits --save overlay=grid.png",
       .inputs = {spots_port()},
       .outputs = {{"slopes", Kind::map, "([T,] 2, rows, columns) shifts in pixels, NaN where unlit"},
                   {.name = "overlay",
                    .kind = Kind::image,
                    .help = "the first frame with its lit cells and their shifts",
                    .preview = true},
                   {"flux", Kind::map, "([T,] rows, columns) each spot's light above its background"},
                   {"width", Kind::map, "likewise its FWHM in pixels, if it is Gaussian"}}},
      wavefront::with_sensor<Options>(
          {choice(&Options::method, {"gravity", "correlation", "window"},
                  {"method",
                   "a centre of gravity that follows each spot, correlation for extended scenes, or fixed windows"}),
           parameter(&Options::despike,
                     {"despike",
                      "remove hot pixels and cosmic rays up to this wide, or less where spots are as sharp",
                      "pixels",
                      {0, 2}}),
           parameter(
               &Options::live,
               {"live",
                "for correlation, take the template from each frame, as a changing scene needs; tilt is then lost"}),
           parameter(&Options::ideal, {"ideal",
                                       "measure from the lattice that best fits the reference, not from its spots. "
                                       "That fit removes the reference's tilt, defocus and astigmatism"}),
           parameter(
               &Options::centre_reference,
               {"centre-reference", "move the reference onto the middle of each frame's pupil; tilt is then lost"}),
           parameter(&Options::directions,
                     {"directions",
                      "for a light field: rows and columns of places in the field, each with its own slopes",
                      "",
                      {1, 64}}),
           choice(&Options::axes, {"lattice", "camera"}, {"axes", "whose x and y the slopes and their grid follow"}),
           fft_parameter(&Options::fft)}),
      {{"overlay", &Options::overlay}, {"flux", &Options::flux}, {"width", &Options::width}});
  return declaration;
}

struct Centroids::Plan {
  Plan(const Device& device, const ArraySpec& spec, const Options& options)
      : frames(spec),
        calibration(wavefront::calibrate_sensor(device, frames, options)),
        batch(std::clamp((1 << 24) / frames.pixels(), 1, frames.count)),
        zoom(std::clamp(1400 / std::max(frames.width, frames.height), 1, 4)),
        cleaner(device, spec.dtype, frames, calibration.options.dark, calibration.options.despike,
                calibration.sensor.gain),
        meter(device, calibration.sensor, frames.count, batch, calibration.options),
        cleaned(device.allocate(DType::float32, {batch, frames.height, frames.width})),
        range(device.allocate(DType::float32, {2})),
        nodes(put_records(device, calibration.grid.nodes)),
        to_grid(wavefront::slopes_program(device).kernel("to_grid")),
        count_saturated(wavefront::slopes_program(device, spec.dtype).kernel("count_saturated")) {
    if (!options.overlay) return;
    const Program program =
        device.program("wavefront/overlay.cl", {{"GROUP", device.group_size("centroids.group", 64)}});
    find_range = program.kernel("find_range"), draw_overlay = program.kernel("draw_overlay", {32, 4});
  }

  /// Refuses frames of which none has spots.
  const std::vector<Summary>& summaries(Queue& queue) {
    if (fetched.empty()) fetched = fetch_records<Summary>(queue, meter.summaries());
    if (std::ranges::count(fetched, 0, &Summary::spots) == std::ssize(fetched))
      refuse("it has no spots on the reference's lattice; is the lenslet array in the beam, and in focus?");
    return fetched;
  }

  const wavefront::FluxMap& seen(Queue& queue) {
    if (!flux) flux = wavefront::flux_of(queue, meter, calibration.grid);
    return *flux;
  }

  /// Whether the frames show a telescope's pupil, and the reference a lamp's wider light.
  bool has_own_pupil(Queue& queue) {
    const auto lit = seen(queue).lit(), wider = calibration.flux.lit();
    const auto [width, height] = std::pair(calibration.grid.width, calibration.grid.height);
    return wavefront::Pupil{lit, width, height}.lies_within({wider, width, height});
  }

  /// The reference's, unless the frames show another.
  const wavefront::Aperture& aperture(Queue& queue) {
    if (!has_run) return last_aperture;
    const wavefront::Aperture found = seen(queue).aperture();
    if (found.radius > 0 || has_own_pupil(queue)) last_aperture = wavefront::steadied(found, last_aperture);
    return last_aperture;
  }

  Frames frames;
  wavefront::SensorCalibration calibration;
  int batch;
  int zoom;
  wavefront::FrameCleaner cleaner;
  wavefront::SpotMeter meter;
  DeviceArray cleaned, range, nodes;
  Kernel to_grid, count_saturated, find_range, draw_overlay;
  bool has_run = false;
  std::vector<Summary> fetched;
  std::optional<wavefront::FluxMap> flux;
  wavefront::Aperture reference_aperture = calibration.flux.aperture(), last_aperture = reference_aperture;
};

Centroids::Centroids(const Device& device, const ArraySpec& frames, const Options& options)
    : Algorithm(device, declaration().info(), {frames}) {
  if (frames.rank() >= 4) {
    of_views_ = wavefront::plan_view_sensor(device, frames, declaration().checked(options));
    set_outputs(of_views_->outputs());
    return;
  }
  if (options.directions) refuse("`directions` needs a light field (V, U, H, W)");
  if (declaration().checked(options).live && options.method != CentroidMethod::correlation)
    refuse("`live` needs `method` correlation");
  if ((options.flux || options.width) && options.method == CentroidMethod::correlation)
    refuse("flux and width are those of spots, which `method` correlation does not look for");
  check_frame_count(frames);
  if (options.ideal)
    device.note("`ideal` removes the reference's tilt, defocus and astigmatism; a nominal `pitch` keeps them");
  plan_ = std::make_unique<Plan>(device, frames, options);
  const wavefront::SlopeGrid& grid = plan_->calibration.grid;
  const Shape overlay{plan_->frames.height * plan_->zoom, plan_->frames.width * plan_->zoom, 3};
  const ArraySpec map{DType::float32, plan_->frames.each({grid.height, grid.width})};
  plan_outputs({{"slopes", {DType::float32, plan_->frames.each({2, grid.height, grid.width})}},
                {"overlay", if_wanted(options.overlay, {DType::uint8, overlay})},
                {"flux", if_wanted(options.flux, map)},
                {"width", if_wanted(options.width, map)}});
}

Centroids::~Centroids() = default;

void Centroids::restart() {
  if (plan_) plan_->last_aperture = plan_->reference_aperture;
}

void Centroids::schedule(Queue& queue, const DeviceArrays& inputs, const DeviceArrays& outputs) {
  if (of_views_) return of_views_->enqueue(inputs, outputs);
  Plan& plan = *plan_;
  const wavefront::Sensor& sensor = plan.meter.sensor();
  const auto made = named(outputs);
  for (int first = 0; first < plan.frames.count; first += plan.batch) {
    const int count = std::min(plan.batch, plan.frames.count - first);
    plan.cleaner.enqueue(queue, inputs[0], first, count, plan.cleaned);
    plan.meter.enqueue(queue, plan.cleaned, first, count);
    if (first > 0 || made["overlay"].empty()) continue;
    queue.launch(plan.find_range, plan.find_range.groups({1}, 40.0 * plan.frames.pixels()), plan.cleaned, sensor.cells,
                 sensor.places, plan.meter.shifts(), plan.range);
    queue.launch(plan.draw_overlay, {made["overlay"].shape()[1], made["overlay"].shape()[0]}, plan.cleaned,
                 sensor.cells, sensor.places, plan.meter.shifts(), plan.meter.summaries(), plan.range, plan.zoom,
                 made["overlay"]);
  }
  queue.launch(plan.count_saturated, plan.count_saturated.groups({plan.frames.count}, 1500.0 * sensor.cells.count()),
               inputs[0], sensor.cells, sensor.places, plan.meter.shifts(),
               static_cast<float>(plan.calibration.options.saturation.value_or(NAN)), plan.meter.summaries());
  const int nodes = plan.calibration.grid.count();
  queue.launch(plan.to_grid, {nodes, plan.frames.count}, plan.meter.shifts(), sensor.cells.count(), plan.nodes, nodes,
               Complex(plan.calibration.grid.axis), made["slopes"], made["slopes"], nodes, 0, 2 * nodes);
  if (!made["flux"].empty() || !made["width"].empty())
    queue.launch(plan.to_grid, {nodes, plan.frames.count}, plan.meter.shapes(), sensor.cells.count(), plan.nodes, nodes,
                 Complex(1), made["flux"], made["width"], 0, 0, nodes);
  plan.has_run = true;
  plan.fetched.clear();
  plan.flux.reset();
}

std::vector<std::string> Centroids::inspect() const {
  if (of_views_) {
    of_views_->check();
    return of_views_->warnings();
  }
  if (!plan_->has_run) return {};
  const std::vector<Summary>& frames = plan_->summaries(device().compute());
  const wavefront::SensorCalibration& calibration = plan_->calibration;
  const double pitch = calibration.sensor.cells.lattice().pitch(),
               most = std::ranges::max(frames, {}, &Summary::spots).spots;
  std::vector<std::string> warnings;
  if (const auto empty = std::ranges::count(frames, 0, &Summary::spots))
    warnings.push_back(fmt::format("{} of {} frames have no spots, and their slopes are NaN", empty, frames.size()));
  const auto warn_of = [&](const char* fault, const char* remedy, const auto& has_it) {
    const auto count =
        std::ranges::count_if(frames, [&](const Summary& frame) { return frame.spots > 0 && has_it(frame); });
    if (count > 0) warnings.push_back(fault + in_frames(count, plan_->frames) + "; " + remedy);
  };
  warn_of("the spots are blurred into each other, and hold no usable wavefront",
          "check the focus, and for frost or cloud", [&](const Summary& frame) {
            return calibration.options.method == CentroidMethod::gravity && frame.width > 0.3 * pitch && frame.haze > 1;
          });
  warn_of("spots are saturated, which biases their places", "shorten the exposure",
          [](const Summary& frame) { return frame.saturated >= std::max(3.0, 0.05 * frame.spots); });
  const bool fills_little = !calibration.options.reference.empty() &&
                            most < 0.25 * static_cast<double>(calibration.lit) &&
                            !plan_->has_own_pupil(device().compute());
  warn_of("many spots are lost", "the light may be too faint or blocked, or `min-signal` too high",
          [&](const Summary& frame) {
            return frame.holes >= std::max(4.0, 0.1 * frame.spots) || frame.spots < 0.6 * most || fills_little;
          });
  return warnings;
}

Report Centroids::report() const {
  if (of_views_) return of_views_->report();
  Report report = wavefront::sensor_report(plan_->calibration);
  if (!plan_->has_run) return report;
  Numbers spots, scatter, widths;
  std::vector<Numbers> means;
  for (const Summary& frame : plan_->summaries(device().compute())) {
    spots.push_back(frame.spots), scatter.push_back(frame.rms), widths.push_back(frame.width);
    means.push_back({frame.mean_x, frame.mean_y});
  }
  const bool cube = plan_->frames.cube;
  report.emplace_back("spots", static_cast<std::int64_t>(std::ranges::max(spots)));
  if (cube) report.emplace_back("spots_per_frame", spots);
  report.emplace_back("mean_shift_px", cube ? Figure(means) : Figure(means[0]));
  report.emplace_back("rms_shift_px", per_frame(scatter, cube));
  if (plan_->calibration.options.method != CentroidMethod::correlation)
    report.emplace_back("spot_width_px", per_frame(widths, cube));
  return report;
}

Metadata Centroids::metadata(int output, const Metadata& input) const {
  if (of_views_) return of_views_->metadata(output, input);
  return {.cards = output_name(output) == "slopes"
                       ? wavefront::slope_cards(plan_->calibration, plan_->aperture(device().compute()))
                       : Header()};
}

}  // namespace opticl

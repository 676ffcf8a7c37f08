#include <fmt/format.h>

#include <algorithm>
#include <numbers>
#include <opticl/fail.hpp>

#include "algorithms/basic/records.hpp"
#include "algorithms/wavefront/calibration.hpp"

namespace opticl {

const Declaration<CentroidsOptions>& Centroids::declaration() {
  static const Declaration<Options> declaration(
      {.name = "centroids",
       .summary = "Measure the spot shifts of Shack-Hartmann frames",
       .example = "spots.fits --reference flat.fits -o slopes.fits --save overlay=grid.png",
       .inputs = {frames_port("frames", "a spot image, a cube (T, H, W), or a folder or list of frames")},
       .outputs = {{"slopes", Kind::map, "([T,] 2, rows, columns) shifts in pixels, NaN where unlit"},
                   {.name = "overlay",
                    .kind = Kind::image,
                    .help = "the first frame with its lit cells and their shifts",
                    .preview = true}}},
      {calibration(&Options::reference,
                   {"reference", "a frame of a flat wavefront, in which the lattice is found; required"}),
       calibration(&Options::dark, {"dark", "subtracted from the frames and the reference"}),
       choice(&Options::method, {"gravity", "correlation"},
              {"method", "thresholded centre of gravity, or correlation for extended scenes"}),
       parameter(&Options::threshold, {"threshold", "taken off each spot, for gravity", "of its peak", {0, 0.9}}),
       parameter(&Options::min_signal,
                 {"min-signal", "the least peak, or scene contrast, of a lit subaperture", "of the median", {0, 1}}),
       parameter(&Options::despike,
                 {"despike",
                  "remove hot pixels and cosmic rays up to this wide; lower it for spots under 1.5 pixels FWHM",
                  "pixels",
                  {0, 2}}),
       parameter(&Options::live,
                 {"live",
                  "for correlation, take the template from each frame, as a changing scene needs; tilt is then lost"}),
       parameter(&Options::ideal,
                 {"ideal", "measure from the perfect lattice that best fits the reference, not from its spots"}),
       fft_parameter(&Options::fft)},
      {{"overlay", &Options::overlay}});
  return declaration;
}

struct Centroids::Plan {
  Plan(const Device& device, const ArraySpec& spec, const Options& options)
      : frames(spec),
        calibration(calibrate_sensor(device, frames, options)),
        batch(std::clamp((1 << 24) / frames.pixels(), 1, frames.count)),
        zoom(std::clamp(1400 / std::max(frames.width, frames.height), 1, 4)),
        cleaner(device, spec.dtype, frames, options),
        meter(device, calibration.sensor, frames.count, batch, options),
        cleaned(device.allocate(DType::float32, {batch, frames.height, frames.width})),
        range(device.allocate(DType::float32, {2})) {
    const Macros macros{{"GROUP", device.group_size("centroids.group", 64)}};
    grid_slopes = device.program("wavefront/slopes.cl", macros).kernel("grid_slopes", {16, 4});
    if (!options.overlay) return;
    find_range = device.program("wavefront/overlay.cl", macros).kernel("find_range");
    draw_overlay = device.program("wavefront/overlay.cl", macros).kernel("draw_overlay", {32, 4});
  }

  Frames frames;
  SensorCalibration calibration;
  int batch;
  int zoom;
  FrameCleaner cleaner;
  SpotMeter meter;
  DeviceArray cleaned, range;
  Kernel grid_slopes, find_range, draw_overlay;
  bool has_run = false;
};

Centroids::Centroids(const Device& device, const ArraySpec& frames, const Options& options)
    : Algorithm(device, declaration().info(), {frames}) {
  if (declaration().checked(options).live && options.method != CentroidMethod::correlation)
    refuse("`live` needs `method` correlation");
  if (Frames(frames).count > 65535) refuse("{} has more than 65535 frames", to_string(frames.shape));
  plan_ = std::make_unique<Plan>(device, frames, options);
  const SlopeGrid& grid = plan_->calibration.grid;
  const Shape overlay{plan_->frames.height * plan_->zoom, plan_->frames.width * plan_->zoom, 3};
  plan_outputs({{"slopes", {DType::float32, plan_->frames.each({2, grid.height, grid.width})}},
                {"overlay", if_wanted(options.overlay, {DType::uint8, overlay})}});
}

Centroids::~Centroids() = default;

void Centroids::schedule(Queue& queue, const DeviceArrays& inputs, const DeviceArrays& outputs) {
  Plan& plan = *plan_;
  const Sensor& sensor = plan.meter.sensor();
  for (int first = 0; first < plan.frames.count; first += plan.batch) {
    const int count = std::min(plan.batch, plan.frames.count - first);
    plan.cleaner.enqueue(queue, inputs[0], first, count, plan.cleaned);
    plan.meter.enqueue(queue, plan.cleaned, first, count);
    if (first > 0 || named(outputs)["overlay"].empty()) continue;
    queue.launch(plan.find_range, plan.find_range.groups({1}, 40.0 * plan.frames.pixels()), plan.cleaned, sensor.cells,
                 sensor.places, plan.meter.shifts(), plan.range);
    queue.launch(plan.draw_overlay, {named(outputs)["overlay"].shape()[1], named(outputs)["overlay"].shape()[0]},
                 plan.cleaned, sensor.cells, sensor.places, plan.meter.shifts(), plan.meter.summaries(), plan.range,
                 plan.zoom, named(outputs)["overlay"]);
  }
  const SlopeGrid& grid = plan.calibration.grid;
  queue.launch(plan.grid_slopes, {grid.width, grid.height, plan.frames.count}, plan.meter.shifts(), sensor.cells,
               grid.first, grid.down, grid.width, grid.height, named(outputs)["slopes"]);
  plan.has_run = true;
}

namespace {

/// Refuses frames of which none has spots.
std::vector<ShiftSummary> usable_summaries(Queue& queue, const DeviceArray& summaries) {
  std::vector<ShiftSummary> frames = fetch_records<ShiftSummary>(queue, summaries);
  if (std::ranges::count(frames, 0, &ShiftSummary::spots) == std::ssize(frames))
    refuse("it has no spots on the reference's lattice; is the lenslet array in the beam, and in focus?");
  return frames;
}

}  // namespace

std::vector<std::string> Centroids::inspect() const {
  if (!plan_->has_run) return {};
  const auto frames = usable_summaries(device().compute(), plan_->meter.summaries());
  const auto empty = std::ranges::count(frames, 0, &ShiftSummary::spots);
  if (empty == 0) return {};
  return {fmt::format("{} of {} frames have no spots, and their slopes are NaN", empty, frames.size())};
}

Report Centroids::report() const {
  const Lattice lattice = plan_->meter.sensor().cells.lattice();
  Report report{{"lattice", lattice.hexagonal ? "hexagonal" : "square"},
                {"pitch_px", lattice.pitch()},
                {"rotation_deg", std::arg(lattice.a) * 180 / std::numbers::pi},
                {"reference_spots", std::int64_t{plan_->calibration.spots}}};
  if (!plan_->has_run) return report;
  std::vector<double> spots;
  std::vector<double> scatter;
  std::vector<std::vector<double>> means;
  for (const ShiftSummary& frame : usable_summaries(device().compute(), plan_->meter.summaries())) {
    spots.push_back(frame.spots);
    scatter.push_back(frame.rms);
    means.push_back({frame.mean_x, frame.mean_y});
  }
  const bool cube = plan_->frames.cube;
  report.emplace_back("spots", static_cast<std::int64_t>(std::ranges::max(spots)));
  if (cube) report.emplace_back("spots_per_frame", spots);
  report.emplace_back("mean_shift_px", cube ? Figure(means) : Figure(means[0]));
  report.emplace_back("rms_shift_px", per_frame(scatter, cube));
  return report;
}

Header Centroids::header(int output, const Header& /*input*/) const {
  if (output_name(output) != "slopes") return {};
  return {{"BUNIT", std::string("pixel"), "spot shift"},
          {"PITCHPX", plan_->meter.sensor().cells.lattice().pitch(), "[pixel] step of the slope grid on the sensor"}};
}

}  // namespace opticl

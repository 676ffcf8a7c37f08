#include <fmt/format.h>

#include <cmath>
#include <opticl/fail.hpp>
#include <opticl/strips.hpp>

#include "algorithms/lightfield/light_meter.hpp"
#include "algorithms/microscope/solver.hpp"

namespace opticl {
namespace {

using namespace microscope;

/// The name of the model, once the options are seen to suit it.
std::string model_for(const DeconvolveOptions& options) {
  if (!options.psf.empty()) {
    if (options.psf.spec().rank() != 3 && options.psf.spec().rank() != 5)
      refuse("`psf` has the shape {}, and is (P, h, w) or (P, S, S, h, w)", to_string(options.psf.shape()));
    if (options.model || options.oversample) refuse("a `psf` takes the place of a `model`, and sets the `oversample`");
    if (options.depths && options.depths->count != options.psf.shape()[0])
      refuse("`psf` has {} planes, and `depths` {}", options.psf.shape()[0], options.depths->count);
    return "measured";
  }
  if (!options.na || !options.magnification || !options.pitch)
    refuse("deconvolve needs the objective's `na` and `magnification`, and the lenslets' `pitch`");
  if (*options.na >= options.index)
    refuse("`na` {} is not below the medium's `index` {}; oil has about 1.515", *options.na, options.index);
  const bool knows_waves = options.wavelength && options.lenslet_focal_length;
  const bool wants_waves =
      options.model ? options.model == MicroscopeModel::wave : options.wavelength || options.oversample > 1;
  if (wants_waves && !knows_waves) refuse("the wave model needs the `wavelength` and the `lenslet-focal-length`");
  if (!wants_waves && (options.oversample > 1 || options.lenslets == LensletLayout::staggered))
    refuse("the ray model takes neither `oversample` nor staggered lenslets");
  return wants_waves ? "wave" : "ray";
}

/// What a lenslet spans of the specimen, in um; NaN if that is not known.
double lenslet_width(const DeconvolveOptions& options) {
  return options.pitch.value_or(NAN) / options.magnification.value_or(NAN);
}

/// A lenslet's width apart, as deep as two thirds of the field is wide. A measured response's are only counted.
Sweep depths_for(const LightField& field, const DeconvolveOptions& options) {
  if (options.depths) return *options.depths;
  if (!options.psf.empty()) return {0, options.psf.shape()[0] - 1.0, options.psf.shape()[0]};
  const int each_way = std::clamp(std::min(field.width, field.height) / 3, 1, 30);
  return {-each_way * lenslet_width(options), each_way * lenslet_width(options), 2 * each_way + 1};
}

}  // namespace

double microscope::pupil_radius_of(const LightField& field, const DeconvolveOptions& options) {
  const int views = std::min(field.grid_rows, field.grid_columns);
  if (options.pupil_radius || !options.lenslet_focal_length) return options.pupil_radius.value_or(views / 2.0);
  const double pixel = options.pitch.value() / options.lenslet_pixels.value_or(views);
  return options.na.value() / options.magnification.value() * sensor_distance_of(options) / pixel;
}

const Declaration<DeconvolveOptions>& Deconvolve::declaration() {
  static const Declaration<Options> declaration(
      {.name = "deconvolve",
       .summary = "Reconstruct a volume from a microscope's light field",
       .example = "lightfield.npy --na 1.2 --magnification 60 --pitch 100 --depths -15:15:31 -o volume.tif",
       .inputs = {light_field_port()},
       .outputs = {{"volume", Kind::planes, "(P, H, W[, C]) float32; the planes add up to a view"}}},
      {parameter(&Options::depths,
                 {"depths",
                  "N planes from A to B, about the focal plane; otherwise up to 61 that are a pixel's width apart",
                  "um",
                  {1, 4096}}),
       parameter(&Options::iterations, {"iterations", "of Richardson-Lucy", "", {1, 10000}}),
       parameter(&Options::na, {"na", "the objective's numerical aperture", "", {0.001, 2}}),
       parameter(&Options::magnification, {"magnification", "from the specimen to the lenslets", "", {0.001, 10000}}),
       parameter(&Options::pitch, {"pitch", "of the lenslets", "um", {0.001, 1e6}}),
       parameter(&Options::index, {"index", "the refractive index of the specimen's medium", "", {1, 3}}),
       parameter(&Options::pupil_radius,
                 {"pupil-radius",
                  "of the disc behind a lenslet; by default from the optics, or else it fills the grid of views",
                  "view steps",
                  {0.5, 256}}),
       choice(&Options::model, {"ray", "wave"},
              {"model", "by default wave, where `wavelength` and `lenslet-focal-length` are given"}),
       parameter(&Options::wavelength, {"wavelength", "of the emitted light", "nm", {100, 20000}}),
       parameter(&Options::lenslet_focal_length,
                 {"lenslet-focal-length", "as their maker states it", "mm", {0.02, 200}}),
       parameter(&Options::sensor_distance,
                 {"sensor-distance", "from the lenslets; by default their focal length", "mm", {0.02, 200}}),
       parameter(&Options::oversample, {"oversample", "wave: the voxels along a lenslet; by default 3", "", {1, 32}}),
       parameter(&Options::lenslet_pixels, {"lenslet-pixels",
                                            "wave: the sensor's pixels along a lenslet; by default as many as views",
                                            "",
                                            {2, 256},
                                            stated_number("LFPITCH")}),
       choice(&Options::lenslets, {"square", "staggered", "resampled"},
              {"lenslets",
               "a square array, or a hexagonal one with or without lenslet's `keep-lattice`",
               "",
               {},
               stated_text("LFLAYOUT")}),
       parameter(&Options::flat_fielded,
                 {"flat-fielded", "wave: the views were divided by a white picture", "", {}, stated_text("LFFLAT")}),
       with_role(Role::one_view, calibration(&Options::psf,
                                             {"psf",
                                              "a measured response, in place of a model: (P, S, S, h, w) about a "
                                              "lenslet, or (P, h, w) for one picture"},
                                             Kind::array)),
       fft_parameter(&Options::fft)});
  return declaration;
}

struct Deconvolve::Plan {
  Plan(const Device& device, const ArraySpec& views, const Options& chosen)
      : options(chosen),
        field(views),
        name(model_for(options)),
        depths(depths_for(field, options)),
        model(name == "ray"                    ? ray_model(field, options, depths.values())
              : name == "wave"                 ? wave_model(device, field, options, depths.values())
              : options.psf.spec().rank() == 5 ? measured_model(field, options)
                                               : convolution_model(field, options)),
        volume{DType::float32, {depths.count, model.plane.rows, model.plane.columns}},
        views_used(std::ranges::count(model.views, true)) {
    if (views.rank() == 5) volume.shape.push_back(field.channels);
    check_fits_host(volume);
    if (model.reach >= 0) {
      // A voxel depends on the views that it lights, and so on the voxels that light those.
      const RowJob job{views, 2, by_lenslet_rows(), 1, 2 * model.reach, [this](int rows) {
                         return model.scratch_bytes(field.with_height(rows));
                       }};
      if (Strips::needed(device, job)) strips.emplace(device, job);
    }
    const LightField part = strips ? field.with_height(strips->rows()) : field;
    solver = model.plan(device, part);
    meter.emplace(device, part);
  }

  /// The volume, with the rows of voxels under each row of lenslets as one.
  ArraySpec by_lenslet_rows() const {
    return {DType::float32, {depths.count, field.height, model.oversample * model.plane.columns * field.channels}};
  }

  /// From what has been metered.
  void choose_views(Queue& queue) {
    const LightMeter::Reading reading = meter.value().read(queue, model.views);
    if (!reading.has_light) refuse("all of its views are black or without values");
    if (name != "ray") return;
    views_used = std::ranges::count(reading.usable, true);
    solver->use_only(queue, reading.usable);
  }

  double voxel() const { return lenslet_width(options) / model.oversample; }

  Options options;
  LightField field;
  std::string name;
  Sweep depths;
  Model model;
  ArraySpec volume;
  std::int64_t views_used;
  std::optional<Strips> strips;
  std::unique_ptr<Solver> solver;
  std::optional<LightMeter> meter;
};

Deconvolve::Deconvolve(const Device& device, const ArraySpec& light_field, const Options& options)
    : Algorithm(device, declaration().info(), {light_field}),
      plan_(std::make_unique<Plan>(device, light_field, declaration().checked(options))) {
  set_outputs({plan_->volume});
  if (plan_->name == "wave" && options.lenslets == LensletLayout::resampled)
    warn(
        "the hexagonal lenslets were resampled to squares, which loses what is finer than one; give lenslet "
        "`keep-lattice`");
}

Deconvolve::~Deconvolve() = default;

void Deconvolve::schedule(Queue& queue, const DeviceArrays& inputs, const DeviceArrays& outputs) {
  if (plan_->strips) fail("{} cannot hold this volume whole; run it from host arrays", device().info().name);
  plan_->solver->enqueue(queue, inputs[0], outputs[0]);
}

void Deconvolve::complete(Queue& queue, const DeviceArrays& inputs, const DeviceArrays& outputs) {
  if (!plan_->strips) {
    plan_->meter.value().add(queue, inputs[0]);
    plan_->choose_views(queue);
  }
  schedule(queue, inputs, outputs);
}

void Deconvolve::stream(const HostArrays& inputs, const HostArrays& outputs) {
  Plan& plan = *plan_;
  if (!plan.strips) return Algorithm::stream(inputs, outputs);
  const HostArray rows = outputs[0].reshaped(plan.by_lenslet_rows().shape);
  plan.strips->run(inputs[0], rows, [&](Queue& queue, const DeviceArray& views, const DeviceArray&) {
    plan.meter.value().add(queue, views);
  });
  plan.choose_views(device().compute());
  ArraySpec part = plan.volume;
  part.shape[1] = plan.strips->rows() * plan.model.oversample;
  plan.strips->run(inputs[0], rows, [&](Queue& queue, const DeviceArray& views, const DeviceArray& volume) {
    plan.solver->enqueue(queue, views, volume.viewed_as(part));
  });
}

std::vector<std::string> Deconvolve::inspect() const {
  // The lit disc's area gives its radius, and depths are wrong in the same proportion.
  const double lit = std::sqrt(static_cast<double>(plan_->views_used) /
                               static_cast<double>(std::ranges::count(plan_->model.views, true)));
  if (lit > 0.9) return {};
  const double radius = pupil_radius_of(plan_->field, plan_->options);
  return {fmt::format(
      "only the views within about {:.1f} steps of the middle are lit, and `pupil-radius` is {:.4g}, so the "
      "depths are off in that proportion",
      lit * radius, radius)};
}

Report Deconvolve::report() const {
  Report report{{"model", plan_->name},
                {"iterations", std::int64_t{plan_->options.iterations}},
                {"views_used", plan_->views_used},
                {"strips", std::int64_t{plan_->strips ? plan_->strips->count() : 1}}};
  if (plan_->options.depths || plan_->options.psf.empty()) report.emplace_back("depths_um", plan_->depths.values());
  if (!std::isnan(plan_->voxel())) report.emplace_back("pixel_um", plan_->voxel());
  return report;
}

std::vector<std::string> Deconvolve::labels(int /*output*/) const {
  if (!plan_->options.depths && !plan_->options.psf.empty()) return {};
  std::vector<std::string> captions;
  for (const double depth : plan_->depths.values()) captions.push_back(fmt::format("{:+.2f} um", depth));
  return captions;
}

Metadata Deconvolve::metadata(int /*output*/, const Metadata& /*input*/) const {
  const Sweep& depths = plan_->depths;
  const double voxel = plan_->voxel();
  if (std::isnan(voxel) || labels(0).empty()) return {};
  const double spacing =
      depths.last == depths.first ? voxel : (depths.last - depths.first) / std::max(depths.count - 1, 1);
  return {.voxel = Voxel{{voxel, voxel, spacing}, depths.first}};
}

}  // namespace opticl

#include <fmt/format.h>

#include <cmath>
#include <opticl/fail.hpp>

#include "algorithms/common/records.hpp"
#include "algorithms/lightfield/light_meter.hpp"
#include "algorithms/lightfield/rays.hpp"

namespace opticl {
namespace {

/// What a lenslet spans of the specimen, in um.
double voxel_width(const DeconvolveOptions& options) {
  if (!options.na || !options.magnification || !options.pitch)
    refuse("deconvolve needs the objective's `na` and `magnification`, and the lenslets' `pitch`");
  if (*options.na >= options.index)
    refuse("`na` {} is not below the medium's `index` {}; oil has about 1.515", *options.na, options.index);
  return *options.pitch / *options.magnification;
}

/// Cubes, as deep as two thirds of the field is wide.
Sweep default_depths(const LightField& field, double voxel) {
  const int each_way = std::clamp(std::min(field.width, field.height) / 3, 1, 30);
  return {-each_way * voxel, each_way * voxel, 2 * each_way + 1};
}

}  // namespace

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
       parameter(&Options::pupil_radius, {"pupil-radius",
                                          "of the disc behind a lenslet; by default it fills the grid of views",
                                          "view steps",
                                          {0.5, 256}})});
  return declaration;
}

struct Deconvolve::Plan {
  Plan(const Device& device, const LightField& views, const Options& options)
      : field(views),
        iterations(options.iterations),
        voxel(voxel_width(options)),
        radius(options.pupil_radius.value_or(std::min(field.grid_rows, field.grid_columns) / 2.0)),
        depths(options.depths.value_or(default_depths(field, voxel))),
        meter(device, field) {
    std::vector<std::array<double, 2>> tangents;
    for (int view = 0; view < field.views(); ++view) {
      // By Abbe's sine condition.
      const auto [u, v] = field.place_of(view);
      const double sine_per_step = options.na.value_or(0) / options.index / radius,
                   sine = std::hypot(u, v) * sine_per_step;
      in_pupil.push_back(std::hypot(u, v) <= radius);
      if (!in_pupil.back()) continue;
      const double per_step = sine_per_step / std::sqrt(1 - sine * sine) / voxel;
      tangents.push_back({u * per_step, v * per_step}), grid_places.push_back(view);
    }
    if (tangents.size() < 2)
      refuse("the pupil holds {} view(s), and a volume needs several; see `pupil-radius`", tangents.size());
    rays.emplace(device, field, tangents, depths.values());
    sources = put_records(device, grid_places), views_used = std::ssize(grid_places);
    measured = device.allocate(DType::float32, {static_cast<int>(tangents.size()), field.height, field.row_values()});
    ratios = device.allocate(measured.spec());
    coverage = device.allocate(DType::float32, {depths.count, field.height, field.row_values()});
    const Program program = device.program("lightfield/deconvolve.cl", {{"SOURCE", field.dtype}});
    take = program.kernel("take_views", {128}), start = program.kernel("start_flat", {128});
  }

  LightField field;
  int iterations;
  double voxel, radius;
  Sweep depths;
  LightMeter meter;
  ViewMask in_pupil;
  std::vector<int> grid_places;
  std::int64_t views_used = 0;
  std::optional<Rays> rays;
  DeviceArray sources, measured, ratios, coverage;
  Kernel take, start;
};

Deconvolve::Deconvolve(const Device& device, const ArraySpec& light_field, const Options& options)
    : Algorithm(device, declaration().info(), {light_field}),
      plan_(std::make_unique<Plan>(device, LightField(light_field), declaration().checked(options))) {
  ArraySpec volume{DType::float32, {light_field.shape.begin() + 1, light_field.shape.end()}};
  volume.shape[0] = plan_->depths.count;
  check_fits_host(volume);
  set_outputs({volume});
}

Deconvolve::~Deconvolve() = default;

void Deconvolve::schedule(Queue& queue, const DeviceArrays& inputs, const DeviceArrays& outputs) {
  const Plan& plan = *plan_;
  const int values = plan.field.height * plan.field.row_values();
  queue.launch(plan.take, {values, plan.measured.shape()[0]}, inputs[0], plan.sources, values, plan.measured,
               plan.ratios);
  plan.rays->backproject(queue, plan.ratios, plan.coverage);
  queue.launch(plan.start, {values, plan.depths.count}, outputs[0], values);
  for (int i = 0; i < plan.iterations; ++i) {
    plan.rays->project(queue, outputs[0], plan.ratios, Rays::Update::divide, plan.measured);
    plan.rays->backproject(queue, plan.ratios, outputs[0], Rays::Update::multiply, plan.coverage);
  }
}

void Deconvolve::complete(Queue& queue, const DeviceArrays& inputs, const DeviceArrays& outputs) {
  Plan& plan = *plan_;
  plan.meter.add(queue, inputs[0]);
  const LightMeter::Reading reading = plan.meter.read(queue, plan.in_pupil);
  if (!reading.has_light) refuse("all of its views are black or without values");
  std::vector<int> sources = plan.grid_places;
  std::ranges::replace_if(
      sources, [&](int view) { return !reading.usable[view]; }, -1);
  plan.views_used = std::ranges::count(reading.usable, true);
  queue.upload(HostArray::of(sources).reshaped(plan.sources.shape()), plan.sources);
  schedule(queue, inputs, outputs);
}

std::vector<std::string> Deconvolve::inspect() const {
  // The lit disc's area gives its radius, and depths are wrong in the same proportion.
  const double lit = std::sqrt(static_cast<double>(plan_->views_used) / static_cast<double>(plan_->grid_places.size()));
  if (lit > 0.9) return {};
  return {
      fmt::format("only the views within about {:.1f} steps of the middle are lit, and `pupil-radius` is {}, so the "
                  "depths are off in that proportion",
                  lit * plan_->radius, plan_->radius)};
}

Report Deconvolve::report() const {
  return {{"depths_um", plan_->depths.values()},
          {"pixel_um", plan_->voxel},
          {"iterations", std::int64_t{plan_->iterations}},
          {"views_used", plan_->views_used}};
}

std::vector<std::string> Deconvolve::labels(int /*output*/) const {
  std::vector<std::string> captions;
  for (const double depth : plan_->depths.values()) captions.push_back(fmt::format("{:+.2f} um", depth));
  return captions;
}

Metadata Deconvolve::metadata(int /*output*/, const Metadata& /*input*/) const {
  const Sweep& depths = plan_->depths;
  const double spacing =
      depths.last == depths.first ? plan_->voxel : (depths.last - depths.first) / std::max(depths.count - 1, 1);
  return {.voxel = Voxel{{plan_->voxel, plan_->voxel, spacing}, depths.first}};
}

}  // namespace opticl

#include <fmt/format.h>

#include <cmath>
#include <opticl/fail.hpp>
#include <opticl/georeference.hpp>
#include <utility>

#include "algorithms/lightfield/depth_estimator.hpp"
#include "algorithms/lightfield/light_meter.hpp"
#include "algorithms/lightfield/probe.hpp"
#include "algorithms/lightfield/upscaler.hpp"

namespace opticl {
namespace {

// The keys are those of the 4D Light Field Benchmark's parameters.cfg.

std::optional<std::string> stated_range(const Header& header) {
  const auto low = header_number(header, {"disp_min", "DISPMIN"}),
             high = header_number(header, {"disp_max", "DISPMAX"});
  return low && high && *low < *high ? std::optional(to_string(Interval{*low, *high})) : std::nullopt;
}

std::optional<double> stated_focus(const Header& header) { return header_number(header, {"focus_distance_m"}); }

std::optional<double> stated_focal_length(const Header& header) {
  const auto value = [&](std::string_view key) { return header_number(header, {key}).value_or(0); };
  const double pixels = value("focal_length_mm") *
                        std::max(value("image_resolution_x_px"), value("image_resolution_y_px")) /
                        value("sensor_size_mm");
  return std::isnormal(pixels) ? std::optional(pixels) : std::nullopt;
}

std::optional<double> stated_scale(const Header& header) {
  const double scale =
      header_number(header, {"baseline_mm"}).value_or(0) / 1000 * stated_focal_length(header).value_or(0);
  return std::isnormal(scale) ? std::optional(scale) : std::nullopt;
}

/// The probe's own error, in pixels per view step.
constexpr double probe_slack = 0.12;

/// Empty where the usual range holds the scene. The margin is for what lies between the probe's patches.
std::optional<Interval> widened(Interval usual, std::optional<Interval> scene) {
  if (!scene || (scene->low > usual.low - probe_slack && scene->high < usual.high + probe_slack)) return {};
  const double margin = 0.3 + 0.1 * (scene->high - scene->low);
  return Interval{std::min(usual.low, std::floor(2 * (scene->low - margin)) / 2),
                  std::max(usual.high, std::ceil(2 * (scene->high + margin)) / 2)};
}

}  // namespace

const Declaration<DepthOptions>& Depth::declaration() {
  static const Declaration<Options> declaration(
      {.name = "depth",
       .summary = "Find the disparity of each pixel of a light field",
       .example = "views/ -o disparity.pfm --save all-in-focus=sharp.png",
       .inputs = {{.name = "light field",
                   .kind = Kind::views_or_planes,
                   .help = "a folder of views, an array (V, U, H, W[, C]), or a focal stack",
                   .dtypes = {DType::uint8, DType::uint16, DType::float32},
                   .check_shape =
                       [](const ArraySpec& spec) {
                         if (!is_stack(spec)) LightField{spec};
                       }}},
       .outputs =
           {{"disparity", Kind::map, "(H, W) in pixels per view step; larger is nearer"},
            {.name = "all-in-focus",
             .kind = Kind::image,
             .help = "each pixel at its own disparity",
             .in_input_scale = true},
            {"confidence", Kind::map, "0 to 1"},
            {.name = "depth", .kind = Kind::map, .help = "in m", .on_request = true},
            {"points", Kind::points,
             "with their colours, as .ply; in m if the optics are known, and otherwise column, row and disparity"}}},
      {choice(&Options::method, {"sweep", "contrast", "differences"},
              {"method",
               "sweep compares the views; the others find the sharpest plane of a focal stack. By default sweep, or "
               "for a stack differences with `aggregate`"}),
       parameter(&Options::disparities, {"disparities",
                                         "to search, or of a stack's ends; otherwise from parameters.cfg, or else -2:2 "
                                         "for sweep and -1:1 for the others, and further if the scene needs it",
                                         "pixels per view step",
                                         {-1024, 1024},
                                         from_cards(stated_range)}),
       parameter(&Options::half_width,
                 {"half-width",
                  "of the window; by default 4 for contrast, 7 for differences, and 2 with `aggregate`",
                  "pixels",
                  {1, 64}}),
       parameter(&Options::focus_distance,
                 {"focus-distance", "of zero disparity, for depth", "m", {1e-9}, as_text(stated_focus)}),
       parameter(&Options::disparity_scale, {"disparity-scale",
                                             "the step between views times the focal length in pixels, for depth",
                                             "m",
                                             {1e-12},
                                             as_text(stated_scale)}),
       parameter(&Options::focal_length,
                 {"focal-length", "for points in m", "pixels", {1e-3}, as_text(stated_focal_length)}),
       parameter(&Options::aperture, {"aperture", "use only the views this near the middle", "view steps", {0}}),
       flip_parameter<Options>(), transpose_parameter<Options>(),
       parameter(&Options::upscale,
                 {"upscale", "make the all-in-focus picture so many times finer than a view", "", {1, 8}}),
       parameter(&Options::aggregate,
                 {"aggregate", "for contrast and differences: semi-global aggregation and a fit between planes"})},
      {{"all-in-focus", &Options::all_in_focus},
       {"confidence", &Options::confidence},
       {"depth", &Options::depth},
       {"points", &Options::points}});
  return declaration;
}

struct Depth::Plan {
  void make_estimator(const Device& device) {
    estimator.reset();
    upscaler.reset();
    if (options.upscale > 1 && options.all_in_focus)
      upscaler.emplace(device, LightField(input), sighting.used, sighting.order, options.upscale);
    estimator = (options.method == DepthMethod::sweep ? plan_sweep : plan_focus)(device, input, options, sighting);
  }

  /// Plans again where the views need it.
  void look(const Device& device, const DeviceArray& views) {
    meter->add(device.compute(), views);
    const LightMeter::Reading reading = meter->read(device.compute(), aperture);
    if (!reading.has_light) refuse("all of its views are black or without values");
    if (std::ranges::count(reading.usable, true) < 2)
      refuse("only one of its views is neither black nor without values");
    if (reading.usable != probed_views) probe.emplace(device, LightField(input), reading.usable, given_order());
    probed_views = reading.usable;
    findings = probe->run(device.compute(), views);
    const GridOrder order{options.flip, options.transpose != findings.exchanged};
    if (findings.exchanged)
      findings = Probe(device, LightField(input), reading.usable, order).run(device.compute(), views);
    see(device,
        {reading.usable, reading.has_weights,
         options.disparities ? options.disparities : widened(default_range(options.method), findings.range()), order});
  }

  GridOrder given_order() const { return {options.flip, options.transpose}; }
  /// What the options alone say.
  Sighting planned_sighting() const { return {aperture, false, options.disparities, given_order()}; }

  void see(const Device& device, const Sighting& seen) {
    const auto key = [this](const Sighting& each) {
      return std::tuple(each.used, each.has_weights, each.order,
                        to_string(each.range.value_or(default_range(options.method))));
    };
    const bool differs = key(std::exchange(sighting, seen)) != key(seen);
    if (!estimator || differs) make_estimator(device);
  }

  void enqueue(Queue& queue, const DeviceArray& views, const Named<DeviceArray>& outputs, bool may_wait) const {
    const DeviceArray& disparity = outputs["disparity"];
    const DeviceArray& sharp = outputs["all-in-focus"];
    estimator->enqueue(queue, views, {disparity, picture.empty() ? sharp : picture, outputs["confidence"]}, may_wait);
    if (upscaler) upscaler->enqueue(queue, views, disparity, picture, sharp);
    if (!upscaler && !picture.empty() && !sharp.empty()) queue.copy(picture, sharp);
    if (!options.depth && !options.points) return;
    const int height = disparity.shape()[0], width = disparity.shape()[1];
    const bool metric = options.disparity_scale && options.focus_distance;
    queue.launch(
        measure, {width, height}, disparity, width, height, static_cast<float>(options.disparity_scale.value_or(1)),
        static_cast<float>(options.focus_distance.value_or(1)),
        static_cast<float>(metric ? options.focal_length.value_or(0) : 0), outputs["depth"], outputs["points"]);
  }

  Options options;
  ArraySpec input;
  /// These four are for views, and not for a stack.
  ViewMask aperture;
  ViewMask probed_views;
  std::optional<LightMeter> meter;
  std::optional<Probe> probe;
  Probe::Findings findings;
  Sighting sighting;
  /// All in focus at a view's size, for the points' colours and for upscaling.
  DeviceArray picture;
  std::optional<Upscaler> upscaler;
  std::unique_ptr<DepthEstimator> estimator;
  Kernel measure;
};

Depth::Depth(const Device& device, const ArraySpec& input, const Options& options)
    : Algorithm(device, declaration().info(), {input}),
      plan_(std::make_unique<Plan>(Plan{declaration().checked(options), input})) {
  Plan& plan = *plan_;
  const bool metric = options.focus_distance && options.disparity_scale;
  if (options.depth && !metric)
    refuse("depth in metres needs a parameters.cfg beside the views, or `focus-distance` and `disparity-scale`");
  if (options.points && metric && !options.focal_length) refuse("points in metres need the `focal-length` too");
  if (is_stack(input) && (options.flip || options.aperture || options.transpose || options.upscale > 1))
    refuse("`flip`, `transpose`, `aperture` and `upscale` need the views, and this is a focal stack");
  plan.options.aggregate |= !options.method && is_stack(input);
  plan.options.method = options.method.value_or(is_stack(input) ? DepthMethod::differences : DepthMethod::sweep);
  if (!is_stack(input)) {
    const LightField field(input);
    plan.aperture = views_within(field, options.aperture);
    if (std::ranges::count(plan.aperture, true) < 2)
      refuse("depth needs at least two views{}", options.aperture ? " within the `aperture`" : "");
    plan.meter.emplace(device, field);
    plan.probe.emplace(device, field, plan.aperture, plan.given_order());
  }
  const ArraySpec picture{DType::float32, {input.shape.begin() + (is_stack(input) ? 1 : 2), input.shape.end()}},
      map{DType::float32, {picture.shape[0], picture.shape[1]}};
  ArraySpec fine = picture;
  for (const int axis : {0, 1}) fine.shape[axis] *= options.upscale;
  plan_outputs({{"disparity", map},
                {"all-in-focus", if_wanted(options.all_in_focus, fine)},
                {"confidence", if_wanted(options.confidence, map)},
                {"depth", if_wanted(options.depth, map)},
                {"points", if_wanted(options.points, {DType::float32, {static_cast<int>(map.count()), 3}})}});
  reserve_staging();
  plan.picture = device.allocate(if_wanted(options.points || (options.all_in_focus && options.upscale > 1), picture));
  plan.probed_views = plan.aperture;
  plan.see(device, plan.planned_sighting());
  if (options.depth || options.points)
    plan.measure = device.program("lightfield/metric.cl").kernel("measure_scene", {32, 4});
}

Depth::~Depth() = default;

void Depth::schedule(Queue& queue, const DeviceArrays& inputs, const DeviceArrays& outputs) {
  plan_->see(device(), plan_->planned_sighting());
  plan_->findings = {};
  plan_->enqueue(queue, inputs[0], named(outputs), false);
}

void Depth::complete(Queue& queue, const DeviceArrays& inputs, const DeviceArrays& outputs) {
  if (plan_->meter) plan_->look(device(), inputs[0]);
  plan_->enqueue(queue, inputs[0], named(outputs), true);
}

std::vector<std::string> Depth::inspect() const {
  const Probe::Findings& findings = plan_->findings;
  if (const auto warning = findings.warning(plan_->given_order(), plan_->sighting.order)) return {*warning};
  if (findings.views_disagree && !plan_->options.disparities)
    return {
        "neighbouring views do not match along the grid's rows and columns; check their order and `views`, or give "
        "`disparities`"};
  const auto given = plan_->options.disparities, scene = findings.range();
  if (given && scene && (scene->low < given->low - probe_slack || scene->high > given->high + probe_slack))
    return {fmt::format("the scene runs from about {:.1f} to {:.1f}, and `disparities` {} clip it", scene->low,
                        scene->high, to_string(*given))};
  return {};
}

Value Depth::value(int output) const {
  if (output_name(output) != "points") return {};
  const HostArray picture = device().compute().fetch(plan_->picture), colours(outputs()[output]);
  const std::size_t channels = picture.values<float>().size() / colours.shape()[0];
  for (std::size_t i = 0; i < colours.values<float>().size(); ++i)
    colours.values<float>()[i] = picture.values<float>()[i / 3 * channels + (channels < 3 ? 0 : i % 3)];
  return PointCloud{colours};
}

std::optional<Interval> Depth::range(int output) const {
  const Sweep planes = plan_->estimator->planes();
  if (output_name(output) == "disparity") return Interval{planes.first, planes.last};
  return output_name(output) == "confidence" ? std::optional(Interval{0, 1}) : std::nullopt;
}

Report Depth::report() const {
  const Sweep planes = plan_->estimator->planes();
  Report report{{"disparities", Numbers{planes.first, planes.last}}, {"planes", std::int64_t{planes.count}}};
  std::ranges::copy(plan_->estimator->report(device().compute()), std::back_inserter(report));
  if (plan_->meter) report.emplace_back("views_used", std::int64_t{std::ranges::count(plan_->sighting.used, true)});
  return report;
}

}  // namespace opticl

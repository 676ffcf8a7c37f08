#include <cmath>
#include <opticl/fail.hpp>
#include <opticl/georeference.hpp>

#include "algorithms/lightfield/depth_estimator.hpp"
#include "algorithms/lightfield/light_field.hpp"

namespace opticl {
namespace {

// The keys are those of the 4D Light Field Benchmark's parameters.cfg.

std::optional<std::string> stated_range(const Header& header) {
  const auto low = header_number(header, {"disp_min", "DISPMIN"}),
             high = header_number(header, {"disp_max", "DISPMAX"});
  return low && high && *low < *high ? std::optional(to_string(Interval{*low, *high})) : std::nullopt;
}

std::optional<double> stated_focus(const Header& header) { return header_number(header, {"focus_distance_m"}); }

std::optional<double> stated_scale(const Header& header) {
  const auto value = [&](std::string_view key) { return header_number(header, {key}).value_or(0); };
  const double scale = value("baseline_mm") / 1000 * value("focal_length_mm") *
                       std::max(value("image_resolution_x_px"), value("image_resolution_y_px")) /
                       value("sensor_size_mm");
  return std::isnormal(scale) ? std::optional(scale) : std::nullopt;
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
       .outputs = {{"disparity", Kind::map, "(H, W) in pixels per view step; larger is nearer"},
                   {.name = "all-in-focus",
                    .kind = Kind::image,
                    .help = "each pixel at its own disparity",
                    .in_input_scale = true},
                   {"confidence", Kind::map, "0 to 1"},
                   {.name = "depth", .kind = Kind::map, .help = "in m", .on_request = true}}},
      {choice(&Options::method, {"sweep", "contrast", "differences"},
              {"method", "sweep compares the views; the others find the sharpest plane of a focal stack"}),
       parameter(&Options::disparities, {"disparities",
                                         "to search, or of a stack's ends; otherwise from parameters.cfg, or else -2:2 "
                                         "for sweep and -1:1 for the others",
                                         "pixels per view step",
                                         {-1024, 1024},
                                         stated_range}),
       parameter(&Options::half_width,
                 {"half-width", "of the window; by default 4 for contrast and 7 for differences", "pixels", {1, 64}}),
       parameter(&Options::focus_distance,
                 {"focus-distance", "of zero disparity, for depth", "m", {1e-9}, as_text(stated_focus)}),
       parameter(&Options::disparity_scale, {"disparity-scale",
                                             "the step between views times the focal length in pixels, for depth",
                                             "m",
                                             {1e-12},
                                             as_text(stated_scale)})},
      {{"all-in-focus", &Options::all_in_focus}, {"confidence", &Options::confidence}, {"depth", &Options::depth}});
  return declaration;
}

struct Depth::Plan {
  Options options;
  std::unique_ptr<DepthEstimator> estimator;
  Kernel metric;
};

Depth::Depth(const Device& device, const ArraySpec& input, const Options& options)
    : Algorithm(device, declaration().info(), {input}),
      plan_(std::make_unique<Plan>(Plan{declaration().checked(options)})) {
  if (options.depth && !(options.focus_distance && options.disparity_scale))
    refuse("depth in metres needs a parameters.cfg beside the views, or `focus-distance` and `disparity-scale`");
  if (!is_stack(input) && LightField(input).grid_rows * input.shape[1] < 2) refuse("depth needs at least two views");
  const ArraySpec picture{DType::float32, {input.shape.begin() + (is_stack(input) ? 1 : 2), input.shape.end()}},
      map{DType::float32, {picture.shape[0], picture.shape[1]}};
  plan_outputs({{"disparity", map},
                {"all-in-focus", if_wanted(options.all_in_focus, picture)},
                {"confidence", if_wanted(options.confidence, map)},
                {"depth", if_wanted(options.depth, map)}});
  reserve_staging();
  plan_->estimator = (options.method == DepthMethod::sweep ? plan_sweep : plan_focus)(device, input, options);
  if (options.depth)
    plan_->metric =
        device.program("lightfield/focus.cl", {{"SOURCE", DType::float32}, {"CHANNELS", 1}}).kernel("metric_depth");
}

Depth::~Depth() = default;

void Depth::schedule(Queue& queue, const DeviceArrays& inputs, const DeviceArrays& outputs) {
  const Options& options = plan_->options;
  plan_->estimator->enqueue(queue, inputs[0], named(outputs)["disparity"], named(outputs)["all-in-focus"],
                            named(outputs)["confidence"]);
  const auto pixels = static_cast<int>(named(outputs)["disparity"].spec().count());
  if (options.depth)
    queue.launch(plan_->metric, {pixels}, named(outputs)["disparity"], pixels,
                 static_cast<float>(*options.disparity_scale), static_cast<float>(*options.focus_distance),
                 named(outputs)["depth"]);
}

std::optional<Interval> Depth::range(int output) const {
  const Sweep planes = plan_->estimator->planes();
  if (output_name(output) == "disparity") return Interval{planes.first, planes.last};
  return output_name(output) == "confidence" ? std::optional(Interval{0, 1}) : std::nullopt;
}

Report Depth::report() const {
  const Sweep planes = plan_->estimator->planes();
  return {{"disparities", Numbers{planes.first, planes.last}}, {"planes", std::int64_t{planes.count}}};
}

}  // namespace opticl

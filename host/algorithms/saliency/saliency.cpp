#include <fmt/format.h>

#include <cmath>
#include <numeric>
#include <utility>

#include "algorithms/common/records.hpp"
#include "algorithms/saliency/model.hpp"

namespace opticl {
namespace {

using saliency::Frames, saliency::Grid, saliency::Size;

/// The pixels of a map of `length` that lie nearest to one point of a grid, along an axis of the picture.
std::pair<int, int> pixels_near(const Grid& grid, int axis, int point, int picture_length, int length) {
  const auto edge = [&](double at) {
    return (grid.origin[axis] + at * grid.step[axis] + 0.5) * length / picture_length;
  };
  const int first = std::clamp(static_cast<int>(std::lround(edge(point - 0.5))), 0, length - 1);
  return {first, std::clamp(static_cast<int>(std::lround(edge(point + 0.5))), first + 1, length)};
}

/// For each point, the factor on its saliency, and what is added before that so that a blank place can still draw the
/// eye.
std::vector<std::array<float, 2>> prior_on(const Grid& grid, Size picture, const HostArray& map, double weight) {
  constexpr double lift = 0.05;
  const PictureShape shape(map.spec());
  const HostArray floats = map.converted(DType::float32);
  const auto values = floats.values<float>();
  if (std::ranges::any_of(values, [](float value) { return value < 0; })) refuse("it has negative values");
  std::vector<double> means;
  double total = 0, known = 0, highest = 0, lowest = INFINITY;
  for (int point = 0; point < grid.size.count(); ++point) {
    const auto [left, right] = pixels_near(grid, 0, point % grid.size.width, picture.width, shape.width);
    const auto [top, bottom] = pixels_near(grid, 1, point / grid.size.width, picture.height, shape.height);
    double sum = 0, count = 0;
    for (std::size_t y = top; y < static_cast<std::size_t>(bottom); ++y) {
      for (std::size_t i = y * shape.width + left; i < y * shape.width + right; ++i) {
        for (const float value : values.subspan(i * shape.channels, shape.channels < 3 ? 1 : 3))
          if (std::isfinite(value)) sum += value, ++count;
      }
    }
    means.push_back(sum / count);
    if (count > 0)
      total += sum / count, ++known, highest = std::max(highest, sum / count), lowest = std::min(lowest, sum / count);
  }
  if (highest == 0) refuse("it has no value above 0");
  std::vector<std::array<float, 2>> prior;
  for (const double mean : means) {
    const double value = std::isnan(mean) ? total / known : mean;
    prior.push_back({static_cast<float>(std::lerp(1.0, value / highest, weight)),
                     static_cast<float>(lift * weight * (value - lowest) / highest)});
  }
  return prior;
}

SaliencyOptions with_model(SaliencyOptions options) {
  if (options.weights.size() != 3) refuse("`weights` is three numbers, for intensity, colour and orientation");
  const bool weighs_orientation = options.weights != SaliencyOptions().weights && options.weights[2] > 0;
  const bool needs_itti =
      options.normalisation || options.iterations || options.border || options.orientation || weighs_orientation;
  options.model = options.model.value_or(needs_itti ? SaliencyModel::itti : SaliencyModel::bms_rarity);
  options.centre_bias = options.centre_bias.value_or(options.model == SaliencyModel::bms_rarity ? 0.5 : 0);
  return options;
}

}  // namespace

const Declaration<SaliencyOptions>& Saliency::declaration() {
  static const Declaration<Options> declaration(
      {.name = "saliency",
       .summary = "Predict where people look in a picture or video",
       .example = "photo.jpg --fixations 5 -o map.png --save overlay=path.png",
       .inputs = {{.name = "picture",
                   .kind = Kind::video,
                   .help = "a picture, a folder of them, a video file, or camera:0",
                   .dtypes = {DType::uint8, DType::uint16, DType::float32},
                   .check_shape = [](const ArraySpec& spec) { Frames{spec}; }}},
       .outputs = {{"map", Kind::map, "(H, W) from 0 to 1"},
                   {"intensity", Kind::map, "that channel's conspicuity"},
                   {"colour", Kind::map, "likewise"},
                   {"orientation", Kind::map, "likewise, for itti"},
                   {.name = "overlay",
                    .kind = Kind::pictures,
                    .help = "the picture with the map and the scan path",
                    .preview = true},
                   {"fixations", Kind::table, "rows of frame, order, x and y, as .csv"}}},
      {choice(&Options::model, {"itti", "bms", "bms-rarity"},
              {"model", "Itti and Koch's, Boolean maps, or by default those with a channel for the odd one out"}),
       parameter(&Options::weights, {"weights", "of intensity, colour and orientation", "", {0, 1e6}}),
       parameter(&Options::centre_bias, {"centre-bias",
                                         "0 is none; 1 is a Gaussian with a quarter of each side as its sigma; by "
                                         "default 0.5 for bms-rarity, and otherwise 0",
                                         "",
                                         {0, 16}}),
       parameter(&Options::fixations, {"fixations", "how many, by inhibition of return", "", {1, 256}}),
       parameter(&Options::flicker, {"flicker", "the weight of change from frame to frame", "", {0, 1e6}}),
       parameter(&Options::motion,
                 {"motion", "the weight of moving against the rest, beside the still picture's 1", "", {0, 1e6}}),
       switchable("1", parameter(&Options::faces, {"faces", "the weight of faces, likewise", "", {0, 1e6}})),
       calibration(&Options::prior, {"prior", "a map of any size that multiplies the saliency, such as one of a task"},
                   Kind::image),
       parameter(&Options::prior_weight, {"prior-weight", "how far the prior counts", "", {0, 1}}),
       choice(&Options::normalisation, {"iterative", "peaks"},
              {"normalisation", "itti: a difference of Gaussians by default, or (max - mean of local maxima)^2"}),
       parameter(&Options::iterations,
                 {"iterations", "itti: of the iterative one, by default 3; more leave fewer spots", "", {0, 50}}),
       parameter(
           &Options::border,
           {"border", "itti: over which maps fade at the edges; by default 0.08", "of the longer side", {0, 0.5}})},
      {{"intensity", &Options::intensity},
       {"colour", &Options::colour},
       {"orientation", &Options::orientation},
       {"overlay", &Options::overlay},
       {"fixations", &Options::scan_path}});
  return declaration;
}

struct Saliency::Plan {
  Plan(const Device& device, const ArraySpec& spec, const Options& chosen) : options(with_model(chosen)), frames(spec) {
    const double total = std::accumulate(options.weights.begin(), options.weights.end(), options.flicker);
    if (total + options.motion + options.faces == 0) refuse("`weights` cannot all be 0");
    for (int i = 0; i < 4 && total > 0; ++i)
      weights[i] = static_cast<float>((i < 3 ? options.weights[i] : options.flicker) / total);
    const bool itti = options.model == SaliencyModel::itti;
    model = (itti ? saliency::plan_itti : saliency::plan_boolean_maps)(device, frames, options);
    grid = model->grid();
    if (options.motion > 0) motion = plan_motion(device, frames);
    if (options.faces > 0) faces = plan_faces(device, frames);
    if (!options.prior.empty())
      prior = put_records(device, concerning("`prior`", [&] {
                            return prior_on(grid, frames.size, options.prior, options.prior_weight);
                          }));
    summary = frames.floats(device, grid.size.count(), 4), left = frames.floats(device, grid.size.count(), 1);
    path = frames.floats(device, options.fixations, 4), gains = frames.floats(device, 1, 1);
    const Program program = frames.program(
        device, "saliency/attend.cl", "saliency.attend_group",
        {{"ITTI", int{itti}}, {"GUIDED", int{motion || faces || !prior.empty() || !model->rarity().empty()}}});
    for (const char* name : {"attend", "enlarge", "choose_gain", "draw_overlay"})
      kernels[name] = program.kernel(name, {64, 4});
  }

  Options options;
  Frames frames;
  int frames_seen = 0;
  std::array<float, 4> weights{};
  std::unique_ptr<saliency::Model> model, motion, faces;
  Grid grid{};
  DeviceArray prior, summary, left, path, gains;
  /// A run from host arrays brings the path with its outputs, which spares the report a wait of its own.
  HostArray fetched_path;
  bool has_streamed = false, path_is_fetched = false;
  std::map<std::string_view, Kernel> kernels;
};

Saliency::Saliency(const Device& device, const ArraySpec& picture, const Options& options)
    : Algorithm(device, declaration().info(), {picture}),
      plan_(std::make_unique<Plan>(device, picture, declaration().checked(options))) {
  const ArraySpec map{DType::float32, {picture.shape.begin(), picture.shape.begin() + (picture.rank() == 4 ? 3 : 2)}};
  ArraySpec overlay{DType::uint8, map.shape};
  overlay.shape.push_back(3);
  plan_outputs(
      {{"map", map},
       {"intensity", if_wanted(options.intensity, map)},
       {"colour", if_wanted(options.colour, map)},
       {"orientation", if_wanted(options.orientation, map)},
       {"overlay", if_wanted(options.overlay, overlay)},
       {"fixations", if_wanted(options.scan_path, {DType::float32, {plan_->frames.count * options.fixations, 4}})}});
  if (const Shape& prior = options.prior.shape(); !options.prior.empty() && std::min(prior[0], prior[1]) >= 32) {
    const auto [width, height] = plan_->frames.size;
    if (std::abs(std::log(1.0 * prior[1] * height / prior[0] / width)) > 0.3)
      warn(fmt::format("`prior` is {} x {}, and was stretched over a picture of {} x {}; check that it belongs to it",
                       prior[1], prior[0], width, height));
  }
}

Saliency::~Saliency() = default;

void Saliency::schedule(Queue& queue, const DeviceArrays& inputs, const DeviceArrays& outputs) {
  Plan& plan = *plan_;
  const Options& options = plan.options;
  const Size size = plan.frames.size;
  const Extent pixels{size.width, size.height, plan.frames.count};
  const Kernel &attend = plan.kernels["attend"], &choose_gain = plan.kernels["choose_gain"];
  const bool follows = plan.frames_seen > 0;
  const DeviceArray& maps = plan.model->enqueue(queue, inputs[0], follows);
  const DeviceArray motion = plan.motion ? plan.motion->enqueue(queue, inputs[0], follows) : DeviceArray();
  const DeviceArray faces = plan.faces ? plan.faces->enqueue(queue, inputs[0], follows) : DeviceArray();
  queue.launch(attend, attend.groups({pixels.z}, (1500.0 + 60 * options.fixations) * plan.grid.size.count()), maps,
               size, plan.grid, plan.weights, static_cast<float>(*options.centre_bias), motion,
               plan.motion ? plan.motion->grid() : Grid(), static_cast<float>(options.motion), faces,
               plan.faces ? plan.faces->grid() : Grid(), static_cast<float>(options.faces), plan.model->rarity(),
               plan.prior, plan.frames_seen, options.fixations, plan.summary, plan.left, plan.path);
  queue.launch(plan.kernels["enlarge"], pixels, inputs[0], plan.summary, size, plan.grid, named(outputs)["map"],
               named(outputs)["intensity"], named(outputs)["colour"], named(outputs)["orientation"]);
  if (options.overlay) {
    if (plan.frames.dtype != DType::uint8)
      queue.launch(choose_gain, choose_gain.groups({pixels.z}, 3e5), inputs[0], size, plan.gains);
    queue.launch(plan.kernels["draw_overlay"], costing(80.0 * options.fixations, pixels), inputs[0], plan.gains,
                 named(outputs)["map"], size, plan.path, options.fixations, named(outputs)["overlay"]);
  }
  if (options.scan_path) queue.copy(plan.path, named(outputs)["fixations"]);
  plan.frames_seen += plan.frames.count, plan.path_is_fetched = false;
}

void Saliency::stream(const HostArrays& inputs, const HostArrays& outputs) {
  Plan& plan = *plan_;
  // Pinning is slow, so it waits for a second run.
  if (!std::exchange(plan.has_streamed, true)) return Algorithm::stream(inputs, outputs);
  if (plan.fetched_path.empty()) plan.fetched_path = device().pinned(plan.path.spec());
  Queue& queue = device().compute();
  enqueue_from_host(inputs, outputs);
  queue.wait(queue.download(plan.path, plan.fetched_path));
  plan.path_is_fetched = true;
}

void Saliency::restart() { plan_->frames_seen = 0; }

Report Saliency::report() const {
  if (plan_->frames_seen == 0) return {};
  const HostArray path = plan_->path_is_fetched ? plan_->fetched_path : device().compute().fetch(plan_->path);
  std::vector<Numbers> fixations;
  for (const auto& row : records_of<std::array<float, 4>>(path).last(plan_->options.fixations))
    fixations.push_back({row[2], row[3]});
  return {{"model", std::string(std::array{"itti", "bms", "bms-rarity"}.at(static_cast<int>(*plan_->options.model)))},
          {"fixations", fixations}};
}

Metadata Saliency::metadata(int output, const Metadata& input) const {
  if (output_name(output) == "fixations") return {};
  Metadata result = place_of(input);
  // World coordinates count the axes from the last, so those of a colour picture do not fit a map.
  if (outputs()[output].rank() != inputs()[0].rank()) result.cards.clear();
  return result;
}

std::optional<Interval> Saliency::range(int output) const {
  return output_name(output) == "overlay" ? std::nullopt : std::optional(Interval{0, 1});
}

std::vector<std::string> Saliency::labels(int output) const {
  return output_name(output) == "fixations" ? std::vector<std::string>{"frame", "order", "x", "y"}
                                            : std::vector<std::string>();
}

}  // namespace opticl

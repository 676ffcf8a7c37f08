#include <cmath>
#include <numbers>
#include <numeric>
#include <opticl/saliency.hpp>

#include "algorithms/basic/picture.hpp"
#include "algorithms/basic/records.hpp"
#include "runtime/integers.hpp"

namespace opticl {
namespace {

/// As compete.cl lists them.
constexpr int maps_per_frame = 60;
constexpr int least_side = 32, most_side = 16384;

struct Size {
  Size at(int level) const { return {divide_up(width, 1 << level), divide_up(height, 1 << level)}; }
  int count() const { return width * height; }
  int width, height;
};

using GaborTap = std::array<float, 8>;

std::vector<GaborTap> gabor_taps() {
  constexpr double sigma = 7.0 / 3, wave = 2 * std::numbers::pi / 7, diagonal = wave / std::numbers::sqrt2;
  const auto bell = [](int k) { return std::exp(-k * k / (2 * sigma * sigma)); };
  double total = 0;
  for (int k = -9; k <= 9; ++k) total += bell(k);
  std::vector<GaborTap> taps;
  for (int k = -9; k <= 9; ++k) {
    std::ranges::transform(
        std::array{1.0, std::cos(wave * k), std::sin(wave * k), std::cos(diagonal * k), std::sin(diagonal * k)},
        taps.emplace_back().begin(), [&](double factor) { return static_cast<float>(factor * bell(k) / total); });
  }
  return taps;
}

/// [from][to] of excitation and inhibition along an axis of a map that is `width` wide.
std::vector<std::array<float, 2>> gaussians(int length, int width) {
  std::vector<std::array<float, 2>> matrix(static_cast<std::size_t>(length) * length);
  for (int to = 0; to < length; ++to) {
    for (const int which : {0, 1}) {
      const auto bell = [&](int from) {
        return std::exp(-std::pow((from - to) / ((which ? 0.25 : 0.02) * width), 2) / 2);
      };
      double total = 0;
      for (int from = 0; from < length; ++from) total += bell(from);
      // Denormal weights are slow on a CPU.
      for (int from = 0; from < length; ++from)
        matrix[from * length + to][which] = bell(from) < 1e-9 ? 0 : static_cast<float>(bell(from) / total);
    }
  }
  return matrix;
}

PictureShape shape_of(const ArraySpec& spec) {
  const PictureShape shape(spec.rank() == 4 ? ArraySpec{spec.dtype, {spec.shape.begin() + 1, spec.shape.end()}} : spec);
  if (std::min(shape.width, shape.height) < least_side || std::max(shape.width, shape.height) > most_side) {
    refuse("saliency needs sides from {} to {} pixels, and this is {} x {}", least_side, most_side, shape.width,
           shape.height);
  }
  return shape;
}

}  // namespace

const Declaration<SaliencyOptions>& Saliency::declaration() {
  static const Declaration<Options> declaration(
      {.name = "saliency",
       .summary = "Predict where people look in a picture or video",
       .example = "photo.jpg --fixations 5 -o map.png --save overlay=path.png",
       .inputs = {{"picture",
                   Kind::video,
                   "a picture, a folder of them, a video file, or camera:0",
                   {DType::uint8, DType::uint16, DType::float32}}},
       .outputs = {{"map", Kind::map, "(H, W) from 0 to 1"},
                   {"intensity", Kind::map, "that channel's conspicuity"},
                   {"colour", Kind::map, "likewise"},
                   {"orientation", Kind::map, "likewise"},
                   {"overlay", Kind::pictures, "the picture with the map and the scan path"},
                   {"fixations", Kind::table, "rows of frame, order, x and y, as .csv"}}},
      {parameter(&Options::weights, {"weights", "of intensity, colour and orientation", "", {0, 1e6}}),
       parameter(&Options::centre_bias,
                 {"centre-bias", "0 is none; 1 is a Gaussian with a quarter of each side as its sigma", "", {0, 16}}),
       parameter(&Options::fixations, {"fixations", "how many, by inhibition of return", "", {1, 256}}),
       parameter(&Options::flicker, {"flicker", "the weight of change from frame to frame", "", {0, 1e6}}),
       choice(&Options::normalisation, {"iterative", "peaks"},
              {"normalisation", "a difference of Gaussians, or (max - mean of local maxima)^2"}),
       parameter(&Options::iterations, {"iterations", "of the iterative one; more leave fewer spots", "", {0, 50}}),
       parameter(&Options::border, {"border", "over which maps fade at the edges", "of the longer side", {0, 0.5}})},
      {{"intensity", &Options::intensity},
       {"colour", &Options::colour},
       {"orientation", &Options::orientation},
       {"overlay", &Options::overlay},
       {"fixations", &Options::scan_path}});
  return declaration;
}

struct Saliency::Plan {
  Plan(const Device& device, const ArraySpec& spec, const Options& chosen)
      : options(chosen),
        size{shape_of(spec).width, shape_of(spec).height},
        frames(spec.rank() == 4 ? spec.shape[0] : 1) {
    if (options.weights.size() != 3) refuse("--weights is three numbers, for intensity, colour and orientation");
    const double total = std::accumulate(options.weights.begin(), options.weights.end(), options.flicker);
    if (total == 0) refuse("--weights cannot all be 0");
    for (int i = 0; i < 4; ++i) weights[i] = static_cast<float>((i < 3 ? options.weights[i] : options.flicker) / total);
    for (int level = 2; level < 9; ++level) length += size.at(level).count();
    const Size small = size.at(4);
    const auto floats = [&](int count, int each) { return device.allocate(DType::float32, {frames, count, each}); };
    halves = floats(size.at(1).count(), 4), previous = device.allocate(DType::float32, {size.at(1).count()});
    pyramids = floats(length, 8), rows = floats(length, 8);
    for (int level = 2; level <= 4; ++level) contrasts[level - 1] = floats(size.at(level).count(), 24 * (level - 1));
    maps = floats(small.count(), maps_per_frame), blurred = floats(small.count(), 2 * maps_per_frame);
    summary = floats(small.count(), 4), left = floats(small.count(), 1), path = floats(options.fixations, 4);
    across = put_records(device, gaussians(small.width, small.width)),
    down = put_records(device, gaussians(small.height, small.width));
    taps = put_records(device, gabor_taps());
    for (const GaborTap& tap : gabor_taps()) leaks[0] += tap[1], leaks[1] += tap[3];
    leaks[1] *= leaks[1];

    const auto program = [&](const char* file, const char* group) {
      return device.program(file, {{"SOURCE", spec.dtype},
                                   {"CHANNELS", shape_of(spec).channels},
                                   {"GROUP", device.group_size(group)},
                                   {"PEAKS", int{options.normalisation == Normalisation::peaks}}});
    };
    const Program features = program("saliency/features.cl", "saliency.levels_group"),
                  compete = program("saliency/compete.cl", "saliency.group");
    for (const char* name : {"first_level", "next_level"}) kernels[name] = features.kernel(name, {32, 4});
    for (const char* name : {"add_flicker", "last_levels", "gabor_rows", "gabor_columns", "contrast_level"})
      kernels[name] = features.kernel(name, {128});
    kernels["attend"] = program("saliency/compete.cl", "saliency.attend_group").kernel("attend");
    for (const char* name : {"normalise", "enlarge", "draw_overlay"}) kernels[name] = compete.kernel(name, {64, 4});
  }

  void make_features(Queue& queue, const DeviceArray& pictures) {
    queue.launch(kernels["first_level"], {size.at(1).width, size.at(1).height, frames}, pictures, size, halves);
    if (options.flicker > 0)
      queue.launch(kernels["add_flicker"], {size.at(1).count()}, halves, size.at(1).count(), frames,
                   int{frames_seen > 0}, previous);
    int level = 2;
    for (; level == 2 || size.at(level).count() > 2048; ++level)
      queue.launch(kernels["next_level"], {size.at(level).width, size.at(level).height, frames}, halves, size, level,
                   pyramids);
    queue.launch(kernels["last_levels"], {frames * kernels["last_levels"].group.x}, size, level, pyramids);
    queue.launch(kernels["gabor_rows"], {length, frames}, pyramids, size, taps, rows);
    queue.launch(kernels["gabor_columns"], {length, frames}, rows, size, taps, leaks, pyramids);
    for (level = 2; level <= 4; ++level) {
      queue.launch(kernels["contrast_level"], {size.at(level).count(), std::int64_t{6} * (level - 1), frames}, pyramids,
                   contrasts[level - 2], size, level, contrasts[level - 1]);
    }
  }

  Options options;
  Size size;
  int frames, frames_seen = 0, length = 0;
  std::array<float, 4> weights{};
  std::array<float, 2> leaks{};
  DeviceArray halves, previous, pyramids, rows, maps, blurred, summary, left, path, across, down, taps;
  /// Of levels 2 to 4, after an empty one.
  std::array<DeviceArray, 4> contrasts;
  std::map<std::string_view, Kernel> kernels;
};

Saliency::Saliency(const Device& device, const ArraySpec& picture, const Options& options)
    : Algorithm(device, declaration().info(), {picture}),
      plan_(std::make_unique<Plan>(device, picture, declaration().checked(options))) {
  const ArraySpec map{DType::float32, {picture.shape.begin(), picture.shape.begin() + (picture.rank() == 4 ? 3 : 2)}};
  ArraySpec overlay{DType::uint8, map.shape};
  overlay.shape.push_back(3);
  set_outputs({map, if_wanted(options.intensity, map), if_wanted(options.colour, map),
               if_wanted(options.orientation, map), if_wanted(options.overlay, overlay),
               if_wanted(options.scan_path, {DType::float32, {plan_->frames * options.fixations, 4}})});
}

Saliency::~Saliency() = default;

void Saliency::schedule(Queue& queue, const DeviceArrays& inputs, const DeviceArrays& outputs) {
  Plan& plan = *plan_;
  const Options& options = plan.options;
  const Extent pixels{plan.size.width, plan.size.height, plan.frames};
  const Kernel &normalise = plan.kernels["normalise"], &attend = plan.kernels["attend"];
  plan.make_features(queue, inputs[0]);
  queue.launch(normalise, {normalise.group.x * plan.frames * maps_per_frame}, plan.pyramids, plan.contrasts[3],
               plan.size, static_cast<float>(options.border * std::max(plan.size.width, plan.size.height)),
               options.iterations, plan.across, plan.down, plan.blurred, plan.maps);
  queue.launch(attend, {plan.frames * attend.group.x}, plan.maps, plan.size, plan.weights,
               static_cast<float>(options.centre_bias), plan.frames_seen, options.fixations, plan.summary, plan.left,
               plan.path);
  queue.launch(plan.kernels["enlarge"], pixels, plan.summary, plan.size, outputs[0], outputs[1], outputs[2],
               outputs[3]);
  if (options.overlay)
    queue.launch(plan.kernels["draw_overlay"], pixels, inputs[0], plan.pyramids, outputs[0], plan.size, plan.path,
                 options.fixations, outputs[4]);
  if (options.scan_path) queue.copy(plan.path, outputs[5]);
  plan.frames_seen += plan.frames;
}

void Saliency::restart() { plan_->frames_seen = 0; }

Report Saliency::report() const {
  if (plan_->frames_seen == 0) return {};
  const auto rows = fetch_records<std::array<float, 4>>(device().compute(), plan_->path);
  std::vector<Numbers> fixations;
  for (const auto& row : std::span(rows).last(plan_->options.fixations)) fixations.push_back({row[2], row[3]});
  return {{"fixations", fixations}};
}

std::vector<std::string> Saliency::labels(int output) const {
  return output == 5 ? std::vector<std::string>{"frame", "order", "x", "y"} : std::vector<std::string>();
}

}  // namespace opticl

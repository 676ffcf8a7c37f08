#include <cmath>
#include <numbers>
#include <numeric>
#include <opticl/integers.hpp>
#include <opticl/saliency.hpp>

#include "algorithms/basic/picture.hpp"
#include "algorithms/basic/records.hpp"

namespace opticl {
namespace {

/// As layout.cl and features.cl list them.
constexpr int maps_per_frame = 60, contrast_quads = 18;
/// A group's share of level 4, each way. Its windows on the finer levels take 12 KiB of local memory.
constexpr int tile_side = 4;
/// Such a map and its blurred copies take 18 KiB of local memory.
constexpr int most_local_pixels = 1536, local_side = 64;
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

/// Excitation and inhibition for a map, as compete.cl wants them.
std::vector<std::array<float, 2>> gaussians_for(Size map, Size padded) {
  const auto bell = [&](int distance, double sigma) {
    const double value = std::exp(-std::pow(distance / (sigma * map.width), 2) / 2);
    return value < 1e-9 ? 0 : static_cast<float>(value);  // denormal weights are slow on a CPU
  };
  const int reach = std::max(padded.width, padded.height);
  std::vector<std::array<float, 2>> bells, table;
  for (int distance = -reach; distance < reach; ++distance)
    bells.push_back({bell(distance, 0.02), bell(distance, 0.25)});
  for (const auto& [length, room] : {std::pair(map.width, padded.width), {map.height, padded.height}}) {
    for (int to = 0; to < room; ++to) {
      float narrow = 0, wide = 0;
      for (const auto& both : std::span(bells).subspan(reach - to, length)) narrow += both[0], wide += both[1];
      table.push_back(to < length ? std::array{1 / narrow, 1 / wide} : std::array{0.0F, 0.0F});
    }
  }
  table.insert(table.end(), bells.begin(), bells.end());
  return table;
}

PictureShape shape_of(const ArraySpec& spec) {
  const ArraySpec picture = spec.rank() == 4 ? ArraySpec{spec.dtype, {spec.shape.begin() + 1, spec.shape.end()}} : spec;
  if (picture.rank() == 2 || (picture.rank() == 3 && picture.shape[2] <= 4)) {
    const int height = picture.shape[0], width = picture.shape[1];
    if (std::min(width, height) < least_side || std::max(width, height) > most_side)
      refuse("saliency needs sides from {} to {} pixels, and this is {} x {}", least_side, most_side, width, height);
  }
  return PictureShape(picture);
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
                   .check_shape = shape_of}},
       .outputs = {{"map", Kind::map, "(H, W) from 0 to 1"},
                   {"intensity", Kind::map, "that channel's conspicuity"},
                   {"colour", Kind::map, "likewise"},
                   {"orientation", Kind::map, "likewise"},
                   {.name = "overlay",
                    .kind = Kind::pictures,
                    .help = "the picture with the map and the scan path",
                    .preview = true},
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
        frames(spec.rank() == 4 ? spec.shape[0] : 1),
        small_level(device.tuned("saliency.small_level", 1024)) {
    if (options.weights.size() != 3) refuse("`weights` is three numbers, for intensity, colour and orientation");
    const double total = std::accumulate(options.weights.begin(), options.weights.end(), options.flicker);
    if (total == 0) refuse("`weights` cannot all be 0");
    for (int i = 0; i < 4; ++i) weights[i] = static_cast<float>((i < 3 ? options.weights[i] : options.flicker) / total);
    for (int level = 2; level < 9; ++level) length += size.at(level).count();
    const Size small = size.at(4), padded{round_up(small.width, 4), round_up(small.height, 2)};
    const auto floats = [&](int count, int each) { return device.allocate(DType::float32, {frames, count, each}); };
    // Once the pyramids stand, level 1 is room for the maps to compete in.
    halves = floats(std::max(size.at(1).count(), round_up(3 * padded.count(), 16) * maps_per_frame / 4), 4);
    if (!is_integer(spec.dtype)) holed = floats(size.at(1).count(), 4);
    previous = device.allocate(DType::float32, {size.at(1).count()});
    pyramids = floats(length, 8), rows = floats(length, 8);
    contrasts = floats(small.count(), 4 * contrast_quads), maps = floats(small.count(), maps_per_frame);
    const int local_pixels = std::min(device.tuned("saliency.local_pixels", most_local_pixels), most_local_pixels);
    in_local_memory = padded.count() <= local_pixels && std::max(padded.width, padded.height) <= local_side;
    summary = floats(small.count(), 4), left = floats(small.count(), 1), path = floats(options.fixations, 4);
    gaussians = put_records(device, gaussians_for(small, padded));
    taps = put_records(device, gabor_taps());
    for (const GaborTap& tap : gabor_taps()) leaks[0] += tap[1], leaks[1] += tap[3];
    leaks[1] *= leaks[1];

    const auto program = [&](const char* file, const char* group, Macros macros = {}) {
      macros.insert(
          {{"SOURCE", spec.dtype}, {"CHANNELS", shape_of(spec).channels}, {"GROUP", device.group_size(group)}});
      return device.program(file, macros);
    };
    const Program features = program("saliency/features.cl", "saliency.levels_group", {{"TILE", tile_side}}),
                  attend = program("saliency/attend.cl", "saliency.attend_group");
    for (const char* name : {"first_level", "close_holes", "next_level"})
      kernels[name] = features.kernel(name, {32, 4});
    for (const char* name : {"add_flicker", "middle_levels", "last_levels", "gabor_rows", "gabor_columns", "contrast"})
      kernels[name] = features.kernel(name, {128});
    const Macros competing{{"LOCAL_PIXELS", in_local_memory ? round_up(local_pixels, 16) : 0},
                           {"LOCAL_SIDE", local_side},
                           {"PEAKS", int{options.normalisation == Normalisation::peaks}}};
    kernels["normalise"] = program("saliency/compete.cl", "saliency.group", competing).kernel("normalise");
    for (const char* name : {"attend", "enlarge", "draw_overlay"}) kernels[name] = attend.kernel(name, {64, 4});
  }

  void make_features(Queue& queue, const DeviceArray& pictures) {
    const Extent first{size.at(1).width, size.at(1).height, frames};
    queue.launch(kernels["first_level"], first, pictures, size, holed.empty() ? halves : holed);
    if (!holed.empty()) queue.launch(kernels["close_holes"], costing(40'000, first), holed, size, halves);
    if (options.flicker > 0)
      queue.launch(kernels["add_flicker"], costing(20.0 * frames, {size.at(1).count()}), halves, size.at(1).count(),
                   frames, int{frames_seen > 0}, previous);
    Extent tiles = kernels["contrast"].groups(
        {divide_up(size.at(4).width, tile_side), divide_up(size.at(4).height, tile_side), frames}, 1e6);
    queue.launch(kernels["middle_levels"], tiles, halves, size, pyramids);
    int level = 5;
    for (; level < 9 && size.at(level).count() > small_level; ++level)
      queue.launch(kernels["next_level"], {size.at(level).width, size.at(level).height, frames}, size, level, pyramids);
    queue.launch(kernels["last_levels"], kernels["last_levels"].groups({frames}, 2000.0 * small_level), size, level,
                 pyramids);
    queue.launch(kernels["gabor_rows"], {length, frames}, pyramids, size, taps, rows);
    queue.launch(kernels["gabor_columns"], {length, frames}, rows, size, taps, leaks, pyramids);
    tiles.z *= contrast_quads;
    queue.launch(kernels["contrast"], tiles, pyramids, size, contrasts);
  }

  /// A launch has as many iterations as one group can do within the device's bound.
  void normalise(Queue& queue, double bound) {
    const Size small = size.at(4);
    const double iteration = small.count() * (100 + 3.0 * (small.width + small.height)), rest = 200.0 * small.count();
    const int at_once =
        in_local_memory ? options.iterations : static_cast<int>(std::clamp((bound / 2 - rest) / iteration, 1.0, 100.0));
    int done = 0;
    do {
      const int count = std::min(at_once, options.iterations - done);
      const Kernel& kernel = kernels["normalise"];
      queue.launch(kernel, kernel.groups({std::int64_t{frames} * maps_per_frame}, rest + count * iteration), pyramids,
                   contrasts, size, static_cast<float>(options.border * std::max(size.width, size.height)),
                   int{done > 0}, count, gaussians, halves, maps);
      done += count;
    } while (done < options.iterations);
  }

  Options options;
  Size size;
  bool in_local_memory = false;
  int frames, small_level, frames_seen = 0, length = 0;
  std::array<float, 4> weights{};
  std::array<float, 2> leaks{};
  DeviceArray holed, halves, previous, pyramids, rows, contrasts, maps, summary, left, path, gaussians, taps;
  std::map<std::string_view, Kernel> kernels;
};

Saliency::Saliency(const Device& device, const ArraySpec& picture, const Options& options)
    : Algorithm(device, declaration().info(), {picture}),
      plan_(std::make_unique<Plan>(device, picture, declaration().checked(options))) {
  const ArraySpec map{DType::float32, {picture.shape.begin(), picture.shape.begin() + (picture.rank() == 4 ? 3 : 2)}};
  ArraySpec overlay{DType::uint8, map.shape};
  overlay.shape.push_back(3);
  plan_outputs({{"map", map},
                {"intensity", if_wanted(options.intensity, map)},
                {"colour", if_wanted(options.colour, map)},
                {"orientation", if_wanted(options.orientation, map)},
                {"overlay", if_wanted(options.overlay, overlay)},
                {"fixations", if_wanted(options.scan_path, {DType::float32, {plan_->frames * options.fixations, 4}})}});
}

Saliency::~Saliency() = default;

void Saliency::schedule(Queue& queue, const DeviceArrays& inputs, const DeviceArrays& outputs) {
  Plan& plan = *plan_;
  const Options& options = plan.options;
  const Extent pixels{plan.size.width, plan.size.height, plan.frames};
  const Kernel& attend = plan.kernels["attend"];
  plan.make_features(queue, inputs[0]);
  plan.normalise(queue, device().info().max_launch_operations);
  queue.launch(attend, attend.groups({plan.frames}, (1500.0 + 60 * options.fixations) * plan.size.at(4).count()),
               plan.maps, plan.size, plan.weights, static_cast<float>(options.centre_bias), plan.frames_seen,
               options.fixations, plan.summary, plan.left, plan.path);
  queue.launch(plan.kernels["enlarge"], pixels, inputs[0], plan.summary, plan.size, named(outputs)["map"],
               named(outputs)["intensity"], named(outputs)["colour"], named(outputs)["orientation"]);
  if (options.overlay)
    queue.launch(plan.kernels["draw_overlay"], costing(80.0 * options.fixations, pixels), inputs[0], plan.pyramids,
                 named(outputs)["map"], plan.size, plan.path, options.fixations, named(outputs)["overlay"]);
  if (options.scan_path) queue.copy(plan.path, named(outputs)["fixations"]);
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

Header Saliency::header(int output, const Header& input) const {
  // World coordinates count the axes from the last, so those of a colour picture do not fit a map.
  const bool same_axes = outputs()[output].rank() == inputs()[0].rank();
  const auto ground = Georeference::of(input);
  return output_name(output) == "fixations" ? Header()
         : same_axes                        ? place_of(input)
         : ground                           ? ground->cards()
                                            : Header();
}

std::optional<Interval> Saliency::range(int /*output*/) const { return Interval{0, 1}; }

std::vector<std::string> Saliency::labels(int output) const {
  return output_name(output) == "fixations" ? std::vector<std::string>{"frame", "order", "x", "y"}
                                            : std::vector<std::string>();
}

}  // namespace opticl

#include <cmath>
#include <opticl/fail.hpp>
#include <opticl/features.hpp>

#include "algorithms/common/records.hpp"

namespace opticl {
namespace {

#include "orientation/records.cl"

/// A smaller picture is enlarged twice, which finds its finest features, and a larger one is reduced.
constexpr double most_pixels_enlarged = 0.8e6;
constexpr double most_pixels_searched = 4e6;
constexpr int shortest_octave_side = 24;
constexpr int blur_margin = 16;
/// Features are shared out among about so many parts of the picture.
constexpr int picture_parts = 48;

std::vector<Octave> octaves_for(int width, int height) {
  const double pixels = static_cast<double>(width) * height;
  const double step = pixels <= most_pixels_enlarged ? 0.5 : std::ceil(std::sqrt(pixels / most_pixels_searched));
  Octave octave{0, static_cast<int>(width / step), static_cast<int>(height / step), 0, static_cast<float>(step)};
  std::vector<Octave> octaves;
  while (std::min(octave.width, octave.height) >= shortest_octave_side) {
    octave.stride = (octave.width + 7) / 8 * 8;
    octaves.push_back(octave);
    const int next = octave.first + GAUSSIANS_PER_OCTAVE * octave.stride * octave.height;
    octave = {next, octave.width / 2, octave.height / 2, 0, 2 * octave.step};
  }
  return octaves;
}

/// From the middle outwards.
HostArray gaussian_weights(double sigma) {
  std::vector<float> weights(static_cast<int>(std::ceil(3.5 * sigma)) + 1);
  double sum = -1;
  for (int k = 0; k < std::ssize(weights); ++k) {
    weights[k] = static_cast<float>(std::exp(-k * k / (2 * sigma * sigma)));
    sum += 2 * weights[k];
  }
  for (float& weight : weights) weight /= static_cast<float>(sum);
  return HostArray::of(weights);
}

/// Each part's strongest first, then each part's second, and so on.
std::vector<Extremum> spread(const std::vector<Extremum>& extrema, const std::vector<Octave>& octaves,
                             std::size_t count) {
  const double side = std::sqrt(1.0 * octaves[0].width * octaves[0].height / picture_parts);
  const auto columns = static_cast<std::size_t>(octaves[0].width / side) + 1;
  std::vector<std::vector<Extremum>> parts(columns * (static_cast<std::size_t>(octaves[0].height / side) + 1));
  for (const Extremum& each : extrema) {
    const double zoom = (1 << each.octave) / side;
    parts[static_cast<int>(each.y * zoom) * columns + static_cast<int>(each.x * zoom)].push_back(each);
  }
  // The device lists them in any order. Heaps put only those in order that are taken.
  const auto weaker = [](const Extremum& a, const Extremum& b) {
    return std::tie(a.strength, b.y, b.x) < std::tie(b.strength, a.y, a.x);
  };
  for (auto& part : parts) std::ranges::make_heap(part, weaker);
  std::vector<Extremum> chosen;
  while (chosen.size() < std::min(count, extrema.size())) {
    const std::ptrdiff_t earlier = std::ssize(chosen);
    for (auto& part : parts) {
      if (part.empty()) continue;
      chosen.push_back(part.front());
      std::ranges::pop_heap(part, weaker);
      part.pop_back();
    }
    std::sort(chosen.rbegin(), chosen.rend() - earlier, weaker);
  }
  chosen.resize(std::min(chosen.size(), count));
  return chosen;
}

}  // namespace

const Declaration<FeatureOptions>& Features::declaration() {
  static const Declaration<Options> declaration(
      {.name = "features",
       .summary = "Find and describe features that other photographs can be matched by",
       .inputs = {{"picture", Kind::image, "bytes, or floats from 0 to 1", {DType::uint8, DType::float32}}},
       .outputs = {{"features", Kind::table, "x, y, scale and angle"}, {"descriptors", Kind::array, "128 bytes each"}}},
      {parameter(&Options::count, {"count", "the most to keep", "", {1, 100'000}})});
  return declaration;
}

struct Features::Plan {
  void blur(Queue& queue, const Octave& octave, int from, int to) const {
    const Extent work{octave.stride / columns, octave.height};
    const int radius = weights[to].shape()[0] - 1;
    queue.launch(blur_columns, work, pyramid, octave, from, weights[to], radius, blur_margin, rows);
    queue.launch(blur_rows, work, rows, octave, to, weights[to], radius, blur_margin, pyramid);
  }

  std::vector<Extremum> detect(Queue& queue) const {
    const int room = extrema.shape()[0];
    queue.fill(extremum_count);
    blur(queue, octaves[0], 0, 0);
    for (int index = 0; index < std::ssize(octaves); ++index) {
      const Octave& octave = octaves[index];
      if (index > 0) queue.launch(start_octave, {octave.stride, octave.height}, octaves[index - 1], octave, pyramid);
      for (int level = 1; level < GAUSSIANS_PER_OCTAVE; ++level) blur(queue, octave, level - 1, level);
      queue.launch(find_extrema, {octave.width, octave.height}, pyramid, octave, index, room, extremum_count, extrema);
    }
    const int found = std::min(room, queue.fetch(extremum_count).values<int>()[0]);
    if (found == 0) return {};
    const HostArray table(records_spec<Extremum>(found));
    queue.wait(queue.download(extrema, table, {.count = found}));
    return {records_of<Extremum>(table).begin(), records_of<Extremum>(table).end()};
  }

  /// What a work-item of a blur takes, and the work-items that find one angle.
  int columns = 1;
  int lanes = 1;
  std::vector<Octave> octaves;
  DeviceArray octaves_on_device, pyramid, rows, extrema, extremum_count, cells;
  /// Each level's blur from the one before.
  DeviceArrays weights;
  Kernel resample, blur_columns, blur_rows, start_octave, find_extrema, find_angles, sum_cells, finish;
};

Features::Features(const Device& device, const ArraySpec& picture, const Options& options)
    : Algorithm(device, declaration().info(), {picture}), plan_(std::make_unique<Plan>()) {
  if (picture.rank() < 2 || picture.rank() > 3) refuse("a picture is (H, W[, C]), and this is {}", to_string(picture));
  Plan& plan = *plan_;
  const std::int64_t pixels = std::int64_t{picture.shape[0]} * picture.shape[1];
  plan.octaves = octaves_for(picture.shape[1], picture.shape[0]);
  if (plan.octaves.empty()) refuse("{} is too small for features", to_string(picture));
  const int count = declaration().checked(options).count.value_or(std::clamp<std::int64_t>(pixels / 160, 512, 8000));
  plan_outputs(
      {{"features", {DType::float32, {count, 4}}}, {"descriptors", {DType::uint8, {count, descriptor_length}}}});

  const Octave& first = plan.octaves[0];
  const Octave& last = plan.octaves.back();
  plan.octaves_on_device = put_records(device, plan.octaves);
  plan.pyramid = device.allocate(DType::float32, {last.first + GAUSSIANS_PER_OCTAVE * last.stride * last.height});
  plan.rows = device.allocate(DType::float32, {first.height, first.stride + 2 * blur_margin});
  plan.extrema = allocate_records<Extremum>(device, std::max(count, first.width * first.height / 32));
  plan.extremum_count = device.allocate(DType::int32, {1});
  plan.cells = device.allocate(DType::float32, {count, descriptor_length});
  // A photograph is taken to be blurred by half a pixel.
  double sigma = first.step < 1 ? 1 : 0.5;
  for (int level = 0; level < GAUSSIANS_PER_OCTAVE; ++level) {
    const double next = BASE_SIGMA * std::exp2(1.0 * level / SCALES_PER_OCTAVE);
    plan.weights.push_back(device.put(gaussian_weights(std::sqrt(next * next - sigma * sigma))));
    sigma = next;
  }
  // A CPU does best with vectors, and a GPU with many work-items.
  const bool is_cpu = device.tuned("features.threads", device.info().type == DeviceType::cpu ? 1 : 2) == 1;
  const int group = device.group_size("features.group", 64);
  plan.columns = is_cpu ? 8 : 1;
  plan.lanes = is_cpu ? 1 : std::min(group, 16);
  const Program program =
      device.program("orientation/features.cl",
                     {{"SOURCE", picture.dtype}, {"COLUMNS", plan.columns}, {"LANES", plan.lanes}, {"GROUP", group}});
  plan.resample = program.kernel("resample_grey", {32, 4});
  plan.blur_columns = program.kernel("blur_columns", {32, 8});
  plan.blur_rows = program.kernel("blur_rows", {64, 4});
  plan.start_octave = program.kernel("start_octave", {32, 4});
  plan.find_extrema = program.kernel("find_extrema", {32, 4});
  plan.find_angles = program.kernel("find_angles");
  plan.sum_cells = program.kernel("sum_cells");
  plan.finish = program.kernel("finish_descriptors");
}

Features::~Features() = default;

void Features::schedule(Queue& queue, const DeviceArrays& inputs, const DeviceArrays& outputs) {
  const Plan& plan = *plan_;
  const Shape& shape = inputs[0].shape();
  const Octave& first = plan.octaves[0];
  const float gain = inputs[0].dtype() == DType::uint8 ? 1.0F / 255 : 1;
  queue.launch(plan.resample, {first.stride, first.height}, inputs[0], shape[1], shape[0],
               shape.size() == 3 ? shape[2] : 1, gain, first, plan.pyramid);
  const int room = outputs[0].shape()[0];
  const std::vector<Extremum> chosen = spread(plan.detect(queue), plan.octaves, room);
  const auto count = static_cast<int>(chosen.size());
  const HostArray table(records_spec<Extremum>(room));
  std::ranges::copy(chosen, records_of<Extremum>(table).begin());
  queue.upload(table, plan.extrema, {.count = room});
  const float shift = std::max(first.step - 1, 0.0F) / 2;
  queue.launch(plan.find_angles, costing(80'000.0 / plan.lanes, {std::int64_t{room} * plan.lanes}), plan.pyramid,
               plan.octaves_on_device, plan.extrema, count, room, shift, outputs[0]);
  queue.launch(plan.sum_cells, costing(6000, {std::int64_t{16} * room}), plan.pyramid, plan.octaves_on_device,
               plan.extrema, outputs[0], count, plan.cells);
  queue.launch(plan.finish, {room}, plan.cells, count, room, outputs[1]);
}

}  // namespace opticl

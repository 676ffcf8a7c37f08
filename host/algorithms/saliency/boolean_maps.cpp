#include <cmath>

#include "algorithms/saliency/rarity.hpp"

namespace opticl::saliency {
namespace {

/// As boolean_maps.cl has them.
constexpr int working_side = 400, maps_per_channel = 64, point_spacing = 3;
/// The groups that share a picture's statistics.
constexpr int parts = 128;

Size working_size(Size picture) {
  const double scale = 1.0 * working_side / std::max(picture.width, picture.height);
  const auto scaled = [&](int side) { return std::max(static_cast<int>(std::lround(scale * side)), 16); };
  return {scaled(picture.width), scaled(picture.height)};
}

class BooleanMaps : public Model {
 public:
  BooleanMaps(const Device& device, const Frames& frames, const SaliencyOptions& options)
      : picture_(frames.size),
        size_(working_size(picture_)),
        points_{divide_up(size_.width - 1, point_spacing) + 1, divide_up(size_.height - 1, point_spacing) + 1},
        frames_(frames.count),
        channels_(options.flicker > 0 ? 4 : 3),
        words_(divide_up(size_.width, 32)),
        reduced_(device, frames, size_, channels_ == 4 ? std::array{0.3F, 0.59F, 0.11F, 0.0F} : std::array<float, 4>{}),
        extremes_(frames.floats(device, parts, 8)),
        moments_(frames.floats(device, parts, 12)),
        levels_(device.allocate(DType::uint8, {frames_, channels_, size_.height, 32 * words_})),
        bits_(device.allocate(DType::uint32, {frames_, channels_ * maps_per_channel, size_.height, words_})),
        weights_(frames.floats(device, channels_, maps_per_channel)),
        rows_(frames.floats(device, points_.width * size_.height, 4)),
        maps_(frames.floats(device, points_.count(), 4)) {
    if (options.model == SaliencyModel::bms_rarity && options.weights[0] + options.weights[1] > 0)
      rarity_.emplace(device, frames, size_, points_);
    const Program lab = frames.program(device, "saliency/lab.cl", "bms.lab_group", {{"PARTS", parts}});
    for (const char* name : {"shrink", "to_lab", "whiten", "quantise"}) kernels_[name] = lab.kernel(name);
    const int group = std::max(device.group_size("bms.group"), 16);
    const int rows_each = round_up(divide_up(size_.height, group / words_), 4);
    const Program maps = device.program("saliency/boolean_maps.cl", {{"GROUP", group}, {"ROWS", rows_each}});
    for (const char* name : {"surround", "add_maps", "blur_rows", "blur_columns"})
      kernels_[name] = maps.kernel(name, {32, 4});
  }

  Grid grid() const override {
    const float x = static_cast<float>(picture_.width) / static_cast<float>(size_.width),
                y = static_cast<float>(picture_.height) / static_cast<float>(size_.height);
    return {points_, {(x - 1) / 2, (y - 1) / 2}, {point_spacing * x, point_spacing * y}};
  }

  const DeviceArray& enqueue(Queue& queue, const DeviceArray& pictures, bool follows) override {
    const auto shared = [&](double operations) {
      return kernels_["shrink"].groups({parts, frames_}, operations / parts);
    };
    queue.launch(kernels_["shrink"], shared(40.0 * picture_.count() + 400.0 * size_.count()), pictures, picture_, size_,
                 reduced_.colours(), extremes_);
    const DeviceArray& pixels = reduced_.complete(queue, follows);
    const Extent all = shared(1000.0 * size_.count());
    queue.launch(kernels_["to_lab"], all, pixels, size_.count(), extremes_, moments_);
    queue.launch(kernels_["whiten"], costing(3000, all), pixels, size_.count(), moments_, extremes_);
    if (rarity_) rarity_->enqueue(queue, pixels);
    queue.launch(kernels_["quantise"], all, pixels, size_, extremes_, channels_, levels_);
    const Kernel& surround = kernels_["surround"];
    queue.launch(surround,
                 surround.groups({std::int64_t{maps_per_channel} * channels_ * frames_}, 200.0 * size_.count()),
                 levels_, size_, bits_, weights_);
    // The colours have served, and lend their memory.
    queue.launch(kernels_["add_maps"], costing(2000, {size_.width, size_.height, frames_}), bits_, weights_, size_,
                 channels_, pixels);
    queue.launch(kernels_["blur_rows"], {points_.width, size_.height, frames_}, pixels, size_, points_, rows_);
    queue.launch(kernels_["blur_columns"], {points_.width, points_.height, frames_}, rows_, size_, points_, maps_);
    return maps_;
  }

  DeviceArray rarity() const override { return rarity_ ? rarity_->map() : DeviceArray(); }

 private:
  Size picture_, size_, points_;
  int frames_, channels_, words_;
  Reduced reduced_;
  std::optional<Rarity> rarity_;
  DeviceArray extremes_, moments_, levels_, bits_, weights_, rows_, maps_;
  std::map<std::string_view, Kernel> kernels_;
};

}  // namespace

std::unique_ptr<Model> plan_boolean_maps(const Device& device, const Frames& frames, const SaliencyOptions& options) {
  if (options.orientation) refuse("Boolean maps have no orientation channel; `model` itti has");
  if (options.weights[0] + options.weights[1] + options.flicker + options.motion + options.faces == 0)
    refuse("`weights` of intensity and colour cannot both be 0, since Boolean maps have no orientation channel");
  return std::make_unique<BooleanMaps>(device, frames, options);
}

}  // namespace opticl::saliency

#include <cmath>
#include <numbers>

#include "algorithms/common/records.hpp"
#include "algorithms/saliency/model.hpp"

namespace opticl::saliency {
namespace {

/// As layout.cl and features.cl list them.
constexpr int maps_per_frame = 60, contrast_quads = 18;
/// A group's share of level 4, each way. Its windows on the finer levels take 12 KiB of local memory.
constexpr int tile_side = 4;
/// Such a map and its blurred copies take 18 KiB of local memory.
constexpr int most_local_pixels = 1536, local_side = 64;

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

/// Whole squares of points, as compete.cl wants them.
Size padded(Size map) { return {round_up(map.width, 4), round_up(map.height, 2)}; }

class Itti : public Model {
 public:
  Itti(const Device& device, const Frames& frames, const SaliencyOptions& options)
      : size_(frames.size),
        frames_(frames.count),
        iterations_(options.iterations.value_or(3)),
        small_level_(device.tuned("saliency.small_level", 1024)),
        border_(static_cast<float>(options.border.value_or(0.08) * std::max(size_.width, size_.height))),
        launch_bound_(device.info().max_launch_operations),
        // Once the pyramids stand, level 1 is room for the maps to compete in.
        halves_(device, frames, size_.at(1), {options.flicker > 0 ? 1.0F : 0.0F},
                round_up(3 * padded(size_.at(4)).count(), 16) * maps_per_frame / 4) {
    for (int level = 2; level < 9; ++level) length_ += size_.at(level).count();
    const Size small = size_.at(4), room = padded(small);
    pyramids_ = frames.floats(device, length_, 8), rows_ = frames.floats(device, length_, 8);
    contrasts_ = frames.floats(device, small.count(), 4 * contrast_quads);
    maps_ = frames.floats(device, small.count(), maps_per_frame);
    const int local_pixels = std::min(device.tuned("saliency.local_pixels", most_local_pixels), most_local_pixels);
    in_local_memory_ = room.count() <= local_pixels && std::max(room.width, room.height) <= local_side;
    gaussians_ = put_records(device, gaussians_for(small, room));
    taps_ = put_records(device, gabor_taps());
    for (const GaborTap& tap : gabor_taps()) leaks_[0] += tap[1], leaks_[1] += tap[3];
    leaks_[1] *= leaks_[1];

    const Program features =
        frames.program(device, "saliency/features.cl", "saliency.levels_group", {{"TILE", tile_side}});
    for (const char* name : {"first_level", "next_level"}) kernels_[name] = features.kernel(name, {32, 4});
    for (const char* name : {"middle_levels", "last_levels", "gabor_rows", "gabor_columns", "contrast"})
      kernels_[name] = features.kernel(name, {128});
    const Macros competing{{"LOCAL_PIXELS", in_local_memory_ ? round_up(local_pixels, 16) : 0},
                           {"LOCAL_SIDE", local_side},
                           {"PEAKS", int{options.normalisation == Normalisation::peaks}}};
    kernels_["normalise"] =
        frames.program(device, "saliency/compete.cl", "saliency.group", competing).kernel("normalise");
  }

  Grid grid() const override { return {size_.at(4), {0, 0}, {16, 16}}; }

  const DeviceArray& enqueue(Queue& queue, const DeviceArray& pictures, bool follows) override {
    queue.launch(kernels_["first_level"], {size_.at(1).width, size_.at(1).height, frames_}, pictures, size_,
                 halves_.colours());
    const DeviceArray& halves = halves_.complete(queue, follows);
    make_contrasts(queue, halves);
    normalise(queue, halves);
    return maps_;
  }

 private:
  void make_contrasts(Queue& queue, const DeviceArray& halves) {
    Extent tiles = kernels_["contrast"].groups(
        {divide_up(size_.at(4).width, tile_side), divide_up(size_.at(4).height, tile_side), frames_}, 1e6);
    queue.launch(kernels_["middle_levels"], tiles, halves, size_, pyramids_);
    int level = 5;
    for (; level < 9 && size_.at(level).count() > small_level_; ++level)
      queue.launch(kernels_["next_level"], {size_.at(level).width, size_.at(level).height, frames_}, size_, level,
                   pyramids_);
    queue.launch(kernels_["last_levels"], kernels_["last_levels"].groups({frames_}, 2000.0 * small_level_), size_,
                 level, pyramids_);
    queue.launch(kernels_["gabor_rows"], {length_, frames_}, pyramids_, size_, taps_, rows_);
    queue.launch(kernels_["gabor_columns"], {length_, frames_}, rows_, size_, taps_, leaks_, pyramids_);
    tiles.z *= contrast_quads;
    queue.launch(kernels_["contrast"], tiles, pyramids_, size_, contrasts_);
  }

  /// A launch has as many iterations as one group can do within the device's bound.
  void normalise(Queue& queue, const DeviceArray& room) {
    const Size small = size_.at(4);
    const double iteration = small.count() * (100 + 3.0 * (small.width + small.height)), rest = 200.0 * small.count();
    const int at_once = in_local_memory_
                            ? iterations_
                            : static_cast<int>(std::clamp((launch_bound_ / 2 - rest) / iteration, 1.0, 100.0));
    int done = 0;
    do {
      const int count = std::min(at_once, iterations_ - done);
      const Kernel& kernel = kernels_["normalise"];
      queue.launch(kernel, kernel.groups({std::int64_t{frames_} * maps_per_frame}, rest + count * iteration), pyramids_,
                   contrasts_, size_, border_, int{done > 0}, count, gaussians_, room, maps_);
      done += count;
    } while (done < iterations_);
  }

  Size size_;
  int frames_, iterations_, small_level_, length_ = 0;
  float border_;
  double launch_bound_;
  bool in_local_memory_ = false;
  std::array<float, 2> leaks_{};
  Reduced halves_;
  DeviceArray pyramids_, rows_, contrasts_, maps_, gaussians_, taps_;
  std::map<std::string_view, Kernel> kernels_;
};

}  // namespace

std::unique_ptr<Model> plan_itti(const Device& device, const Frames& frames, const SaliencyOptions& options) {
  return std::make_unique<Itti>(device, frames, options);
}

}  // namespace opticl::saliency

#include <cmath>
#include <numbers>
#include <opticl/fail.hpp>
#include <opticl/integers.hpp>

#include "algorithms/common/records.hpp"
#include "algorithms/lightfield/depth_estimator.hpp"

namespace opticl {
namespace {

/// What a work-item packs, so that several loads are under way.
constexpr int packed_rows = 4;
constexpr int smoothed_rows = 16, noise_patches = 256;
constexpr std::size_t fewest_in_line = 4;

struct View {
  int index, source;
  float u, v;

  float radius() const { return std::hypot(u, v); }
  bool is_on_axis() const { return u == 0 || v == 0; }
};

/// The views in the order that sweep_costs.cl describes.
struct ViewList {
  ViewList(const LightField& field, const ViewMask& used, const GridOrder& order) {
    std::vector<View> all;
    for (int view = 0; view < field.views(); ++view) {
      const auto [u, v] = field.place_of(view, order);
      if (used[view]) all.push_back({0, view, static_cast<float>(u), static_cast<float>(v)});
    }
    // The reference is the mean of the nearest views. In a small even grid those are compared too.
    const float nearest = std::ranges::min(all, {}, &View::radius).radius();
    const auto is_middle = [&](const View& view) { return view.radius() == nearest; };
    std::ranges::copy_if(all, std::back_inserter(views), is_middle);
    if (nearest == 0 || all.size() > std::max<std::size_t>(views.size(), 4)) std::erase_if(all, is_middle);
    middles = static_cast<int>(views.size());
    std::array<std::vector<View>, 2> lines;
    for (const View& view : all) {
      if (nearest == 0 && view.is_on_axis()) lines.at(view.u == 0).push_back(view);
    }
    for (auto& line : lines) line.resize(line.size() < fewest_in_line ? 0 : line.size());
    // A large grid has views enough without comparing those of the lines twice.
    const bool lines_apart =
        std::ranges::count_if(all, std::not_fn(&View::is_on_axis)) >= 48 && !lines[0].empty() && !lines[1].empty();
    std::array<std::vector<View>, 8> octants;
    for (const View& view : all) {
      if (!lines_apart || !view.is_on_axis())
        octants.at(static_cast<int>(std::atan2(view.v, view.u) * 4 / std::numbers::pi + 8.01) % 8).push_back(view);
    }
    for (auto& octant : octants) octant = thinned(octant), views.insert(views.end(), octant.begin(), octant.end());
    // The starts go on round the circle, so that any run of octants has its count as a difference.
    starts = {middles};
    for (int k = 0; k < 12; ++k) starts.push_back(starts.back() + static_cast<int>(octants[k % 8].size()));
    starts.push_back(starts[8]);
    for (const auto& line : lines) {
      views.insert(views.end(), line.begin(), line.end());
      starts.push_back(static_cast<int>(views.size()));
    }
    packed = lines_apart ? starts.back() : starts[8];
    for (View& view : views)
      view.index = static_cast<int>(std::ranges::find(views, view.source, &View::source) - views.begin());
    views.push_back({});
  }

  /// More views than a 9 x 9 grid has add time and little else, so those off the axes are thinned out evenly.
  static std::vector<View> thinned(std::vector<View> octant) {
    constexpr int most = 8;
    std::ranges::stable_sort(octant, std::greater(), &View::radius);
    const auto count = std::ssize(octant) - std::ranges::count_if(octant, &View::is_on_axis);
    std::int64_t seen = 0;
    std::erase_if(octant, [&](const View& view) {
      return !view.is_on_axis() && count > most + 2 && seen++ * most % count >= most;
    });
    return octant;
  }

  std::vector<View> views;
  std::vector<int> starts;
  int middles = 0, packed = 0;
};

class PlaneSweep : public DepthEstimator {
 public:
  PlaneSweep(const Device& device, const LightField& field, const DepthOptions& options, const Sighting& sighting)
      : field_(field),
        list_(field, sighting.used, sighting.order),
        planes_(planes_for(field, sighting.used, sighting.range.value_or(default_range(options.method)))),
        rows_(std::min(device.tuned("depth.rows", 4), 16)),
        columns_(device.tuned("depth.columns", 1) < 8 ? 1 : 8),
        may_lack_data_(!is_integer(field.dtype) || sighting.has_weights),
        scale_(device.allocate(DType::float32, {2})),
        coherent_(device.allocate(DType::int32, {noise_patches})),
        noise_limits_(device.allocate(DType::float32, {4})),
        packed_(
            device.allocate(DType::uint64, {list_.packed, field.height + 2 * margin(), field.width + 2 * margin()})),
        views_(put_records(device, list_.views)),
        starts_(put_records(device, list_.starts)),
        winners_(device, field.width, field.height, planes_) {
    const int colours = field.channels < 3 ? 1 : 3;
    const Program views = device.program("lightfield/sweep_noise.cl", {{"SOURCE", field.dtype},
                                                                       {"CHANNELS", field.channels},
                                                                       {"COLOURS", colours},
                                                                       {"WEIGHTS", sighting.has_weights},
                                                                       {"PACKED_ROWS", packed_rows},
                                                                       {"SMOOTHED_ROWS", smoothed_rows},
                                                                       {"EVEN_GRID", list_.middles > 1},
                                                                       {"ROWS", 1},
                                                                       {"COLUMNS", 1},
                                                                       {"MARGIN", margin()},
                                                                       {"GROUP", device.group_size("depth.group")}});
    const int group_width = std::min(32 / columns_, device.info().max_group_size);
    const int group_levels = std::min(device.group_size("depth.levels", 4), device.info().max_group_size / group_width);
    const Program costs = device.program("lightfield/sweep_costs.cl", {{"COLOURS", colours},
                                                                       {"ROWS", rows_},
                                                                       {"COLUMNS", columns_},
                                                                       {"MARGIN", margin()},
                                                                       {"GROUP_WIDTH", group_width},
                                                                       {"GROUP_LEVELS", group_levels}});
    for (const char* name : {"find_scale", "pack_views", "middle_view", "blank_missing", "find_noise", "smooth_views"})
      kernels_[name] = views.kernel(name, {64, 4});
    kernels_["find_coherent"] = views.kernel("find_coherent", {32});
    kernels_["sweep_costs"] = costs.kernel("sweep_costs");
    kernels_["all_in_focus"] = views.kernel("all_in_focus", {32, 4});
  }

  Sweep planes() const override { return planes_; }

  void enqueue(Queue& queue, const DeviceArray& input, const DepthMaps& maps, bool /*may_wait*/) override {
    const int width = field_.width, height = field_.height, views = list_.packed;
    queue.launch(kernels_["find_scale"], kernels_["find_scale"].groups({1}, 5e5), input, views_, views, width * height,
                 scale_);
    queue.launch(kernels_["pack_views"], {packed_.shape()[2], divide_up(packed_.shape()[1], packed_rows), views}, input,
                 views_, width, height, scale_, packed_);
    queue.launch(kernels_["middle_view"], {width, height}, packed_, list_.middles, width, height, winners_.colours(),
                 winners_.guide());
    smooth_views(queue, input);
    const auto fill_costs = [&](const Rect& tile, const DeviceArray& costs) {
      queue.launch(kernels_["sweep_costs"],
                   costing(60.0 * (rows_ + 2) * columns_ * (views_.shape()[0] + 8),
                           {divide_up(tile.width, columns_), winners_.stride(), divide_up(tile.height, rows_)}),
                   packed_, views_, starts_, width, height, tile, static_cast<float>(planes_.first), step_of(planes_),
                   planes_.count, winners_.stride(), costs);
    };
    winners_.enqueue(queue, fill_costs, maps);
    if (may_lack_data_)
      queue.launch(kernels_["blank_missing"], {width, height}, input, views_, list_.middles, width, height,
                   maps.disparity, maps.confidence);
    if (!maps.picture.empty())
      queue.launch(kernels_["all_in_focus"], costing((300.0 + 40 * field_.channels) * views, {width, height}), input,
                   packed_, views_, list_.middles, views, width, height, maps.disparity, maps.picture);
  }

 private:
  int margin() const { return std::max(rows_, columns_) + 2; }

  void smooth_views(Queue& queue, const DeviceArray& input) {
    const std::array size{field_.width, field_.height};
    queue.fill(coherent_);
    queue.launch(kernels_["find_coherent"], costing(3000, {planes_.count, noise_patches}), packed_, views_,
                 list_.packed, size, static_cast<float>(planes_.first), step_of(planes_), planes_.count, coherent_);
    queue.launch(kernels_["find_noise"], kernels_["find_noise"].groups({1}, 2e5), input, views_, size, scale_,
                 coherent_, noise_patches, noise_limits_);
    queue.launch(kernels_["smooth_views"],
                 costing(2000.0 * smoothed_rows,
                         {packed_.shape()[2], divide_up(packed_.shape()[1], smoothed_rows), list_.packed}),
                 input, views_, size, scale_, noise_limits_, packed_);
  }

  LightField field_;
  ViewList list_;
  Sweep planes_;
  int rows_, columns_;
  bool may_lack_data_;
  DeviceArray scale_, coherent_, noise_limits_, packed_, views_, starts_;
  Winners winners_;
  std::map<std::string, Kernel> kernels_;
};

}  // namespace

Sweep planes_for(const LightField& field, const ViewMask& used, Interval range) {
  double outermost = 0;
  for (int view = 0; view < field.views(); ++view) {
    if (used[view])
      outermost = std::max({outermost, std::abs(field.place_of(view)[0]), std::abs(field.place_of(view)[1])});
  }
  return {range.low, range.high,
          std::clamp(round_up(static_cast<int>(std::ceil(4 * outermost * (range.high - range.low))), 16), 16, 1024)};
}

std::unique_ptr<DepthEstimator> plan_sweep(const Device& device, const ArraySpec& light_field,
                                           const DepthOptions& options, const Sighting& sighting) {
  if (is_stack(light_field))
    refuse("sweep needs the views, and {} is a focal stack; leave out `method`, or use contrast or differences",
           to_string(light_field.shape));
  return std::make_unique<PlaneSweep>(device, LightField(light_field), options, sighting);
}

}  // namespace opticl

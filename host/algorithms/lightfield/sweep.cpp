#include <cmath>
#include <numbers>
#include <opticl/fail.hpp>
#include <opticl/integers.hpp>

#include "algorithms/basic/records.hpp"
#include "algorithms/basic/semi_global.hpp"
#include "algorithms/lightfield/depth_estimator.hpp"
#include "algorithms/lightfield/light_field.hpp"

namespace opticl {
namespace {

/// What a work-item packs, so that several loads are under way.
constexpr int packed_rows = 4;

constexpr Penalties penalties{8, 64, 4};

struct View {
  int index;
  float u, v, unused = 0;
};

class PlaneSweep : public DepthEstimator {
 public:
  PlaneSweep(const Device& device, const ArraySpec& spec, const DepthOptions& options)
      : field_(spec),
        planes_(planes_for(spec, options.disparities.value_or(Interval{-2, 2}))),
        rows_(std::min(device.tuned("depth.rows", 4), 16)),
        columns_(device.tuned("depth.columns", 1) < 8 ? 1 : 8),
        scale_(device.allocate(DType::float32, {2})),
        packed_(device.allocate(DType::uint64, {field_.grid_rows * field_.grid_columns, field_.height + 2 * margin(),
                                                field_.width + 2 * margin()})),
        colours_(device.allocate(DType::float32, {field_.height, field_.width, 4})),
        guide_(device.allocate(DType::uint8, {field_.height, field_.width})),
        picks_(device.allocate(DType::float32, {field_.height, field_.width, 2})) {
    list_views(device);
    volume_.emplace(device, field_.width, field_.height, planes_.count, 8);
    const Program views = device.program("lightfield/sweep_views.cl", {{"SOURCE", spec.dtype},
                                                                       {"CHANNELS", field_.channels},
                                                                       {"PACKED_ROWS", packed_rows},
                                                                       {"ROWS", 1},
                                                                       {"COLUMNS", 1},
                                                                       {"MARGIN", margin()},
                                                                       {"GROUP", device.group_size("depth.group")}});
    const Program costs =
        device.program("lightfield/sweep_costs.cl", {{"ROWS", rows_}, {"COLUMNS", columns_}, {"MARGIN", margin()}});
    const Program winners = device.program("lightfield/sweep_winners.cl", volume_->macros());
    for (const char* name : {"find_scale", "pack_views", "middle_view", "blank_missing"})
      kernels_[name] = views.kernel(name, {64, 4});
    kernels_["sweep_costs"] = costs.kernel("sweep_costs", {32 / columns_, device.tuned("depth.levels", 4)});
    kernels_["all_in_focus"] = views.kernel("all_in_focus", {32, 4});
    for (const char* name : {"pick_levels", "smooth_disparity"}) kernels_[name] = winners.kernel(name, {32, 4});
  }

  Sweep planes() const override { return planes_; }

  void enqueue(Queue& queue, const DeviceArray& input, const DeviceArray& disparity, const DeviceArray& picture,
               const DeviceArray& confidence) override {
    const int width = field_.width, height = field_.height, pixels = width * height, views = packed_.shape()[0],
              stride = 16 * volume_->chunks();
    const auto first = static_cast<float>(planes_.first),
               step = static_cast<float>((planes_.last - planes_.first) / (planes_.count - 1));
    queue.launch(kernels_["find_scale"], kernels_["find_scale"].groups({1}, 5e5), input,
                 field_.grid_rows / 2 * field_.grid_columns + field_.grid_columns / 2, pixels * field_.channels,
                 scale_);
    queue.launch(kernels_["pack_views"], {packed_.shape()[2], divide_up(packed_.shape()[1], packed_rows), views}, input,
                 width, height, scale_, packed_);
    queue.launch(kernels_["middle_view"], {width, height}, packed_, views_, middles_, width, height, colours_, guide_);
    for (const auto& [tile, core] : volume_->tiles()) {
      queue.launch(kernels_["sweep_costs"],
                   costing(60.0 * (rows_ + 2) * columns_ * (views + 8),
                           {divide_up(tile.width, columns_), stride, divide_up(tile.height, rows_)}),
                   packed_, views_, starts_, width, height, tile, first, step, planes_.count, stride, volume_->costs());
      const DeviceArray& paths = volume_->enqueue(queue, tile, guide_, penalties);
      queue.launch(kernels_["pick_levels"],
                   costing(volume_->search_cost() / volume_->lanes(),
                           {std::int64_t{core.width} * volume_->lanes(), core.height}),
                   paths, tile, core, width, first, step, planes_.count, 4, picks_);
    }
    queue.launch(kernels_["smooth_disparity"], costing(10'000, {width, height}), picks_, colours_, width, height, step,
                 disparity, confidence);
    if (!is_integer(field_.dtype))
      queue.launch(kernels_["blank_missing"], {width, height}, input, views_, middles_, width, height, disparity,
                   confidence);
    if (!picture.empty())
      queue.launch(kernels_["all_in_focus"], costing((300.0 + 40 * field_.channels) * views, {width, height}), input,
                   packed_, views_, middles_, views, width, height, disparity, picture);
  }

 private:
  int margin() const { return std::max(rows_, columns_) + 1; }

  /// The middle views, and then each octant's. In an even grid the middle ones are compared too.
  void list_views(const Device& device) {
    std::array<std::vector<View>, 8> octants;
    std::vector<View> views;
    for (int index = 0; index < field_.grid_rows * field_.grid_columns; ++index) {
      const auto [row, column] = std::div(index, field_.grid_columns);
      const View view{index, static_cast<float>(column - (field_.grid_columns - 1) / 2.0),
                      static_cast<float>(row - (field_.grid_rows - 1) / 2.0)};
      const bool middle = std::max(std::abs(view.u), std::abs(view.v)) < 1;
      if (middle) views.push_back(view);
      if (!middle || (packed_.shape()[0] <= 4 && (view.u != 0 || view.v != 0)))
        octants.at(static_cast<int>(std::atan2(view.v, view.u) * 4 / std::numbers::pi + 8.01) % 8).push_back(view);
    }
    middles_ = static_cast<int>(views.size());
    // The starts go on round the circle, so that any run of octants has its count as a difference.
    std::vector<int> starts{middles_};
    for (int k = 0; k < 12; ++k) starts.push_back(starts.back() + static_cast<int>(octants[k % 8].size()));
    for (const auto& octant : octants) views.insert(views.end(), octant.begin(), octant.end());
    views.push_back({});
    views_ = put_records(device, views), starts_ = put_records(device, starts);
  }

  LightField field_;
  Sweep planes_;
  int rows_, columns_, middles_ = 0;

  DeviceArray scale_, packed_, colours_, guide_, picks_, views_, starts_;
  std::optional<SemiGlobal> volume_;
  std::map<std::string, Kernel> kernels_;
};

}  // namespace

Sweep planes_for(const ArraySpec& light_field, Interval range) {
  const double outermost = (std::max(light_field.shape[0], light_field.shape[1]) - 1) / 2.0;
  return {range.low, range.high,
          std::clamp(round_up(static_cast<int>(std::ceil(4 * outermost * (range.high - range.low))), 16), 16, 1024)};
}

std::unique_ptr<DepthEstimator> plan_sweep(const Device& device, const ArraySpec& light_field,
                                           const DepthOptions& options) {
  if (is_stack(light_field))
    refuse("sweep needs the views, and {} is a focal stack; use `method` contrast or differences",
           to_string(light_field.shape));
  return std::make_unique<PlaneSweep>(device, light_field, options);
}

}  // namespace opticl

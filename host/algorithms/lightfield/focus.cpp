#include "algorithms/common/picture.hpp"
#include "algorithms/lightfield/depth_estimator.hpp"
#include "algorithms/lightfield/registration.hpp"

namespace opticl {
namespace {

class Focus : public DepthEstimator {
 public:
  Focus(const Device& device, const ArraySpec& input, const DepthOptions& options, const Sighting& sighting)
      : contrast_(options.method == DepthMethod::contrast),
        reach_(options.half_width.value_or(options.aggregate ? 2
                                           : contrast_       ? 4
                                                             : 7)) {
    const Interval range = sighting.range.value_or(default_range(options.method));
    planes_ = {range.low, range.high, input.shape[0]};
    if (!is_stack(input)) {
      // Whole-pixel shifts keep every plane equally sharp, so the aFST is used where its range will do.
      FocalStackOptions refocusing{
          .aperture = options.aperture, .flip = sighting.order.flip, .transpose = sighting.order.transposed};
      if (sighting.range) refocusing.disparities = planes_for(LightField(input), sighting.used, range);
      refocus_.emplace(device, input, refocusing);
      stack_ = refocus_->allocate_outputs()[0];
      planes_ = {refocus_->disparities().front(), refocus_->disparities().back(), stack_.shape()[0]};
    }
    const ArraySpec& stack = refocus_ ? stack_.spec() : input;
    if (planes_.count < 2) refuse("a focal stack needs at least two planes");
    if (options.aggregate && planes_.count > 4096) refuse("`aggregate` takes up to 4096 planes");
    const int channels = stack.rank() == 4 ? stack.shape[3] : 1;
    const PictureShape shape({{}, {stack.shape[1], stack.shape[2]}});
    measures_ = device.allocate(DType::float32, {planes_.count, shape.height, shape.width});
    if (!refocus_) registration_.emplace(device, input);
    const bool fills = !refocus_ && options.aggregate;
    if (!contrast_ || fills) spare_ = device.allocate(measures_.spec());
    if (fills) wider_ = device.allocate(measures_.spec());
    const Program program = device.program("lightfield/focus.cl", {{"SOURCE", DType::float32}, {"CHANNELS", channels}});
    square_ = program.kernel("square_measures", {256});
    surround_ = program.kernel("add_surroundings", {256});
    measure_ = program.kernel(contrast_ ? "measure_contrast" : "measure_differences", {32, 8});
    weigh_ = program.kernel("weigh_along", {32, 8});
    pick_ = program.kernel("pick_planes");
    rate_ = program.kernel("rate_planes", {32, 4});
    if (options.aggregate) winners_.emplace(device, shape.width, shape.height, planes_);
  }

  Sweep planes() const override { return planes_; }

  void enqueue(Queue& queue, const DeviceArray& input, const DepthMaps& maps, bool may_wait) override {
    if (refocus_) may_wait ? refocus_->run_on_device({input}, {stack_}) : refocus_->enqueue({input}, {stack_});
    const DeviceArray& stack = refocus_ ? stack_ : registration_.value().enqueue(queue, input);
    const int height = measures_.shape()[1], width = measures_.shape()[2], pixels = width * height;
    const double window = 2 * reach_ + 1;
    const Extent all = costing(40 * window, {width, height, planes_.count});
    queue.launch(measure_, contrast_ ? costing(40 * window * window, all) : all, stack, width, height, reach_,
                 measures_);
    if (!wider_.empty()) queue.launch(square_, {pixels, planes_.count}, measures_, pixels, wider_);
    if (!contrast_) blur(queue, measures_, reach_, 1, measures_);
    if (!wider_.empty()) add_surroundings(queue);
    const auto fill_costs = [&](const Rect& tile, const DeviceArray& costs) {
      queue.launch(rate_, costing(40.0 * winners_->stride(), {tile.width, tile.height}), measures_, width, pixels, tile,
                   planes_.count, winners_->stride(), costs);
    };
    if (winners_) winners_->enqueue(queue, fill_costs, maps);
    queue.launch(pick_, costing(20.0 * planes_.count, {pixels}), measures_, stack, pixels, planes_.count,
                 static_cast<float>(planes_.first), step_of(planes_), int{winners_.has_value()}, maps.disparity,
                 maps.picture, maps.confidence);
  }

  Report report(Queue& queue) const override {
    return registration_ ? Report{{"magnifications", registration_->magnifications(queue)}} : Report();
  }

 private:
  void blur(Queue& queue, const DeviceArray& from, int reach, int stride, const DeviceArray& to) const {
    const int height = from.shape()[1], width = from.shape()[2];
    const Extent all = costing(80.0 * reach + 40, {width, height, planes_.count});
    queue.launch(weigh_, all, from, width, height, reach, std::array{stride, 0}, spare_);
    queue.launch(weigh_, all, spare_, width, height, reach, std::array{0, stride}, to);
  }

  /// Each window is three times as wide as the last, up to about a tenth of the picture.
  void add_surroundings(Queue& queue) const {
    constexpr int reach = 6;
    const int pixels = measures_.shape()[1] * measures_.shape()[2];
    const int widest = std::max(measures_.shape()[1], measures_.shape()[2]) / 10;
    for (int stride = 1; stride == 1 || reach * stride <= widest + reach; stride *= 3) {
      blur(queue, wider_, reach, stride, wider_);
      queue.launch(surround_, costing(40.0 * planes_.count, {pixels}), wider_, pixels, planes_.count, measures_);
    }
  }

  bool contrast_;
  int reach_;
  Sweep planes_;
  std::optional<FocalStack> refocus_;
  std::optional<StackRegistration> registration_;
  DeviceArray stack_, measures_, spare_, wider_;
  Kernel square_, surround_, measure_, weigh_, rate_, pick_;
  std::optional<Winners> winners_;
};

}  // namespace

std::unique_ptr<DepthEstimator> plan_focus(const Device& device, const ArraySpec& input, const DepthOptions& options,
                                           const Sighting& sighting) {
  return std::make_unique<Focus>(device, input, options, sighting);
}

}  // namespace opticl

#include "algorithms/basic/picture.hpp"
#include "algorithms/lightfield/depth_estimator.hpp"

namespace opticl {
namespace {

class Focus : public DepthEstimator {
 public:
  Focus(const Device& device, const ArraySpec& input, const DepthOptions& options)
      : contrast_(options.method == DepthMethod::contrast), reach_(options.half_width.value_or(contrast_ ? 4 : 7)) {
    const Interval range = options.disparities.value_or(Interval{-1, 1});
    planes_ = {range.low, range.high, input.shape[0]};
    if (!is_stack(input)) {
      // Whole-pixel shifts keep every plane equally sharp, so the aFST is used where its range will do.
      refocus_.emplace(device, input,
                       FocalStackOptions{.disparities = options.disparities ? std::optional(planes_for(input, range))
                                                                            : std::nullopt});
      stack_ = refocus_->allocate_outputs()[0];
      planes_ = {refocus_->disparities().front(), refocus_->disparities().back(), stack_.shape()[0]};
    }
    const ArraySpec& stack = refocus_ ? stack_.spec() : input;
    if (planes_.count < 2) refuse("a focal stack needs at least two planes");
    const int channels = stack.rank() == 4 ? stack.shape[3] : 1;
    const PictureShape shape({{}, {stack.shape[1], stack.shape[2]}});
    measures_ = device.allocate(DType::float32, {planes_.count, shape.height, shape.width});
    if (!contrast_) spare_ = device.allocate(measures_.spec());
    const Program program = device.program("lightfield/focus.cl", {{"SOURCE", stack.dtype}, {"CHANNELS", channels}});
    measure_ = program.kernel(contrast_ ? "measure_contrast" : "measure_differences", {32, 8});
    weigh_ = program.kernel("weigh_along", {32, 8});
    pick_ = program.kernel("pick_planes");
  }

  Sweep planes() const override { return planes_; }

  void enqueue(Queue& queue, const DeviceArray& input, const DeviceArray& disparity, const DeviceArray& picture,
               const DeviceArray& confidence) override {
    if (refocus_) refocus_->enqueue({input}, {stack_});
    const DeviceArray& stack = refocus_ ? stack_ : input;
    const int height = measures_.shape()[1], width = measures_.shape()[2], pixels = width * height;
    const double window = 2 * reach_ + 1;
    const Extent all = costing(40 * window, {width, height, planes_.count});
    queue.launch(measure_, contrast_ ? costing(40 * window * window, all) : all, stack, width, height, reach_,
                 measures_);
    if (!contrast_) {
      queue.launch(weigh_, all, measures_, width, height, reach_, std::array{1, 0}, spare_);
      queue.launch(weigh_, all, spare_, width, height, reach_, std::array{0, 1}, measures_);
    }
    queue.launch(pick_, costing(20.0 * planes_.count, {pixels}), measures_, stack, pixels, planes_.count,
                 static_cast<float>(planes_.first),
                 static_cast<float>((planes_.last - planes_.first) / (planes_.count - 1)), disparity, picture,
                 confidence);
  }

 private:
  bool contrast_;
  int reach_;
  Sweep planes_;
  std::optional<FocalStack> refocus_;
  DeviceArray stack_, measures_, spare_;
  Kernel measure_, weigh_, pick_;
};

}  // namespace

std::unique_ptr<DepthEstimator> plan_focus(const Device& device, const ArraySpec& input, const DepthOptions& options) {
  return std::make_unique<Focus>(device, input, options);
}

}  // namespace opticl

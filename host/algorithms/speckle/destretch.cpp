#include <bit>
#include <numbers>
#include <opticl/speckle.hpp>
#include <utility>

#include "algorithms/common/picture.hpp"
#include "algorithms/common/records.hpp"

namespace opticl {
namespace {

/// As in destretch.cl.
struct Pose {
  float angle, x, y, matched, warp;
};

/// The coarser levels have patches of this side, and the coarsest has at least two of them across.
constexpr int coarse_patch = 12;
constexpr int lags = 81;
constexpr double least_matched_share = 0.25;

Port float_picture() {
  Port port = picture_port("picture", "a picture of a stream or a batch");
  port.dtypes = {DType::float32};
  return port;
}

}  // namespace

const Declaration<DestretchOptions>& Destretch::declaration() {
  static const Declaration<Options> declaration(
      {.name = "destretch",
       .summary = "Move, turn and warp each picture onto the last, so that a film is steady",
       .example = "images/ --stream -o film.fits",
       .inputs = {float_picture()},
       .outputs = {{.name = "image",
                    .kind = Kind::image,
                    .help = "float32, and NaN where the picture has left the first one's field",
                    .in_input_scale = true}},
       .links_items = true},
      {parameter(&Options::settling, {"settling",
                                      "the time in which the film follows a lasting change of shape; 1 warps nothing",
                                      "pictures",
                                      {1, 1e6}}),
       parameter(&Options::patch, {"patch", "the side of the squares that are matched", "pixels", {8, 256}})});
  return declaration;
}

struct Destretch::Plan {
  Options options;
  PictureShape shape;
  Program program;
  DeviceArray last, pose, reduced_last, reduced, matches;
  bool follows = false, compared = false;

  std::array<int, 2> pixels() const { return {shape.width, shape.height}; }
  int patches(int cell, int side) const {
    return std::max(2 * (shape.width / cell) / side - 1, 1) * std::max(2 * (shape.height / cell) / side - 1, 1);
  }

  void refine_pose(Queue& queue, const DeviceArray& picture, int cell, int side) const {
    const Kernel reduce = program.kernel("reduce_posed", {32, 4}), match = program.kernel("match_patches"),
                 fit = program.kernel("fit_pose");
    const Extent cells = costing(500.0 * cell * cell * shape.channels, {shape.width / cell, shape.height / cell});
    queue.launch(reduce, cells, last, pixels(), shape.channels, DeviceArray(), cell, reduced_last);
    queue.launch(reduce, cells, picture, pixels(), shape.channels, pose, cell, reduced);
    queue.launch(match, match.groups({patches(cell, side)}, 100.0 * lags * side * side), reduced_last, reduced,
                 pixels(), cell, side, matches);
    queue.launch(fit, fit.groups({1}, 2000.0 * patches(cell, side) + 1e6), matches, pixels(), cell, side, pose);
  }
};

Destretch::Destretch(const Device& device, const ArraySpec& picture, const Options& options)
    : Algorithm(device, declaration().info(), {picture}),
      plan_(std::make_unique<Plan>(
          Plan{declaration().checked(options), PictureShape(picture),
               device.program("speckle/destretch.cl", {{"GROUP", device.group_size("destretch.group", 128)}})})) {
  Plan& plan = *plan_;
  if (options.patch % 2 != 0 || options.patch > std::min(plan.shape.width, plan.shape.height))
    refuse("`patch` must be even, and fit in the picture of {} x {}", plan.shape.width, plan.shape.height);
  plan_outputs({{"image", picture}});
  plan.last = device.allocate(picture);
  plan.pose = allocate_records<Pose>(device, 1);
  plan.reduced_last = device.allocate(DType::float32, {plan.shape.height, plan.shape.width});
  plan.reduced = device.allocate(plan.reduced_last.spec());
  plan.matches =
      device.allocate(DType::float32, {std::max(plan.patches(1, options.patch), plan.patches(2, coarse_patch)), 4});
}

Destretch::~Destretch() = default;

void Destretch::restart() { plan_->follows = false; }

void Destretch::schedule(Queue& queue, const DeviceArrays& inputs, const DeviceArrays& outputs) {
  Plan& plan = *plan_;
  plan.compared = std::exchange(plan.follows, true);
  if (plan.compared) {
    const auto cells = static_cast<unsigned>(std::min(plan.shape.width, plan.shape.height) / (2 * coarse_patch));
    for (int cell = static_cast<int>(std::bit_floor(cells)); cell > 1; cell /= 2)
      plan.refine_pose(queue, inputs[0], cell, coarse_patch);
    plan.refine_pose(queue, inputs[0], 1, plan.options.patch);
    queue.launch(plan.program.kernel("warp_picture", {32, 4}),
                 costing(4000 + 2000.0 * plan.shape.channels, {plan.shape.width, plan.shape.height}), inputs[0],
                 plan.pixels(), plan.shape.channels, plan.pose, plan.matches, plan.options.patch,
                 static_cast<float>(1 - 1 / plan.options.settling), plan.last);
  } else {
    queue.fill(plan.pose);
    queue.copy(inputs[0], plan.last);
  }
  queue.copy(plan.last, outputs[0]);
}

std::vector<std::string> Destretch::inspect() const {
  if (!plan_->compared || fetch_records<Pose>(device().compute(), plan_->pose)[0].matched >= least_matched_share)
    return {};
  return {"a picture has too little in common with the last, so the film may jump there"};
}

Report Destretch::report() const {
  if (!plan_->follows) return {};
  const Pose pose = fetch_records<Pose>(device().compute(), plan_->pose)[0];
  return {{"shift_px", Numbers{pose.x, pose.y}},
          {"turn_deg", pose.angle * 180 / std::numbers::pi},
          {"warp_rms_px", double{pose.warp}}};
}

Metadata Destretch::metadata(int /*output*/, const Metadata& input) const { return input; }

}  // namespace opticl

#include <fmt/format.h>

#include <cmath>
#include <opticl/fail.hpp>

#include "algorithms/radon/inverse.hpp"

namespace opticl {
namespace {

struct Stage {
  int length, stride, offsets, offset_stride, block, base;
};

std::array<int, 4> four_axes(const Shape& shape) {
  std::array axes{1, 1, 1, 1};
  std::copy_backward(shape.begin(), shape.end(), axes.end());
  return axes;
}

void check_size(const ArraySpec& spec) {
  if (spec.count() >= std::int64_t{1} << 31)
    refuse("{} is beyond the limit of 2^31 values for an array or its transform", to_string(spec.shape));
}

Shape transform_shape(const Shape& shape, const RadonOptions& options) {
  if (std::ranges::max(shape) > 1 << 28) refuse("an axis may have up to 2^28 values");
  const auto [first, quadrants, rows, columns] = four_axes(shape);
  if (options.adjoint || options.inverse) {
    if (shape.size() < 3 || shape.size() > 4 || quadrants != 4 || rows != 2 * columns - 1)
      refuse("`{}` takes a 2D transform (4, 2N-1, N), or several, and this is {}",
             options.adjoint ? "adjoint" : "inverse", to_string(shape));
    return shape;
  }
  const int n = std::max(rows, columns);
  if (shape.size() == 2) return {4, 2 * n - 1, n};
  if (options.batch && shape.size() != 3) refuse("`batch` takes pictures (B, H, W), and this is {}", to_string(shape));
  if (options.batch) return {shape[0], 4, 2 * n - 1, n};
  if (options.angles || options.offsets || options.layout != RadonLayout::opticl)
    refuse("angles, offsets and `layout` are for pictures, and this is {}; if it holds several, add `batch`",
           to_string(shape));
  if (shape.size() == 3) return {shape[0] + rows + columns - 2, rows, columns};
  if (shape.size() != 4) refuse("radon takes 2, 3 or 4 axes, and this is {}", to_string(shape));
  return {first, quadrants, rows + first - 1, columns + quadrants - 1};
}

/// Refuses a shape whose transform is too large whatever the options are.
void check_smallest_transform(const ArraySpec& spec) {
  check_size(spec);
  const auto [first, quadrants, rows, columns] = four_axes(spec.shape);
  const bool may_be_transform = spec.rank() > 2 && quadrants == 4 && rows == std::int64_t{2} * columns - 1;
  if (may_be_transform || spec.rank() < 2 || spec.rank() > 4) return;
  const ArraySpec whole{{}, transform_shape(spec.shape, {})};
  const ArraySpec each = spec.rank() == 3 ? ArraySpec{{}, transform_shape(spec.shape, {.batch = true})} : whole;
  check_size(each.count() < whole.count() ? each : whole);
}

/// The 3D and 4D transforms.
class PlaneSums {
 public:
  PlaneSums(const Device& device, DType source, const ArraySpec& sums) : spare_(device.allocate(sums)) {
    const Shape& shape = sums.shape;
    const auto stride = [&](int of) {
      return static_cast<int>(ArraySpec{{}, {shape.begin() + of, shape.end()}}.count() / shape[of]);
    };
    using Axes = std::vector<std::pair<int, int>>;
    for (const auto& [axis, offsets] : sums.rank() == 3 ? Axes{{2, 0}, {1, 0}} : Axes{{1, 3}, {0, 2}}) {
      for (const auto& [block, base] : stages_joining(shape[axis]))
        stages_.push_back({shape[axis], stride(axis), shape[offsets], stride(offsets), block, base});
    }
    const Program program = device.program("radon/radon.cl", {{"SOURCE", source}});
    pad_ = program.kernel("pad", {256}), merge_ = program.kernel("merge", {256});
  }

  void enqueue(Queue& queue, const DeviceArray& array, const DeviceArray& sums) const {
    const auto count = static_cast<int>(sums.spec().count());
    DeviceArray from = sums, to = spare_;
    if (stages_.size() % 2) std::swap(from, to);
    queue.launch(pad_, {count}, array, four_axes(array.shape()), four_axes(sums.shape()), from);
    for (const Stage& stage : stages_) {
      queue.launch(merge_, costing(50.0 * stage.base, {count}), from, count, stage, to);
      std::swap(from, to);
    }
  }

 private:
  DeviceArray spare_;
  std::vector<Stage> stages_;
  Kernel pad_, merge_;
};

}  // namespace

const Declaration<RadonOptions>& Radon::declaration() {
  static const Declaration<Options> declaration(
      {.name = "radon",
       .summary = "Sum a 2D, 3D or 4D array along discrete lines or planes, or undo that",
       .example = "picture.png -o sums.npy",
       .inputs = {{.name = "array",
                   .help = "a grey picture, a volume or a 4D array",
                   .dtypes = {DType::uint8, DType::uint16, DType::float32},
                   .check_shape = check_smallest_transform}},
       .outputs = {{"transform", Kind::map, "float32; (4, 2N-1, N) for a picture"},
                   {.name = "angles",
                    .kind = Kind::map,
                    .help = "of each sum's line x cos(angle) + y sin(angle) = offset, in degrees",
                    .on_request = true},
                   {.name = "offsets",
                    .kind = Kind::map,
                    .help = "of each sum's line, in pixels from the middle",
                    .on_request = true}}},
      {parameter(&Options::adjoint, {"adjoint", "backproject a 2D transform"}),
       parameter(&Options::inverse, {"inverse", "find the picture (N, N) that a 2D transform came from"}),
       parameter(&Options::batch, {"batch", "three axes are several pictures, and no volume"}),
       choice(&Options::layout, {"opticl", "adrt"},
              {"layout", "of a 2D transform; adrt is that of the Python package"}),
       last_axis_parameter(&Options::last_axis, "columns takes a colour picture for a volume"),
       fft_parameter(&Options::fft)},
      {{"angles", &Options::angles}, {"offsets", &Options::offsets}});
  return declaration;
}

struct Radon::Plan {
  void enqueue(Queue& queue, const DeviceArray& input, const Named<DeviceArray>& outputs, bool may_wait) const {
    const DeviceArray& result = outputs["transform"];
    if (planes) return planes->enqueue(queue, input, result);
    lines->describe(queue, outputs["angles"], outputs["offsets"]);
    if (!backwards)
      return lines->transform(queue, input, input.spec().length(-1), input.spec().length(-2)),
             lines->store(queue, result);
    lines->load(queue, input);
    inverse ? inverse->enqueue(queue, result, may_wait) : lines->backproject(queue, result);
  }

  bool backwards = false;
  std::unique_ptr<PlaneSums> planes;
  std::unique_ptr<LineSums> lines;
  std::unique_ptr<RadonInverse> inverse;
};

Radon::Radon(const Device& device, const ArraySpec& array, const Options& options)
    : Algorithm(device, declaration().info(), {array}),
      plan_(std::make_unique<Plan>(Plan{options.adjoint || options.inverse})) {
  if (options.last_axis == LastAxis::channels)
    refuse(
        "it is in colour; transform a grey picture, as the pipeline 'grey ! radon' does, or set `last-axis` to columns "
        "for a volume");
  if (options.adjoint && options.inverse) refuse("choose one of `adjoint` and `inverse`");
  Plan& plan = *plan_;
  const ArraySpec sums{DType::float32, transform_shape(array.shape, options)};
  check_size(sums);
  const int n = sums.length(-1), pictures = four_axes(sums.shape)[0];
  const ArraySpec restored{DType::float32, sums.rank() == 4 ? Shape{pictures, n, n} : Shape{n, n}},
      one{DType::float32, {4, 2 * n - 1, n}};
  plan_outputs({{"transform", plan.backwards ? restored : sums},
                {"angles", if_wanted(options.angles, one)},
                {"offsets", if_wanted(options.offsets, one)}});
  if (!plan.backwards && !options.batch && array.rank() > 2) {
    plan.planes = std::make_unique<PlaneSums>(device, array.dtype, sums);
    return;
  }
  plan.lines = std::make_unique<LineSums>(device, pictures, n, plan.backwards ? DType::float32 : array.dtype,
                                          array.dtype, options.layout);
  if (options.inverse) plan.inverse = std::make_unique<RadonInverse>(device, *plan.lines, options.fft);
}

Radon::~Radon() = default;

void Radon::schedule(Queue& queue, const DeviceArrays& inputs, const DeviceArrays& outputs) {
  plan_->enqueue(queue, inputs[0], named(outputs), false);
}

void Radon::complete(Queue& queue, const DeviceArrays& inputs, const DeviceArrays& outputs) {
  plan_->enqueue(queue, inputs[0], named(outputs), true);
}

std::vector<std::string> Radon::inspect() const {
  // Noise of a hundredth is usual in measured sums, and another layout leaves a tenth or more.
  constexpr double most_residual = 0.05;
  if (!plan_->inverse) return {};
  std::vector<std::string> doubts;
  for (const auto& each : plan_->inverse->progress(device().compute())) {
    const double residual = std::sqrt(each.left / each.total);
    if (!std::isfinite(each.scale)) refuse("some of its sums have no value, and `inverse` needs all");
    if (!each.converged) doubts = {fmt::format("the inverse has not converged in {} iterations", each.iterations)};
    if (residual > most_residual)
      doubts = {fmt::format("no picture has these sums: the nearest misses them by {:.0f} %; check the `layout`",
                            100 * residual)};
  }
  return doubts;
}

Report Radon::report() const {
  if (!plan_->inverse) return {};
  return {{"iterations", std::int64_t{std::ranges::max(plan_->inverse->progress(device().compute()), {},
                                                       &RadonInverse::Progress::iterations)
                                          .iterations}}};
}

}  // namespace opticl

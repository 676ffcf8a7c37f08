#include <opticl/discrete_line.hpp>
#include <opticl/fail.hpp>
#include <opticl/radon.hpp>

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

Shape transform_shape(const Shape& shape, bool adjoint) {
  if (std::ranges::max(shape) > 1 << 28) refuse("an axis may have up to 2^28 values");
  if (adjoint) {
    if (shape.size() != 3 || shape[0] != 4 || shape[1] != 2 * shape[2] - 1)
      refuse("`adjoint` takes a 2D transform (4, 2N-1, N), and this is {}", to_string(shape));
    return shape;
  }
  switch (shape.size()) {
    case 2: return {4, 2 * std::ranges::max(shape) - 1, std::ranges::max(shape)};
    case 3: return {shape[0] + shape[1] + shape[2] - 2, shape[1], shape[2]};
    case 4: return {shape[0], shape[1], shape[2] + shape[0] - 1, shape[3] + shape[1] - 1};
    default: refuse("radon takes 2, 3 or 4 axes, and this is {}", to_string(shape));
  }
}

void check_size(const ArraySpec& spec) {
  if (spec.count() >= std::int64_t{1} << 31)
    refuse("{} is beyond the limit of 2^31 values for an array or its transform", to_string(spec.shape));
}

/// The smallest factor joins last.
void add_stages(const Shape& shape, int axis, int offset_axis, std::vector<Stage>& stages) {
  const auto stride = [&](int of) {
    return static_cast<int>(ArraySpec{{}, {shape.begin() + of, shape.end()}}.count() / shape[of]);
  };
  for (int size = shape[axis]; size > 1;) {
    const int base = smallest_prime_factor(size);
    stages.insert(stages.begin(),
                  {shape[axis], stride(axis), shape[offset_axis], stride(offset_axis), size /= base, base});
  }
}

}  // namespace

const Declaration<RadonOptions>& Radon::declaration() {
  static const Declaration<Options> declaration(
      {.name = "radon",
       .summary = "Sum a 2D, 3D or 4D array along discrete lines or planes",
       .example = "picture.png -o sums.npy",
       .inputs = {{.name = "array",
                   .help = "a grey picture, a volume or a 4D array",
                   .dtypes = {DType::uint8, DType::uint16, DType::float32},
                   .check_shape = check_size}},
       .outputs = {{"transform", Kind::map, "float32; (4, 2N-1, N) for a picture"}}},
      {parameter(&Options::adjoint, {"adjoint", "backproject a 2D transform"}),
       last_axis_parameter(&Options::last_axis, "columns takes a colour picture for a volume")});
  return declaration;
}

struct Radon::Plan {
  bool adjoint, quadrants;
  std::vector<Stage> stages;
  std::array<DeviceArray, 2> spare;
  Kernel start, step, join;
};

Radon::Radon(const Device& device, const ArraySpec& array, const Options& options)
    : Algorithm(device, declaration().info(), {array}),
      plan_(std::make_unique<Plan>(Plan{options.adjoint, array.rank() == 2})) {
  if (options.last_axis == LastAxis::channels)
    refuse(
        "it is in colour; transform a grey picture, as the pipeline 'grey ! radon' does, or set `last-axis` to columns "
        "for a volume");
  const ArraySpec sums{DType::float32, transform_shape(array.shape, options.adjoint)};
  check_size(sums);
  set_outputs({options.adjoint ? ArraySpec{DType::float32, {sums.shape[2], sums.shape[2]}} : sums});
  using Axes = std::vector<std::pair<int, int>>;
  for (const auto& [axis, offsets] : options.adjoint || array.rank() == 2 ? Axes{{2, 1}}
                                     : array.rank() == 3                  ? Axes{{1, 0}, {2, 0}}
                                                                          : Axes{{0, 2}, {1, 3}}) {
    add_stages(sums.shape, axis, offsets, plan_->stages);
  }
  if (options.adjoint) std::ranges::reverse(plan_->stages);
  plan_->spare = {device.allocate(sums), options.adjoint ? device.allocate(sums) : DeviceArray()};
  const Program program = device.program("radon/radon.cl", {{"SOURCE", array.dtype}});
  plan_->start = plan_->quadrants ? program.kernel("spread_quadrants", {32, 8}) : program.kernel("pad", {256});
  plan_->step = program.kernel(options.adjoint ? "part" : "merge", {256});
  plan_->join = program.kernel("join_quadrants", {32, 8});
}

Radon::~Radon() = default;

void Radon::schedule(Queue& queue, const DeviceArrays& inputs, const DeviceArrays& outputs) {
  const Plan& plan = *plan_;
  const Shape &shape = plan.spare[0].shape(), &given = inputs[0].shape();
  const auto count = static_cast<int>(plan.spare[0].spec().count());
  DeviceArray from = plan.adjoint ? plan.spare[1] : outputs[0], to = plan.spare[0];
  if (plan.stages.size() % 2) std::swap(from, to);
  if (plan.quadrants) {
    queue.launch(plan.start, {shape[2], shape[1], 4}, inputs[0], given[1], given[0], shape[2], from);
  } else {
    queue.launch(plan.start, {count}, inputs[0], four_axes(given), four_axes(shape), from);
  }
  for (const Stage& stage : plan.stages) {
    queue.launch(plan.step, costing(50.0 * stage.base, {count}), from, count, stage, to);
    std::swap(from, to);
  }
  if (plan.adjoint) queue.launch(plan.join, {shape[2], shape[2]}, from, shape[2], outputs[0]);
}

}  // namespace opticl

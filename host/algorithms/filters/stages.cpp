#include <cmath>
#include <opticl/basic.hpp>
#include <opticl/fail.hpp>
#include <utility>

#include "algorithms/common/frames.hpp"

namespace opticl {
namespace {

struct Axis {
  std::int64_t count;
  int length, new_length, inner, unused;
};

AlgorithmInfo stage_info(const char* name, const char* summary, const char* example, Kind input = Kind::pictures) {
  return {name,
          summary,
          example,
          {{"pictures",
            input,
            "a picture, or any stack of them",
            {DType::uint8, DType::uint16, DType::int16, DType::float32}}},
          {{.name = "result", .kind = Kind::pictures, .help = "in the input's scale", .in_input_scale = true}}};
}

/// For a stage that only copies, and so changes no value of any type.
AlgorithmInfo copying(AlgorithmInfo info, bool takes_whole_series = false) {
  info.inputs[0].dtypes.clear();
  for (int i = 0; i <= static_cast<int>(DType::float64); ++i) info.inputs[0].dtypes.push_back(static_cast<DType>(i));
  info.inputs[0].takes_nodata = true;
  info.inputs[0].keeps_stored_values = true;
  info.takes_whole_series = takes_whole_series;
  return info;
}

template <class Options>
Parameter<Options> axis_parameter(std::optional<LastAxis> Options::*member) {
  return last_axis_parameter(member, "as the file says, or else channels if it has up to four");
}

Kernel kernel_for(const Device& device, DType dtype, const char* name) {
  // Doubles are only copied, which needs no fp64.
  return device.program("basic/stages.cl", {{"SOURCE", dtype == DType::float64 ? DType::int64 : dtype}})
      .kernel(name, {256});
}

int row_axis(const ArraySpec& spec, std::optional<LastAxis> last) {
  if (spec.rank() < 2) refuse("a picture has at least two axes, and this is {}", to_string(spec.shape));
  return spec.rank() - (ends_in_channels(spec, last) ? 3 : 2);
}

/// Changes one axis of `spec`.
Axis resize(ArraySpec& spec, int axis, int length) {
  const std::int64_t inner = ArraySpec{{}, {spec.shape.begin() + axis, spec.shape.end()}}.count() / spec.shape[axis];
  if (inner >= 1 << 30) refuse("a plane may have up to 2^30 values");
  const int old = std::exchange(spec.shape[axis], length);
  return {spec.count(), old, length, static_cast<int>(inner), 0};
}

/// Filters down the columns and then along the rows, and gives `spec` the result's type and size.
auto resampler(const Device& device, ArraySpec& spec, int rows, GridSize size, std::optional<float> sigma) {
  const Kernel first = kernel_for(device, std::exchange(spec.dtype, DType::float32), "resample"),
               second = kernel_for(device, DType::float32, "resample");
  const Axis down = resize(spec, rows, size.rows);
  const DeviceArray between = device.allocate(spec);
  const Axis across = resize(spec, rows + 1, size.columns);
  const auto width = [=](const Axis& axis) {
    return sigma.value_or(std::max(static_cast<float>(axis.length) / static_cast<float>(axis.new_length), 1.0F));
  };
  const auto work = [=](const Axis& axis) { return costing((sigma ? 8 : 2) * width(axis) * 30, {axis.count}); };
  return [=](Queue& queue, const DeviceArray& input, const DeviceArray& output) {
    queue.launch(first, work(down), input, down, width(down), int{sigma.has_value()}, between);
    queue.launch(second, work(across), between, across, width(across), int{sigma.has_value()}, output);
  };
}

}  // namespace

Metadata SimpleStage::metadata(int /*output*/, const Metadata& input) const {
  Metadata result = regridded(input, {origin_, step_, inputs()[0].rank() - rows_ - 1});
  if (outputs()[0].dtype != inputs()[0].dtype) result.legend.reset();
  return result;
}

const Declaration<Crop::Options>& Crop::declaration() {
  static const Declaration<Options> declaration(
      copying(stage_info("crop", "Cut a rectangle out of each picture",
                         "stack.npy --x 10 --y 20 --width 64 --height 48 -o part.npy")),
      {parameter(&Options::x, {"x", "of its left column", "pixels", {0}}),
       parameter(&Options::y, {"y", "of its top row", "pixels", {0}}),
       parameter(&Options::width, {"width", "by default all that is left", "pixels", {1}}),
       parameter(&Options::height, {"height", "likewise", "pixels", {1}}), axis_parameter(&Options::last_axis)});
  return declaration;
}

Crop::Crop(const Device& device, const ArraySpec& pictures, const Options& options)
    : SimpleStage(device, declaration().info(), {pictures}) {
  const int rows = rows_ = row_axis(pictures, options.last_axis),
            below = pictures.shape[rows] - declaration().checked(options).y,
            beside = pictures.shape[rows + 1] - options.x;
  if (options.height.value_or(1) > below || options.width.value_or(1) > beside)
    refuse("the rectangle leaves the picture of {} x {}", pictures.shape[rows + 1], pictures.shape[rows]);
  ArraySpec spec = pictures;
  const Axis down = resize(spec, rows, options.height.value_or(below));
  const DeviceArray between = device.allocate(spec);
  const Axis across = resize(spec, rows + 1, options.width.value_or(beside));
  set_outputs({spec});
  origin_ = {1.0 * options.x, 1.0 * options.y};
  work_ = [=, take = kernel_for(device, spec.dtype, "take")](Queue& queue, const DeviceArray& input,
                                                             const DeviceArray& output) {
    queue.launch(take, {down.count}, input, down, options.y, between);
    queue.launch(take, {across.count}, between, across, options.x, output);
  };
}

const Declaration<Scale::Options>& Scale::declaration() {
  static const Declaration<Options> declaration(
      stage_info("scale", "Enlarge or reduce each picture", "photo.png --factor 0.5 -o half.png"),
      {parameter(&Options::factor, {"factor", "for both sides", "", {1e-4, 256}}),
       parameter(&Options::size, {"size", "the new height and width", "pixels", {1, 65535}}),
       axis_parameter(&Options::last_axis)});
  return declaration;
}

Scale::Scale(const Device& device, const ArraySpec& pictures, const Options& options)
    : SimpleStage(device, declaration().info(), {pictures}) {
  if (declaration().checked(options).factor.has_value() == options.size.has_value())
    refuse("scale needs either `factor` or `size`");
  rows_ = row_axis(pictures, options.last_axis);
  const int height = pictures.shape[rows_], width = pictures.shape[rows_ + 1];
  const auto scaled = [&](int length) {
    return static_cast<int>(std::clamp(std::round(length * options.factor.value_or(1)), 1.0, 1e9));
  };
  const GridSize size = options.size.value_or(GridSize{scaled(height), scaled(width)});
  ArraySpec spec = pictures;
  work_ = resampler(device, spec, rows_, size, {});
  step_ = {1.0 * width / size.columns, 1.0 * height / size.rows};
  set_outputs({spec});
}

const Declaration<Blur::Options>& Blur::declaration() {
  static const Declaration<Options> declaration(
      stage_info("blur", "Smooth each picture with a Gaussian", "photo.png --sigma 2 -o soft.png"),
      {parameter(&Options::sigma, {"sigma", "its standard deviation", "pixels", {0.1, 256}}),
       axis_parameter(&Options::last_axis)});
  return declaration;
}

Blur::Blur(const Device& device, const ArraySpec& pictures, const Options& options)
    : SimpleStage(device, declaration().info(), {pictures}) {
  ArraySpec spec = pictures;
  rows_ = row_axis(spec, options.last_axis);
  work_ = resampler(device, spec, rows_, {spec.shape[rows_], spec.shape[rows_ + 1]},
                    static_cast<float>(declaration().checked(options).sigma));
  set_outputs({spec});
}

const Declaration<Grey::Options>& Grey::declaration() {
  static const Declaration<Options> declaration(
      stage_info("grey", "Turn colour into luma, 0.299 R + 0.587 G + 0.114 B", "photo.png -o grey.png"),
      {axis_parameter(&Options::last_axis)});
  return declaration;
}

Grey::Grey(const Device& device, const ArraySpec& pictures, const Options& options)
    : SimpleStage(device, declaration().info(), {pictures}) {
  const ArraySpec spec{DType::float32,
                       {pictures.shape.begin(), pictures.shape.begin() + row_axis(pictures, options.last_axis) + 2}};
  set_outputs({spec});
  work_ = [=, grey = kernel_for(device, pictures.dtype, "make_grey")](Queue& queue, const DeviceArray& input,
                                                                      const DeviceArray& output) {
    queue.launch(grey, {spec.count()}, input, spec.count(), static_cast<int>(pictures.count() / spec.count()), output);
  };
}

Metadata Grey::metadata(int /*output*/, const Metadata& input) const {
  Metadata result = input;
  result.last_axis.reset();
  if (outputs()[0].count() != inputs()[0].count()) result.bands.clear();
  return result;
}

const Declaration<Calibrate::Options>& Calibrate::declaration() {
  static const Declaration<Options> declaration(
      stage_info("calibrate", "Subtract a dark frame and divide by a flat field",
                 "burst.fits --dark dark.fits --flat flat.fits -o clean.fits", Kind::frames),
      {calibration(&Options::dark, {"dark", "one dark frame, or several to average"}),
       calibration(&Options::flat, {"flat", "likewise; a dead pixel in it becomes NaN"})});
  return declaration;
}

Calibrate::Calibrate(const Device& device, const ArraySpec& frames, const Options& options)
    : SimpleStage(device, declaration().info(), {frames}) {
  if (options.dark.empty() && options.flat.empty()) refuse("calibrate needs `dark`, `flat` or both");
  set_outputs({{DType::float32, frames.shape}});
  work_ = [=, correction = device.put(correction_of(Frames(frames), options.dark, options.flat)),
           calibrate = kernel_for(device, frames.dtype, "calibrate")](Queue& queue, const DeviceArray& input,
                                                                      const DeviceArray& output) {
    queue.launch(calibrate, {frames.count()}, input, frames.count(), static_cast<int>(correction.spec().count()),
                 correction, output);
  };
}

const Declaration<Pick::Options>& Pick::declaration() {
  static const Declaration<Options> declaration(
      copying(stage_info("pick", "Take one plane of a stack", "stack.npy --plane 3 -o plane.png"), true),
      {parameter(&Options::plane,
                 {"plane", "along the first axis, from 0, or from -1 backwards; by default the middle one"}),
       axis_parameter(&Options::last_axis)});
  return declaration;
}

Pick::Pick(const Device& device, const ArraySpec& planes, const Options& options)
    : SimpleStage(device, declaration().info(), {planes}) {
  const int count = planes.shape[0], plane = options.plane.value_or(count / 2);
  if (row_axis(planes, options.last_axis) == 0) refuse("{} is one picture, not a stack", to_string(planes.shape));
  if (plane >= count || plane < -count) refuse("`plane` {} is not among the {} planes", plane, count);
  plane_ = (plane + count) % count;
  ArraySpec spec = planes;
  const Axis axis = resize(spec, 0, 1);
  spec.shape.erase(spec.shape.begin());
  set_outputs({spec});
  work_ = [axis, first = plane_, take = kernel_for(device, spec.dtype, "take")](Queue& queue, const DeviceArray& input,
                                                                                const DeviceArray& output) {
    queue.launch(take, {axis.count}, input, axis, first, output);
  };
}

Metadata Pick::metadata(int /*output*/, const Metadata& input) const {
  return sliced(input, inputs()[0].rank(), plane_);
}

}  // namespace opticl

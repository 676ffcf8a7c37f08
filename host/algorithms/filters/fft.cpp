#include <opticl/fail.hpp>
#include <opticl/fft.hpp>

namespace opticl {

const Declaration<FftOptions>& Fft::declaration() {
  static const Declaration<Options> declaration(
      {.name = "fft",
       .summary = "Fourier-transform an array, with NumPy's sign and scale",
       .example = "cube.npy --dims 2 -o spectra.npy",
       .inputs = {{.name = "array",
                   .help = "real or complex",
                   .dtypes = {DType::float32, DType::complex64},
                   .check_shape =
                       [](const ArraySpec& spec) {
                         if (spec.count() > 1 << 30) refuse("{} has more than 2^30 values", to_string(spec.shape));
                       }}},
       .outputs = {{"transform", Kind::array, "complex64, of the input's shape"}}},
      {parameter(&Options::dims, {"dims", "transform only this many of the last axes", "", {1, 4}}),
       parameter(&Options::inverse, {"inverse", "transform back, dividing by the number of values"}),
       parameter(
           &Options::half,
           {"half",
            "as NumPy's rfftn and irfftn: the signal is real, and the spectrum has n/2+1 values on the last axis"}),
       parameter(&Options::odd, {"odd", "with `half` and `inverse`: the signal's last axis has an odd length"}),
       last_axis_parameter(&Options::last_axis, "channels, as a colour picture has, are transformed one by one"),
       fft_parameter(&Options::fft)});
  return declaration;
}

Fft::Fft(const Device& device, const ArraySpec& array, const Options& options)
    : Algorithm(device, declaration().info(), {array}) {
  const bool has_channels = declaration().checked(options).last_axis == LastAxis::channels && array.rank() > 1;
  Shape shape(array.shape.begin(), array.shape.end() - has_channels);
  if (has_channels) channels_ = array.shape.back();
  const int rank = static_cast<int>(shape.size()), dims = options.dims.value_or(rank);
  if (dims > rank) refuse("`dims` is {}, and {} has only {} axes", dims, to_string(shape), rank);
  if (dims > 4) refuse("{} has more than 4 axes; choose the last few with `dims`", to_string(shape));
  const bool real_signal = options.half && !options.inverse;
  if (real_signal && is_complex(array.dtype)) refuse("`half` needs a real signal, and this one is complex");
  if (options.odd && !(options.half && options.inverse)) refuse("`odd` goes with `half` and `inverse`");

  FftProblem problem{{shape.end() - dims, shape.end()}, 1, options.inverse, options.half};
  problem.batch = static_cast<int>(array.count() / ArraySpec{{}, problem.lengths}.count());
  if (options.half && options.inverse) problem.lengths.back() = 2 * (shape.back() - 1) + options.odd;
  plan_ = plan_fft(device, problem, options.fft);
  shape.back() = problem.output().shape.back();
  if (has_channels) shape.push_back(channels_);
  set_outputs({{problem.output().dtype, shape}});

  const auto mover = [&](DType from, DType to) {
    return device.program("fft/channels.cl", {{"SOURCE", from}, {"TARGET", to}, {"WIDEN", int{from != to}}})
        .kernel("transpose_values", {256});
  };
  if (channels_ > 1 || array.dtype != problem.input().dtype)
    parted_ = device.allocate(problem.input()), part_ = mover(array.dtype, parted_.dtype());
  if (channels_ > 1)
    transformed_ = device.allocate(problem.output()), join_ = mover(transformed_.dtype(), transformed_.dtype());
}

Metadata Fft::metadata(int /*output*/, const Metadata& /*input*/) const {
  return {.last_axis = channels_ > 1 ? std::optional(LastAxis::channels) : std::nullopt};
}

void Fft::schedule(Queue& queue, const DeviceArrays& inputs, const DeviceArrays& outputs) {
  const auto given = static_cast<int>(inputs[0].spec().count()), made = static_cast<int>(outputs[0].spec().count());
  if (!parted_.empty()) queue.launch(part_, {given}, inputs[0], given / channels_, channels_, parted_);
  plan_->enqueue(queue, parted_.empty() ? inputs[0] : parted_, transformed_.empty() ? outputs[0] : transformed_);
  if (!transformed_.empty()) queue.launch(join_, {made}, transformed_, channels_, made / channels_, outputs[0]);
}

}  // namespace opticl

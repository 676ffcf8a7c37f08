#include <opticl/fft.hpp>

#include "runtime/fail.hpp"

namespace opticl {

const Declaration<FftOptions>& Fft::declaration() {
  static const Declaration<Options> declaration(
      {.name = "fft",
       .summary = "Fourier-transform an array, with NumPy's sign and scale",
       .example = "cube.npy --dims 2 -o spectra.npy",
       .inputs = {{"array", Kind::array, "real or complex", {DType::float32, DType::complex64}}},
       .outputs = {{"transform", Kind::array, "complex64, of the input's shape"}}},
      {parameter(&Options::dims, {"dims", "transform only this many of the last axes", "", {1, 4}}),
       parameter(&Options::inverse, {"inverse", "transform back, dividing by the number of values"}),
       parameter(
           &Options::half,
           {"half",
            "as NumPy's rfftn and irfftn: the signal is real, and the spectrum has n/2+1 values on the last axis"}),
       fft_parameter(&Options::fft)});
  return declaration;
}

Fft::Fft(const Device& device, const ArraySpec& array, const Options& options)
    : Algorithm(device, declaration().info(), {array}) {
  const int dims = declaration().checked(options).dims.value_or(array.rank());
  if (dims > array.rank()) refuse("--dims is {}, and {} has only {} axes", dims, to_string(array.shape), array.rank());
  if (dims > 4) refuse("{} has more than 4 axes; choose the last few with --dims", to_string(array.shape));
  if (array.count() > 1 << 30) refuse("{} has more than 2^30 values", to_string(array.shape));
  const bool real_signal = options.half && !options.inverse;
  if (real_signal && is_complex(array.dtype)) refuse("--half needs a real signal, and this one is complex");

  FftProblem problem{{array.shape.end() - dims, array.shape.end()}, 1, options.inverse, options.half};
  problem.batch = static_cast<int>(array.count() / ArraySpec{{}, problem.lengths}.count());
  if (options.half && options.inverse) problem.lengths.back() = 2 * (array.shape.back() - 1);
  plan_ = plan_fft(device, problem, options.fft);
  ArraySpec result{problem.output().dtype, array.shape};
  result.shape.back() = problem.output().shape.back();
  set_outputs({result});
  if (!is_complex(array.dtype) && !real_signal) {
    widened_ = device.allocate(DType::complex64, array.shape);
    widen_ = device.program("fft/reshape.cl").kernel("widen", {256});
  }
}

void Fft::schedule(Queue& queue, const DeviceArrays& inputs, const DeviceArrays& outputs) {
  if (widened_.empty()) return plan_->enqueue(queue, inputs[0], outputs[0]);
  const auto count = static_cast<int>(widened_.spec().count());
  queue.launch(widen_, {count}, inputs[0], widened_, count);
  plan_->enqueue(queue, widened_, outputs[0]);
}

}  // namespace opticl

#include "algorithms/wavefront/quality.hpp"

#include <bit>
#include <opticl/fail.hpp>

#include "algorithms/common/records.hpp"

namespace opticl {
namespace {

struct Quality {
  float count, rms, peak_to_valley, rms_without_tilt, strehl, middle_x, middle_y, tilt_x, tilt_y;
};

}  // namespace

PhaseQuality::PhaseQuality(const Device& device, const Frames& phases, double wavelength, bool with_psf,
                           FftBackend backend)
    : phases_(phases),
      turns_(static_cast<float>(1 / wavelength)),
      qualities_(allocate_records<Quality>(device, phases.count)) {
  const Program program = device.program("wavefront/quality.cl", {{"GROUP", device.group_size("reduce.group")}});
  assess_ = program.kernel("assess");
  if (!with_psf) return;
  const unsigned span = std::max(phases.width, phases.height);
  side_ = static_cast<int>(std::bit_ceil((span <= 256 ? 4 : 2) * span));
  fft_ = plan_fft(device, {{side_, side_}, phases.count}, backend);
  pupil_ = device.allocate(DType::complex64, psf_spec().shape);
  focus_ = device.allocate(pupil_.spec());
  pupil_field_ = program.kernel("pupil_field", {32, 4});
  intensity_ = program.kernel("intensity", {256});
}

ArraySpec PhaseQuality::psf_spec() const { return {DType::float32, side_ ? phases_.each({side_, side_}) : Shape{}}; }

void PhaseQuality::assess(Queue& queue, const DeviceArray& phase) const {
  queue.launch(assess_, assess_.groups({phases_.count}, 150.0 * phases_.pixels()), phase, phases_.width, phases_.height,
               turns_, qualities_);
}

void PhaseQuality::enqueue_psf(Queue& queue, const DeviceArray& phase, const DeviceArray& psf) const {
  const auto count = static_cast<int>(psf.spec().count());
  assess(queue, phase);
  queue.launch(pupil_field_, {side_, side_, phases_.count}, phase, phases_.width, phases_.height, turns_, qualities_,
               pupil_, side_);
  fft_->enqueue(queue, pupil_, focus_);
  queue.launch(intensity_, {count}, focus_, psf, count);
}

Report PhaseQuality::measure(Queue& queue, const DeviceArray& phase, bool with_strehl) const {
  assess(queue, phase);
  const auto frames = fetch_records<Quality>(queue, qualities_);
  if (std::none_of(frames.begin(), frames.end(), [](const Quality& frame) { return frame.count > 0; })) {
    refuse("the pupil is empty: every subaperture has a NaN slope");
  }
  const auto column = [&](float Quality::*member) {
    std::vector<double> values;
    for (const Quality& frame : frames) values.push_back(frame.*member);
    return per_frame(values, phases_.cube);
  };
  Report report{{"rms", column(&Quality::rms)},
                {"rms_without_tilt", column(&Quality::rms_without_tilt)},
                {"peak_to_valley", column(&Quality::peak_to_valley)}};
  if (with_strehl) report.emplace_back("strehl", column(&Quality::strehl));
  return report;
}

}  // namespace opticl

#include <fmt/core.h>

#include <cmath>

#include "bench/bench.hpp"

namespace opticl::bench {
namespace {

double residual_of(const HostArray& truth, const HostArray& result) {
  const auto expected = truth.values<float>();
  const auto found = result.values<float>();
  double error = 0, power = 0;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    if (std::isnan(expected[i])) continue;
    error += std::pow(found[i] - expected[i], 2);
    power += std::pow(expected[i], 2);
  }
  return std::sqrt(error / power);
}

}  // namespace

Workload wavefront(int side, PupilShape pupil, const Device& device, bool small) {
  if (small) side /= 2;
  const HostArrays scene = WavefrontScene(device, {.size = side, .pupil = pupil}).run({});
  auto algorithm = std::make_unique<Wavefront>(device, scene[0].spec());
  // As in a control loop, an earlier frame has shown how many iterations this pupil takes.
  algorithm->run({WavefrontScene(device, {.size = side, .pupil = pupil, .seed = 2}).run({})[0]});
  return {fmt::format("{0} x {0} slopes of a Kolmogorov screen, {1}", side,
                      pupil == PupilShape::disc ? "annular pupil" : "full square"),
          std::move(algorithm),
          {scene[0]},
          [truth = scene[1]](const HostArrays& outputs) { return residual_of(truth, outputs[0]); },
          0.03};
}

}  // namespace opticl::bench

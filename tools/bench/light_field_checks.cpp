#include <cmath>
#include <numbers>
#include <opticl/lightfield.hpp>

#include "bench/bench.hpp"

namespace opticl::bench {
namespace {

/// 3 x 3 views of 24 x 24 pixels, of a textured wall at a disparity of 1.
HostArray wall() {
  return array_of({3, 3, 24, 24}, [](int i) { return speck(i % 24 + i / 576 % 3, i / 24 % 24 + i / 1728); });
}
HostArray within_wall(const std::function<double(int x, int y)>& value) {
  return array_of({24, 24}, [&](int i) {
    return std::min(i % 24, i / 24) < 2 || std::max(i % 24, i / 24) > 21 ? NAN : value(i % 24, i / 24);
  });
}

Workload fourier_slice(const Device& /*device*/, Size /*size*/) {
  return {"a wall in focus",
          plan_of<FocalStack>(wall().spec(), {FocalMethod::fourier_slice, Sweep{1, 1, 1}, {}, FftBackend::pease}),
          {wall()},
          against(within_wall([](int x, int y) { return speck(x + 1, y + 1); })),
          2e-3};
}

Workload focus(DepthMethod method, const Device& /*device*/, Size /*size*/) {
  // With this much noise, one pixel cannot tell which plane is sharp, and only its window can.
  const HostArray views = wall();
  for (int i = 0; float& value : views.values<float>()) value += static_cast<float>(0.7 * speck(i++, 99));
  const HostArray truth = within_wall([](int, int) { return 1; });
  const auto misplaced_points = [](const Outcome& run) {
    const auto disparity = run["disparity"].values<float>();
    const auto coordinate = [&](int i) {
      const int pixel = i / 3;
      return std::array<double, 3>{1.0 * (pixel % 24), std::floor(pixel / 24.0), disparity[pixel]}[i % 3];
    };
    return relative_error(array_of({24 * 24, 3}, coordinate), run["points"]);
  };
  return {.description = "the depth of a wall",
          .plan = plan_of<Depth>(views.spec(), {.method = method,
                                                .disparities = Interval{0, 1.5},
                                                .half_width = 2,
                                                .aggregate = method == DepthMethod::contrast,
                                                .points = true}),
          .inputs = {views},
          .error = [=](const HostArrays& outputs) { return share_wrong(truth, outputs[0], 0.15); },
          .tolerance = 0.05,
          .measures = {{"points", misplaced_points, 1e-6}}};
}

Workload unknown_range(const Device& /*device*/, Size /*size*/) {
  constexpr int side = 32, pixels = side * side, disparity = 5, hole = 16 * side + 16;
  const HostArray views = array_of({3, 3, side, side}, [](int i) {
    const int view = i / pixels;
    return i % pixels == hole ? NAN : speck(i % side + view % 3 * disparity, i % pixels / side + view / 3 * disparity);
  });
  const HostArray truth = array_of({side, side}, [](int i) {
    const bool all_views_see =
        std::min(i % side, i / side) > disparity && std::max(i % side, i / side) < side - disparity - 1;
    return all_views_see && i != hole ? double{disparity} : NAN;
  });
  return {.description = "a wall whose range of disparities has to be found",
          .plan = plan_of<Depth>(views.spec()),
          .inputs = {views},
          .error = [=](const HostArrays& outputs) { return share_wrong(truth, outputs[0], 0.15); },
          .tolerance = 0.05,
          .measures = {{"a pixel without data",
                        [](const Outcome& run) { return !std::isnan(run["disparity"].values<float>()[hole]); }}}};
}

Workload lenslet(const Device& /*device*/, Size /*size*/) {
  const HostArray raw = array_of({20, 25}, [](int i) { return speck(i, 0); });
  return {"an aligned lattice",
          plan_of<Lenslet>(raw.spec(), {.pitch = Numbers{5}}),
          {raw},
          against(raw.reshaped({4, 5, 5, 5}).transposed({1, 3, 0, 2})),
          1e-6};
}

Workload found_lattice(const Device& /*device*/, Size /*size*/) {
  // Each lenslet is a bump of 6 x 6 pixels, so every view is even.
  const auto bump = [](int at) { return 1.2 - std::cos((at % 6 + 0.5) * std::numbers::pi / 3); };
  const HostArray white = array_of({72, 72}, [&](int i) { return bump(i % 72) * bump(i / 72); });
  return {"a lattice that has to be found",
          plan_of<Lenslet>(white.spec(), {.white = white, .fft = FftBackend::pease}),
          {white},
          [](const HostArrays& outputs) {
            const auto middle =
                outputs[0].slice(outputs[0].shape()[0] / 2).slice(outputs[0].shape()[1] / 2).values<float>();
            return outputs[0].shape()[2] < 11 ? NAN : std::ranges::max(middle) / std::ranges::min(middle) - 1;
          },
          0.01};
}

Workload lattice_in_scene(const Device& /*device*/, Size /*size*/) {
  constexpr int side = 96;
  const auto bump = [](int at) { return 1.2 - std::cos((at % 6 + 0.5) * std::numbers::pi / 3); };
  // Stripes hide the likeness of neighbouring lenslets, but not the peaks of the spectrum.
  const HostArray raw = array_of({side, side}, [&](int i) {
    return bump(i % side) * bump(i / side) * (1 + 0.9 * std::cos(i % side * std::numbers::pi / 7));
  });
  return {.description = "a lattice that has to be found behind a scene",
          .plan = plan_of<Lenslet>(raw.spec(), {.fft = FftBackend::pease, .like = raw}),
          .inputs = {raw},
          .error = [](const HostArrays& outputs) { return std::abs(outputs[0].shape()[2] - side / 6); },
          .tolerance = 1,
          .measures = {{"pitch", [](const Outcome& run) { return std::abs(run.figure("pitch_px")[0] - 6); }, 0.02}}};
}

Workload deconvolve(const Device& /*device*/, Size /*size*/) {
  const HostArray views = array_of({3, 3, 12, 12}, [](int i) { return i % 144 == 65; });
  return {"a bead in the focal plane",
          plan_of<Deconvolve>(views.spec(),
                              {.depths = Sweep{-4, 4, 3}, .iterations = 8, .na = 1, .magnification = 50, .pitch = 100}),
          {views},
          against(array_of({3, 12, 12}, [](int i) { return i == 144 + 65; })),
          0.01};
}

}  // namespace

std::vector<Case> light_field_checks() {
  return {{"fourier-slice", {"focal-stack"}, fourier_slice},
          {"depth-contrast", {"depth"}, std::bind_front(focus, DepthMethod::contrast)},
          {"depth-differences", {"depth"}, std::bind_front(focus, DepthMethod::differences)},
          {"depth-range", {"depth"}, unknown_range},
          {"lenslet", {"lenslet"}, lenslet},
          {"lenslet-lattice", {"lenslet"}, found_lattice},
          {"lenslet-scene", {"lenslet"}, lattice_in_scene},
          {"deconvolve", {"deconvolve"}, deconvolve}};
}

}  // namespace opticl::bench

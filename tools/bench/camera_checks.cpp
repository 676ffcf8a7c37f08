// The ends of a light field's way: from cameras, and to displays.
#include <cmath>
#include <opticl/lightfield.hpp>
#include <random>

#include "bench/bench.hpp"

namespace opticl::bench {
namespace {

/// A texture that has a value between pixels, with periods from about 3 to 17.
double ripples(double x, double y) {
  double sum = 128;
  for (int k = 0; k < 12; ++k)
    sum += 10 * std::cos((0.37 + 0.14 * k) * (x * std::cos(2.4 * k) + y * std::sin(2.4 * k)) + k * k);
  return sum;
}

/// Square, with NaN in its margin.
HostArray inner_picture(int side, int margin, const std::function<double(int x, int y)>& value) {
  return array_of({side, side}, [&](int i) {
    const auto [y, x] = std::div(i, side);
    return std::min(x, y) < margin || std::max(x, y) >= side - margin ? NAN : value(x, y);
  });
}

HostArray wall_views(int views, int side, double disparity, const std::function<double(double x, double y)>& texture) {
  return array_of({views, views, side, side}, [&](int i) {
    const auto [view, pixel] = std::div(i, side * side);
    const auto [v, u] = std::div(view, views);
    const auto [y, x] = std::div(pixel, side);
    return texture(x + disparity * (u - (views - 1) / 2.0), y + disparity * (v - (views - 1) / 2.0));
  });
}

Workload noisy_wall(const Device& /*device*/, Size /*size*/) {
  const HostArray views = wall_views(6, 24, 0.3, [](double x, double y) { return ripples(x / 3, y / 3); });
  std::mt19937 draw(7);
  for (float& value : views.values<float>()) value += static_cast<float>(draw() % 17);
  const HostArray truth = inner_picture(24, 3, [](int, int) { return 0.3; });
  return {"a faint wall in an even grid",
          plan_of<Depth>(views.spec(), {.disparities = Interval{-1.5, 1.5}}),
          {views},
          [=](const HostArrays& outputs) { return share_wrong(truth, outputs[0], 0.15); },
          0.05};
}

Workload upscaled(const Device& /*device*/, Size /*size*/) {
  // A view's pixel is the mean of four fine ones.
  const HostArray views = wall_views(3, 24, 0.5, [](double x, double y) {
    return (ripples(2 * x, 2 * y) + ripples(2 * x + 1, 2 * y) + ripples(2 * x, 2 * y + 1) +
            ripples(2 * x + 1, 2 * y + 1)) /
           4;
  });
  const HostArray truth = inner_picture(48, 6, ripples), disparity = inner_picture(24, 3, [](int, int) { return 0.5; });
  return {
      .description = "a picture finer than its views",
      .plan = plan_of<Depth>(views.spec(), {.disparities = Interval{0, 1}, .all_in_focus = true, .upscale = 2}),
      .inputs = {views},
      .error = [=](const HostArrays& outputs) { return share_wrong(disparity, outputs[0], 0.15); },
      .tolerance = 0.05,
      .measures = {{"picture", [=](const Outcome& run) { return relative_error(truth, run["all-in-focus"]); }, 0.03}}};
}

Workload drifting_stack(const Device& /*device*/, Size /*size*/) {
  constexpr int side = 64, planes = 5;
  // The fine texture is sharp in plane 1 on the left, and in plane 3 on the right. Each plane is 2 % larger.
  const auto scene = [](double x, double y, double sharpness) {
    return ripples(x / 4, y / 4) + 0.4 * sharpness * (ripples(y + 40, x) - 128);
  };
  const auto sharp_plane = [](double x) { return x < side / 2.0 ? 1 : 3; };
  const HostArray stack = array_of({planes, side, side}, [&](int i) {
    const int plane = i / (side * side);
    const auto within = [&](int at) { return (at - 31.5) / std::pow(1.02, plane - 2) + 31.5; };
    const double x = within(i % side), y = within(i / side % side);
    return scene(x, y, std::pow(0.4, std::abs(plane - sharp_plane(x))));
  });
  const HostArray truth =
      inner_picture(side, 6, [&](int x, int) { return std::abs(x - 32) < 6 ? NAN : 1.0 * sharp_plane(x); });
  const HostArray sharp =
      inner_picture(side, 6, [&](int x, int y) { return std::abs(x - 32) < 6 ? NAN : scene(x, y, 1); });
  return {
      .description = "a focal stack whose magnification drifts",
      .plan = plan_of<Depth>(stack.spec(), {.disparities = Interval{0, planes - 1}, .all_in_focus = true}),
      .inputs = {stack},
      .error = [=](const HostArrays& outputs) { return share_wrong(truth, outputs[0], 0.5); },
      .tolerance = 0.05,
      .measures = {{"picture", [=](const Outcome& run) { return relative_error(sharp, run["all-in-focus"]); }, 0.02}}};
}

Workload exchanged_grid(const Device& /*device*/, Size /*size*/) {
  const HostArray views = wall_views(3, 24, 1, ripples).transposed({1, 0, 2, 3});
  return {"a grid whose rows and columns are exchanged",
          plan_of<FocalStack>(views.spec(),
                              {.method = FocalMethod::shift_add, .disparities = Sweep{1, 1, 1}, .transpose = true}),
          {views},
          against(inner_picture(24, 2, ripples)),
          1e-4};
}

Workload developed(const Device& /*device*/, Size /*size*/) {
  const std::array sensed{0.2, 0.5, 0.5, 0.1};
  const HostArray raw = array_of({20, 20}, [&](int i) { return 100 + 1000 * sensed[i / 20 % 2 * 2 + i % 2]; });
  const std::array shown{1.5 * 0.4 - 0.5 * 0.5, 0.5, 0.3};
  return {"a sensor's colours, developed",
          plan_of<Lenslet>(raw.spec(), {.pitch = Numbers{5},
                                        .bayer = Bayer::rggb,
                                        .black_level = 100,
                                        .white_level = 1100,
                                        .white_balance = Numbers{2, 1, 3},
                                        .colour_matrix = Numbers{1.5, -0.5, 0, 0, 1, 0, 0, 0, 1},
                                        .gamma = 0.5}),
          {raw},
          against(array_of({5, 5, 4, 4, 3}, [&](int i) { return 1100 * std::sqrt(shown[i % 3]); })),
          1e-4};
}

Workload focused_camera(const Device& /*device*/, Size /*size*/) {
  constexpr int pitch = 15, patch = 4, lenslets = 6, side = (lenslets - 1) * patch + 1;
  const auto place_of = [](int at) { return at / pitch * patch - (at % pitch - pitch / 2); };
  const HostArray raw = array_of({lenslets * pitch, lenslets * pitch}, [&](int i) {
    return ripples(place_of(i % (lenslets * pitch)), place_of(i / (lenslets * pitch)));
  });
  const HostArray truth = inner_picture(side, 0, ripples);
  return {"the patches of a focused camera",
          plan_of<Lenslet>(raw.spec(), {.pitch = Numbers{pitch}, .like = raw, .focused = true}),
          {raw},
          [=](const HostArrays& outputs) {
            return outputs[0].shape()[2] == side ? relative_error(truth, outputs[0].slice(2).slice(2)) : NAN;
          },
          0.02};
}

Workload displayed(DisplayLayout layout, const Device& /*device*/, Size /*size*/) {
  constexpr int side = 16;
  const HostArray picture = inner_picture(side, 0, ripples),
                  disparity = inner_picture(side, 0, [](int, int) { return 1; });
  // The left eye sees the wall two pixels to the right. A lens shows it what lies under its right half.
  const auto seen = [](int x, int y, bool left) {
    return x < 2 || x >= side - 2 ? NAN : ripples(left ? x - 2 : x + 2, y);
  };
  SynthesizeOptions options{.layout = layout, .step = 4};
  HostArray truth =
      array_of({side, 2 * side}, [&](int i) { return seen(i % side, i / (2 * side), i / side % 2 == 0); });
  if (layout == DisplayLayout::anaglyph)
    truth = array_of({side, side, 3}, [&](int i) { return seen(i / 3 % side, i / 3 / side, i % 3 == 0); });
  if (layout == DisplayLayout::lenticular) {
    options.grid = {1, 2};
    options.lens_pitch = 2;
    truth = inner_picture(side, 0, [&](int x, int y) { return seen(x, y, x % 2 == 1); });
  }
  return {"a wall for two eyes",
          [=](const Device& on) {
            return std::make_unique<Synthesize>(on, std::vector{picture.spec(), disparity.spec()}, options);
          },
          {picture, disparity},
          against(truth),
          1e-5};
}

Workload fourier_microscope(const Device& /*device*/, Size /*size*/) {
  // Each of two depths shows a point as two spots, the first side by side and the second one above the other.
  const HostArray psf = array_of({2, 3, 3}, [](int i) { return i == 3 || i == 5 || i == 9 + 1 || i == 9 + 7; });
  const HostArray picture = array_of({1, 1, 16, 16}, [](int i) { return i == 4 * 16 + 5 || i == 6 * 16 + 5; });
  return {"a bead, by a measured response",
          plan_of<Deconvolve>(picture.spec(), {.iterations = 12, .psf = psf, .fft = FftBackend::pease}),
          {picture},
          against(array_of({2, 16, 16}, [](int i) { return i == 256 + 5 * 16 + 5 ? 2 : 0; })),
          0.02};
}

}  // namespace

std::vector<Case> camera_checks() {
  return {{"depth-noisy", {"depth"}, noisy_wall},
          {"depth-upscale", {"depth"}, upscaled},
          {"depth-stack", {"depth"}, drifting_stack},
          {"focal-stack-transposed", {"focal-stack"}, exchanged_grid},
          {"lenslet-colours", {"lenslet"}, developed},
          {"lenslet-focused", {"lenslet"}, focused_camera},
          {"synthesize-side-by-side", {"synthesize"}, std::bind_front(displayed, DisplayLayout::side_by_side)},
          {"synthesize-anaglyph", {"synthesize"}, std::bind_front(displayed, DisplayLayout::anaglyph)},
          {"synthesize-lenticular", {"synthesize"}, std::bind_front(displayed, DisplayLayout::lenticular)},
          {"deconvolve-psf", {"deconvolve"}, fourier_microscope}};
}

}  // namespace opticl::bench

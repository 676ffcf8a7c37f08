#include <cmath>

#include "bench/bench.hpp"

namespace opticl::bench {
namespace {

/// 5 x 5 spots that peak at 1000, 12 pixels apart.
HostArray moved_spots(double dx, double dy) {
  return array_of({60, 60}, [=](int i) {
    return 1000 * std::exp(-(std::pow(i % 12 - 5.5 - dx, 2) + std::pow(i / 60 % 12 - 5.5 - dy, 2)) / 5);
  });
}

/// Its blue shows the frame, since the marks are green and red.
double overlay_error(const HostArray& frame, const HostArray& overlay) {
  const int zoom = overlay.shape()[1] / frame.shape()[1];
  const HostArray blue = array_of(frame.shape(), [&](int i) {
    const int x = i % 60 * zoom, y = i / 60 * zoom;
    return overlay.values<std::uint8_t>()[3 * (y * overlay.shape()[1] + x) + 2];
  });
  return 1 - correlation(frame, blue);
}

Workload centroids(CentroidMethod method, const Device& /*device*/, Size /*size*/) {
  const HostArray frame = moved_spots(0.6, -0.3);
  const auto error = [](const HostArrays& outputs) {
    const auto slopes = outputs[0].values<float>();
    return std::hypot(slopes[slopes.size() / 4] - 0.6, slopes[3 * slopes.size() / 4] + 0.3);
  };
  CentroidsOptions options{.reference = moved_spots(0, 0), .method = method, .overlay = true, .fft = FftBackend::pease};
  if (method == CentroidMethod::window) options.saturation = 900;
  return {.description = "spots moved by (0.6, -0.3)",
          .plan = plan_of<Centroids>(frame.spec(), options),
          .inputs = {frame},
          .error = error,
          .tolerance = 0.05,
          .measures = {{"overlay", [=](const Outcome& run) { return overlay_error(frame, run["overlay"]); }, 0.05}},
          .warnings = options.saturation ? std::vector<std::string>{"saturated"} : std::vector<std::string>{}};
}

/// The views move apart by a fifth of a pixel for each step.
Workload plenoptic(const Device& /*device*/, Size /*size*/) {
  constexpr int views = 3, side = 24;
  const HostArray field = array_of({views, views, side, side}, [](int i) {
    const auto [view, pixel] = std::div(i, side * side);
    const auto [v, u] = std::div(view, views);
    const auto [y, x] = std::div(pixel, side);
    const double across = x - 0.2 * u, down = y - 0.2 * v;
    return 5 + std::sin(0.7 * across + 0.2 * down) + std::sin(0.02 * across * across - 0.6 * down);
  });
  const HostArray truth =
      array_of({2, views, views}, [](int i) { return 0.2 * ((i < 9 ? i : i / views) % views - 1); });
  return {"defocus in a light field", plan_of<Centroids>(field.spec()), {field}, against(truth), 0.02};
}

Workload zernike(const Device& /*device*/, Size /*size*/) {
  const HostArray slopes = array_of({2, 12, 12}, [](int i) { return i % 12 == 6 ? NAN : i < 144; });
  const auto error = [](const HostArrays& outputs) {
    const auto phase = outputs[0].values<float>(), terms = outputs[2].values<float>();
    return std::hypot(phase[11] - phase[0] - 11, terms[1] - 3, terms[3]);
  };
  return {.description = "a tilt across a gap",
          .plan = plan_of<Wavefront>(slopes.spec(), {.zernike = 6, .table = true}),
          .inputs = {slopes},
          .error = error,
          .tolerance = 0.02,
          .measures = {{"residual", [](const Outcome& run) { return std::abs(run.figure("fit_residual")[0]); }, 0.01}}};
}

/// A full square is solved without iterating.
Workload defocus(const Device& /*device*/, Size /*size*/) {
  constexpr int side = 16, cells = side * side;
  constexpr double middle = (side - 1) / 2.0, mean_square = (cells - 1) / 12.0;
  const HostArray slopes =
      array_of({2, side, side}, [](int i) { return (i < cells ? i % side : i % cells / side) - middle; });
  const HostArray phase = array_of({side, side}, [](int i) {
    const auto [y, x] = std::div(i, side);
    return (std::pow(x - middle, 2) + std::pow(y - middle, 2)) / 2 - mean_square;
  });
  // `run` would iterate if the direct solution failed, and `enqueue` cannot.
  const auto enqueued = [=](const Outcome& run) {
    const Device& device = run.algorithm.device();
    Wavefront solver(device, slopes.spec());
    solver.run({slopes});
    const DeviceArrays inputs{device.put(slopes)}, outputs = solver.allocate_outputs();
    solver.enqueue(inputs, outputs);
    return relative_error(phase, device.compute().fetch(outputs[0]));
  };
  return {.description = "defocus over a square",
          .plan = plan_of<Wavefront>(slopes.spec()),
          .inputs = {slopes},
          .error = against(phase),
          .tolerance = 1e-3,
          .measures = {{"residual", [](const Outcome& run) { return std::abs(run.figure("fit_residual")[0]); }, 0.01},
                       {"the direct solution", enqueued, 1e-3},
                       {"peak to valley",
                        [](const Outcome& run) { return std::abs(run.figure("peak_to_valley")[0] - 56); }, 0.01}}};
}

Workload tilted_annulus(const Device& /*device*/, Size /*size*/) {
  constexpr int side = 16, cells = side * side;
  constexpr double middle = (side - 1) / 2.0;
  const auto within = [](int i, double value) {
    const auto [y, x] = std::div(i % cells, side);
    const double radius = std::hypot(x - middle, y - middle);
    return radius > 3 && radius < 8 ? value : NAN;
  };
  const HostArray slopes = array_of({2, side, side}, [&](int i) { return within(i, i < cells); });
  // After a run on an easier pupil, `enqueue` stops short, and must have taken every step that it queued.
  const auto steps_lost = [=](const Outcome& run) {
    const Device& device = run.algorithm.device();
    Wavefront solver(device, slopes.spec());
    const HostArrays easy =
        solver.run({array_of(slopes.shape(), [](int i) { return i % cells == 0 ? NAN : i < cells; })});
    const double queued = Outcome{solver, easy}.figure("iterations")[0] + 1;
    const DeviceArrays inputs{device.put(slopes)}, outputs = solver.allocate_outputs();
    solver.enqueue(inputs, outputs);
    return std::abs(queued - Outcome{solver, easy}.figure("iterations")[0]);
  };
  return {.description = "a tilt over an annulus",
          .plan = plan_of<Wavefront>(slopes.spec()),
          .inputs = {slopes},
          .error = against(array_of({side, side}, [&](int i) { return within(i, i % side - middle); })),
          .tolerance = 1e-3,
          .measures = {{"steps lost", steps_lost}}};
}

}  // namespace

std::vector<Case> wavefront_checks() {
  return {{"centroids-gravity", {"centroids"}, std::bind_front(centroids, CentroidMethod::gravity)},
          {"centroids-correlation", {"centroids"}, std::bind_front(centroids, CentroidMethod::correlation)},
          {"centroids-window", {"centroids"}, std::bind_front(centroids, CentroidMethod::window)},
          {"wavefront-square", {"wavefront"}, defocus},
          {"wavefront-annulus", {"wavefront"}, tilted_annulus},
          {"centroids-views", {"centroids"}, plenoptic},
          {"zernike", {"wavefront"}, zernike}};
}

}  // namespace opticl::bench

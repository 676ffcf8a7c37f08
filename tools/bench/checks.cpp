#include <cmath>
#include <numbers>
#include <opticl/basic.hpp>
#include <opticl/discrete_line.hpp>
#include <opticl/georeference.hpp>
#include <opticl/hull.hpp>
#include <opticl/lightfield.hpp>
#include <opticl/pipeline.hpp>
#include <opticl/radon.hpp>
#include <opticl/speckle.hpp>

#include "bench/bench.hpp"

// The cases that are verified but not timed.
namespace opticl::bench {
namespace {

/// `value` gets the index of each element.
HostArray array_of(const Shape& shape, const std::function<double(int)>& value) {
  HostArray array(DType::float32, shape);
  int i = 0;
  for (float& each : array.values<float>()) each = static_cast<float>(value(i++));
  return array;
}

double speck(int x, int y) {
  return static_cast<double>((static_cast<unsigned>(x * 73 + y * 9277 + 5) * 2654435761U >> 11) * 40503U >> 8 & 255);
}

auto against(const HostArray& truth, int output = 0) {
  return [=](const HostArrays& outputs) { return relative_error(truth, outputs[output]); };
}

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
  const HostArray truth = within_wall([](int, int) { return 1; });
  return {"the depth of a wall",
          plan_of<Depth>(wall().spec(), {.method = method,
                                         .disparities = Interval{0, 1.5},
                                         .half_width = 2,
                                         .aggregate = method == DepthMethod::differences,
                                         .points = true}),
          {wall()},
          [=](const HostArrays& outputs) { return share_wrong(truth, outputs[0], 0.15); },
          0.05};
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

Workload deconvolve(const Device& /*device*/, Size /*size*/) {
  const HostArray views = array_of({3, 3, 12, 12}, [](int i) { return i % 144 == 65; });
  return {"a bead in the focal plane",
          plan_of<Deconvolve>(views.spec(),
                              {.depths = Sweep{-4, 4, 3}, .iterations = 8, .na = 1, .magnification = 50, .pitch = 100}),
          {views},
          against(array_of({3, 12, 12}, [](int i) { return i == 144 + 65; })),
          0.01};
}

Workload radon_inverse(const Device& device, Size /*size*/) {
  const HostArray picture = array_of({6, 6}, [](int i) { return speck(i, 1); });
  const HostArray sums = Radon(device, picture.spec()).run({picture})[0];
  return {"a picture from its sums",
          plan_of<Radon>(sums.spec(), {.inverse = true, .fft = FftBackend::pease}),
          {sums},
          against(picture),
          1e-4};
}

Workload radon_planes(const Device& /*device*/, Size /*size*/) {
  const HostArray point = array_of({4, 4, 4}, [](int i) { return i == 32; });
  return {"sums over planes",
          plan_of<Radon>(point.spec()),
          {point},
          against(array_of({10, 4, 4}, [](int i) { return i / 16 == 8; })),
          0};
}

Workload radon(int n, const Device& /*device*/, Size /*size*/) {
  const auto sum = [=](int i) {
    const int quadrant = i / n / (2 * n - 1);
    double total = 0;
    for (int along = 0; along < n; ++along) {
      const int line = discrete_line(n, i % n, along) + i / n % (2 * n - 1) - (n - 1),
                across = quadrant < 2 ? line : n - 1 - line;
      if (line >= 0 && line < n) total += quadrant % 2 ? speck(across, along) : speck(along, across);
    }
    return total;
  };
  const HostArray picture = array_of({n, n}, [=](int i) { return speck(i % n, i / n); });
  return {"sums along lines", plan_of<Radon>(picture.spec()), {picture}, against(array_of({4, 2 * n - 1, n}, sum)), 0};
}

Workload centroids(CentroidMethod method, const Device& /*device*/, Size /*size*/) {
  const auto spots = [](double dx, double dy) {
    return array_of({60, 60}, [=](int i) {
      return 1000 * std::exp(-(std::pow(i % 12 - 5.5 - dx, 2) + std::pow(i / 60 % 12 - 5.5 - dy, 2)) / 5);
    });
  };
  const auto error = [](const HostArrays& outputs) {
    const auto slopes = outputs[0].values<float>();
    return std::hypot(slopes[slopes.size() / 4] - 0.6, slopes[3 * slopes.size() / 4] + 0.3);
  };
  return {"spots moved by (0.6, -0.3)",
          plan_of<Centroids>(spots(0, 0).spec(),
                             {.reference = spots(0, 0), .method = method, .overlay = true, .fft = FftBackend::pease}),
          {spots(0.6, -0.3)},
          error,
          0.05};
}

Workload zernike(const Device& /*device*/, Size /*size*/) {
  const HostArray slopes = array_of({2, 12, 12}, [](int i) { return i % 12 == 6 ? NAN : i < 144; });
  return {"a tilt across a gap",
          plan_of<Wavefront>(slopes.spec(), {.zernike = 6, .table = true}),
          {slopes},
          [](const HostArrays& outputs) {
            const auto phase = outputs[0].values<float>(), terms = outputs[2].values<float>();
            return std::hypot(phase[11] - phase[0] - 11, terms[1] - 3, terms[3]);
          },
          0.02};
}

/// With all that the timed case leaves out.
Workload speckle_bands(bool colour, const Device& device, Size /*size*/) {
  const HostArrays scene =
      SpeckleScene(device, {.size = {48, 48}, .frames = 12, .d_over_r0 = 4, .fft = FftBackend::pease}).run({});
  SpeckleOptions options{.diameter = 1, .wavelength = 706, .pixel_scale = 0.051, .tile = 64, .fft = FftBackend::pease};
  const HostArray tripled(DType::uint16, {3, 12, 48, 48});
  for (int i = 0; i < 3; ++i) scene[0].copy_to(tripled.slice(i));
  const HostArray burst = colour ? tripled.transposed({1, 2, 3, 0}) : scene[0];
  colour ? void(options.wavelengths = Numbers(3, 706)) : void(options.narrow_band = burst);
  return {"channels that are all alike",
          plan_of<Speckle>(burst.spec(), options),
          {burst},
          [=](const HostArrays& outputs) {
            const HostArray planes = colour ? outputs[0].transposed({2, 0, 1}) : HostArray();
            return colour ? relative_error(planes.slice(1), planes.slice(2)) : relative_error(outputs[0], outputs[4]);
          },
          // The narrow band has a noise filter of its own.
          colour ? 0.005 : 0.01};
}

Workload calibrated_match(const Device& device, Size /*size*/) {
  constexpr double focal_length = 60, base = 0.5;
  const HostArrays scene = StereoScene(device, {.size = {32, 64}, .disparities = {4, 17}, .smooth = true}).run({});
  const Lens lens{{focal_length, focal_length}, {31.5, 15.5}};
  MatchOptions options{{.speckle = 20}, Interval{0, 17}};
  options.calibration = {.left = lens, .right = lens, .translation = {-base, 0, 0}, .rectified = true};
  options.depth = options.points = true;
  return {"the depth of a calibrated pair",
          [options, spec = scene[0].spec()](const Device& on) {
            return std::make_unique<Match>(on, std::vector{spec, spec}, options);
          },
          {scene[0], scene[1]},
          [truth = scene[2]](const HostArrays& outputs) {
            double sum = 0, count = 0;
            for (std::size_t i = 0; i < truth.values<float>().size(); ++i) {
              const double error = focal_length * base / outputs[3].values<float>()[i] - truth.values<float>()[i];
              if (!std::isnan(error)) sum += std::abs(error), ++count;
            }
            return count < 1000 ? NAN : sum / count;
          },
          0.4};
}

Workload dem(const Device& device, Size /*size*/) {
  const auto scene = std::make_shared<AerialScene>(device, AerialSceneOptions{.size = 64, .photographs = 2});
  DemOptions options{
      .project = std::any_cast<Survey>(scene->attachment(0).value), .points = true, .ortho = true, .hillshade = true};
  for (Photograph& photograph : options.project.photographs)
    photograph.picture = [picture = scene->run({})[0].slice(photograph.key - 1)] { return picture; };
  const auto place = std::make_shared<Georeference>();
  const auto plan = [=](const Device& on) {
    auto planned = std::make_unique<Dem>(on, options);
    *place = Georeference::of(planned->header(0, {})).value();
    return planned;
  };
  // In pixels of disparity, of 59 m each.
  const auto error = [=](const HostArrays& outputs) {
    double sum = 0, count = 0;
    int i = 0;
    for (const float height : outputs[0].values<float>()) {
      const auto [row, column] = std::div(i++, outputs[0].shape()[1]);
      if (!std::isnan(height))
        sum += std::abs(height - scene->height_at(place->ground(column, row)[0], place->ground(column, row)[1])) / 59,
            ++count;
    }
    return count < 0.3 * i ? NAN : sum / count;
  };
  return {"a pair of photographs of known terrain", plan, {}, error, 0.25};
}

Workload classify(ClassMethod method, const Device& device, Size /*size*/) {
  const HostArrays scene = LandScene(device, {{32, 32}, 4}).run({});
  const Training training = [labels = scene[1]](const auto&...) { return Labels{Raster::of(labels)}; };
  return {"pixels that were all trained on",
          plan_of<Classify>(scene[0].spec(), {.training = training, .method = method, .confidence = true}),
          {scene[0]},
          against(scene[1]),
          0};
}

Workload clusters(const Device& /*device*/, Size /*size*/) {
  const HostArray raster = array_of({20, 20, 2}, [](int i) { return 2000 * (i / 2 % 3) + speck(i, 0); });
  return {"three clusters",
          plan_of<Classify>(raster.spec(), {.method = ClassMethod::kmeans, .clusters = 3}),
          {raster},
          against(array_of({20, 20}, [](int i) { return i % 3 + 1; })),
          0};
}

Workload motion(const Device& /*device*/, Size /*size*/) {
  constexpr int height = 48, width = 64;
  const HostArray clip = array_of({2, height, width, 1}, [](int i) {
    const int x = i % width, y = i / width % height, frame = i / width / height;
    return speck(x + (x / 16 == 2 && y / 16 == 1 ? -2 : 2) * frame + 8, y);
  });
  return {"a patch that moves against the rest",
          plan_of<Saliency>(clip.spec(), {.weights = {0, 0, 0}, .motion = 1}),
          {clip},
          [](const HostArrays& outputs) {
            const auto map = outputs[0].slice(1).values<float>();
            const auto [y, x] = std::div(static_cast<int>(std::ranges::max_element(map) - map.begin()), width);
            return std::hypot(x - 40, y - 24);
          },
          12};
}

Workload stages(const Device& /*device*/, Size /*size*/) {
  const HostArray ramp = array_of({2, 20, 20}, [](int i) { return i + 7; }).converted(DType::uint16);
  const Planner planner =
      Pipeline::from_chain("calibrate ! pick ! grey ! blur ! scale factor=0.5 ! crop x=3 y=3 width=4 height=4")
          .entry()
          .configure({{"calibrate.dark", array_of({20, 20}, [](int) { return 7; })}}, {});

  const auto truth = [](int i) {
    const auto [y, x] = std::div(i, 4);
    return 400 + 20 * (2 * y + 6.5) + 2 * x + 6.5;
  };
  return {"a ramp through all basic stages",
          [=](const Device& on) { return planner(on, {ramp.spec()}, {}); },
          {ramp},
          against(array_of({4, 4}, truth)),
          1e-5};
}

/// Any algorithm's long launches rely on the driver's offsets.
Workload divided_launches(const Device& device, Size size) {
  Workload work = hull(device, size);
  work.description += ", a group at a time";
  work.plan = [whole = work.plan](const Device& on) { return whole(Device(on.info(), {.max_launch_operations = 1})); };
  return work;
}

}  // namespace

std::vector<Case> all_cases() {
  std::vector<Case> all = cases();
  std::vector<std::string> names;
  for (const auto& entry : algorithms().entries()) names.push_back(entry.info.name);
  all.insert(all.end(),
             {{"afst-2", {"focal-stack"}, std::bind_front(focal_stack, 2), {}, Bits::same_where_division_is_rounded},
              {"fourier-slice", {"focal-stack"}, fourier_slice},
              {"depth-contrast", {"depth"}, std::bind_front(focus, DepthMethod::contrast)},
              {"depth-differences", {"depth"}, std::bind_front(focus, DepthMethod::differences)},
              {"lenslet", {"lenslet"}, lenslet},
              {"lenslet-lattice", {"lenslet"}, found_lattice},
              {"deconvolve", {"deconvolve"}, deconvolve},
              {"radon", {"radon"}, std::bind_front(radon, 12), {}, Bits::same},
              {"radon-prime", {"radon"}, std::bind_front(radon, 131), {}, Bits::same},
              {"radon-planes", {"radon"}, radon_planes, {}, Bits::same},
              {"radon-inverse", {"radon"}, radon_inverse},
              {"centroids-gravity", {"centroids"}, std::bind_front(centroids, CentroidMethod::gravity)},
              {"centroids-correlation", {"centroids"}, std::bind_front(centroids, CentroidMethod::correlation)},
              {"centroids-window", {"centroids"}, std::bind_front(centroids, CentroidMethod::window)},
              {"zernike", {"wavefront"}, zernike},
              {"speckle-colour", {"speckle"}, std::bind_front(speckle_bands, true)},
              {"speckle-narrow-band", {"speckle"}, std::bind_front(speckle_bands, false)},
              {"match-calibrated", {"match"}, calibrated_match},
              {"dem", {"dem"}, dem},
              {"saliency-motion", {"saliency"}, motion},
              {"classify", {"classify"}, std::bind_front(classify, ClassMethod::hull)},
              {"classify-likelihood", {"classify"}, std::bind_front(classify, ClassMethod::likelihood)},
              {"classify-kmeans", {"classify"}, clusters},
              {"stages", {"calibrate", "pick", "grey", "blur", "scale", "crop"}, stages},
              {"divided-launches", names, divided_launches, {}, Bits::same}});
  return all;
}

}  // namespace opticl::bench

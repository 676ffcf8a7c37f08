#include <cmath>
#include <opticl/basic.hpp>
#include <opticl/discrete_line.hpp>
#include <opticl/hull.hpp>
#include <opticl/pipeline.hpp>
#include <opticl/radon.hpp>

#include "bench/bench.hpp"

// The cases that are verified but not timed.
namespace opticl::bench {
namespace {

Workload radon_inverse(const Device& device, Size /*size*/) {
  const HostArray picture = array_of({16, 16}, [](int i) { return speck(i, 1); });
  const HostArray sums = Radon(device, picture.spec()).run({picture})[0];
  return {"a picture from its sums",
          plan_of<Radon>(sums.spec(), {.inverse = true, .fft = FftBackend::pease}),
          {sums},
          against(picture),
          1e-4,
          false,
          {{"iterations", [](const Outcome& run) { return run.figure("iterations")[0]; }, 20}}};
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

Workload classify(ClassMethod method, const Device& device, Size /*size*/) {
  const HostArrays scene = LandScene(device, {{32, 32}, 4}).run({});
  const Training training = [labels = scene[1]](const auto&...) { return Labels{Raster::of(labels)}; };
  return {"pixels that were all trained on",
          plan_of<Classify>(scene[0].spec(), {.training = training, .method = method, .confidence = true}),
          {scene[0]},
          against(scene[1]),
          0};
}

/// Every seventh pixel has the other half's value.
Workload smoothed(const Device& /*device*/, Size /*size*/) {
  const HostArray truth = array_of({16, 16}, [](int i) { return 1 + i / 128; });
  const HostArray raster = array_of({16, 16}, [](int i) { return (i < 128) != (i % 7 == 0 && i / 64 % 3 == 0); });
  const Training training = [=](const auto&...) { return Labels{Raster::of(truth)}; };
  return {"specks in two fields",
          plan_of<Classify>(raster.spec(), {.training = training, .trees = 3, .smooth = 2}),
          {raster},
          against(truth),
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
  for (const auto field : {light_field_checks, camera_checks, wavefront_checks, speckle_checks, stereo_checks,
                           terrain_checks, saliency_checks})
    std::ranges::copy(field(), std::back_inserter(all));
  all.insert(
      all.end(),
      {{"afst-2", {"focal-stack"}, std::bind_front(focal_stack, 2, false), {}, Bits::same_where_division_is_rounded},
       {"afst-odd", {"focal-stack"}, std::bind_front(focal_stack, 8, true), {}, Bits::same_where_division_is_rounded},
       {"radon", {"radon"}, std::bind_front(radon, 12), {}, Bits::same},
       {"radon-prime", {"radon"}, std::bind_front(radon, 131), {}, Bits::same},
       {"radon-planes", {"radon"}, radon_planes, {}, Bits::same},
       {"radon-inverse", {"radon"}, radon_inverse},
       {"classify", {"classify"}, std::bind_front(classify, ClassMethod::hull)},
       {"classify-likelihood", {"classify"}, std::bind_front(classify, ClassMethod::likelihood)},
       {"classify-smooth", {"classify"}, smoothed},
       {"classify-kmeans", {"classify"}, clusters},
       {"stages", {"calibrate", "pick", "grey", "blur", "scale", "crop"}, stages},
       {"divided-launches", names, divided_launches, {}, Bits::same}});
  return all;
}

}  // namespace opticl::bench

#include "reference/focal_stack.hpp"

#include <opticl/io.hpp>
#include <opticl/lightfield.hpp>
#include <opticl/registry.hpp>

using namespace opticl;
using namespace opticl::test;

namespace {

HostArray stack_of(const HostArray& views, const FocalStackOptions& options = {}) {
  return FocalStack(device(), views.spec(), options).run({views})[0];
}

/// The plane nearest to the centre view where the true disparity is `disparity`; by the median, as some is hidden.
int best_plane(const HostArray& stack, const HostArray& views, const HostArray& truth, double disparity) {
  const auto centre = doubles(views.slice(views.shape()[0] / 2).slice(views.shape()[1] / 2));
  const auto depths = doubles(truth);
  const std::size_t channels = centre.size() / depths.size();
  std::vector<double> distances(stack.shape()[0]);
  for (int plane = 0; plane < stack.shape()[0]; ++plane) {
    const auto values = doubles(stack.slice(plane));
    std::vector<double> gaps;
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (std::abs(depths[i / channels] - disparity) < 0.03) gaps.push_back(std::abs(values[i] - centre[i]));
    }
    std::sort(gaps.begin(), gaps.end());
    distances[plane] = gaps.at(gaps.size() / 2);
  }
  return static_cast<int>(std::min_element(distances.begin(), distances.end()) - distances.begin());
}

}  // namespace

TEST_CASE("shift-add follows the definition on any grid and type") {
  const Sweep sweep{-2.25, 1.5, 7};
  for (const auto& [dtype, scale] : {std::pair(DType::uint8, 255.0), {DType::uint16, 65535.0}, {DType::float32, 1.0}}) {
    for (const Shape& shape : {Shape{5, 5, 19, 23, 3}, {4, 7, 17, 140}, {1, 6, 3, 9}, {2, 2, 1, 1}}) {
      const HostArray views = random_array(dtype, shape);
      INFO(to_string(views.spec()));
      const auto expected = reference::shift_add(views, sweep.values());
      CHECK(largest_difference(doubles(stack_of(views, {.disparities = sweep})), expected) < 1e-6 * scale);
    }
  }
}

TEST_CASE("shift-add gives the same stack from rows that it has aligned") {
  const Device aligning = device_with({.tuning = {{"shift_add.alignment", 32}}});
  const Device plain = device_with({.tuning = {{"shift_add.alignment", 1}}});
  for (const auto& [dtype, channels] :
       {std::pair(DType::uint8, 3), {DType::uint8, 2}, {DType::uint16, 3}, {DType::float32, 1}}) {
    const HostArray views = random_array(dtype, {3, 4, 13, 67, channels});
    const FocalStackOptions options{.disparities = Sweep{-2.25, 1.5, 7}, .weights = channels == 2};
    INFO(to_string(views.spec()));
    CHECK(identical(FocalStack(aligning, views.spec(), options).run({views})[0],
                    FocalStack(plain, views.spec(), options).run({views})[0]));
  }
}

TEST_CASE("shift-add gives the same stack with a vendor's way of reading bytes, and a few planes at a time") {
  const HostArray views = random_array(DType::uint8, {4, 5, 90, 128, 3});
  const FocalStackOptions options{.disparities = Sweep{-2.25, 1.5, 7}};
  const Device plain = device_with({.tuning = {{"vendor.dp4a", 1}, {"shift_add.mebibytes", 1}}}),
               roomy = device_with({.tuning = {{"shift_add.mebibytes", 512}}});
  CHECK(identical(FocalStack(plain, views.spec(), options).run({views})[0],
                  FocalStack(roomy, views.spec(), options).run({views})[0]));
}

TEST_CASE("the aperture picks the views") {
  const HostArray views = random_array(DType::uint8, {7, 9, 12, 15});
  const Sweep sweep{0.75, -0.75, 3};
  for (const double radius : {1.0, 2.5, 100.0}) {
    const auto expected = reference::shift_add(views, sweep.values(), radius);
    CHECK(largest_difference(doubles(stack_of(views, {.disparities = sweep, .aperture = radius})), expected) < 2e-4);
  }
  CHECK(doubles(stack_of(views, {.aperture = 0}).slice(0)) == doubles(views.slice(3).slice(4)));
}

TEST_CASE("a shift that is whole but for rounding keeps its border samples") {
  const HostArray views = random_array(DType::uint8, {1, 51, 1, 16});
  const auto exact = reference::refocus(views, 1, [](int, int u, int n) { return n == 1 ? 0 : 7 * (u - 25) / 25.0; });
  REQUIRE(0.28 * 25 != 7);
  CHECK(largest_difference(doubles(stack_of(views, {.disparities = Sweep{0.28, 0.28, 1}})), exact) < 2e-4);
}

TEST_CASE("a missing value spoils only the pixels that sample it") {
  const HostArray views = random_array(DType::float32, {3, 3, 9, 9});
  views.values<float>()[40] = NAN;
  CHECK(largest_difference(doubles(stack_of(views)), reference::afst(views)) < 1e-6);
  const Sweep sweep{-1, 1, 5};
  CHECK(largest_difference(doubles(stack_of(views, {.disparities = sweep})),
                           reference::shift_add(views, sweep.values())) < 1e-6);
}

TEST_CASE("the method follows from the grid and the options") {
  const ArraySpec square{DType::uint8, {3, 3, 8, 8}}, oblong{DType::uint8, {2, 3, 8, 8}};
  const auto method = [](const ArraySpec& spec, const FocalStackOptions& options) {
    return std::get<std::string>(FocalStack(device(), spec, options).report()[0].second);
  };
  CHECK(method(square, {}) == "afst");
  CHECK(method(oblong, {}) == "shift-add");
  CHECK(method(square, {.disparities = Sweep{0, 1, 2}}) == "shift-add");
  CHECK(FocalStack(device(), square).disparities() == std::vector{-1.0, -0.5, 0.0, 0.5, 1.0});
  CHECK(refusal([&] { method(oblong, {FocalMethod::afst}); }).has("square grid"));
  CHECK(refusal([&] { method(square, {FocalMethod::afst, Sweep{0, 1, 2}}); }).has("drop --disparities"));
  CHECK(refusal([&] { method(oblong, {.aperture = 0.2}); }).has("holds no view"));
  CHECK(refusal([&] { method(square, {.aperture = -1}); }).has("--aperture: -1 is out of range"));
  CHECK(refusal([&] { method({DType::uint8, {8, 8, 3}}, {}); }).has("(V, U, H, W)"));
  CHECK(refusal([&] { method({DType::int64, {3, 3, 8, 8}}, {}); }).has("takes uint8, uint16, float32"));
  CHECK(refusal([&] { FocalStack(device(), square).run({HostArray(oblong)}); }).has("was planned as (3, 3, 8, 8)"));
}

TEST_CASE("strips give the very same stack") {
  const HostArray views = random_array(DType::uint8, {9, 9, 131, 37, 3});
  const std::int64_t bytes = views.spec().bytes();
  for (const FocalStackOptions& options : {FocalStackOptions{}, {.disparities = Sweep{-1.3, 0.9, 6}}}) {
    const HostArray whole = stack_of(views, options);
    for (const DeviceOptions& limits :
         {DeviceOptions{.memory_limit = bytes}, {.memory_limit = bytes * 2 / 5}, {.max_buffer_bytes = bytes / 3}}) {
      const Device small = device_with(limits);
      FocalStack algorithm(small, views.spec(), options);
      CHECK(algorithm.strips() > 2);
      CHECK(identical(algorithm.run({views})[0], whole));
      CHECK(identical(algorithm.run({views})[0], whole));
      CHECK(small.memory_use().peak <= small.info().memory_bytes);
    }
  }
  CHECK(
      failure([&] { FocalStack(device_with({.memory_limit = 20'000}), views.spec()); }).has("even a strip of 9 rows"));
}

TEST_CASE("each layer of the simulated scene is sharp at its true disparity") {
  const HostArrays scene = LightFieldScene(device(), {}).run({});
  const HostArray stack = stack_of(scene[0], {FocalMethod::shift_add});
  for (const double disparity : {1.0, 0.625, 0.25, -0.25}) {
    CHECK(best_plane(stack, scene[0], scene[1], disparity) == 8 + 8 * disparity);
  }
}

TEST_CASE("the simulated views move by the true disparity, slanted layers included") {
  const HostArrays scene = LightFieldScene(device(), {.size = {128, 160}, .max_disparity = 2, .grey = true}).run({});
  const auto centre = doubles(scene[0].slice(4).slice(4)), corner = doubles(scene[0].slice(0).slice(8));
  const auto truth = doubles(scene[1]);
  const auto median_error = [&](double scale) {
    std::vector<double> errors;
    for (int y = 10; y < 118; ++y) {
      for (int x = 10; x < 150; ++x) {
        const double shift = 4 * scale * truth[y * 160 + x];
        errors.push_back(std::abs(corner[std::lround(y + shift) * 160 + std::lround(x - shift)] - centre[y * 160 + x]));
      }
    }
    std::sort(errors.begin(), errors.end());
    return errors[errors.size() / 2];
  };
  CHECK(median_error(1) < median_error(0.9));
  CHECK(median_error(1) < median_error(1.1));
  CHECK(3 * median_error(1) < median_error(-1));
}

TEST_CASE("the scene depends on its seed alone, and has the noise asked for") {
  const auto views = [](int seed, double noise) {
    return LightFieldScene(device(), {.views = {2, 3}, .size = {40, 50}, .noise = noise, .grey = true, .seed = seed})
        .run({})[0];
  };
  CHECK(identical(views(1, 3), views(1, 3)));
  CHECK(!identical(views(1, 0), views(2, 0)));
  const auto clean = doubles(views(1, 0)), noisy = doubles(views(1, 5));
  double variance = 0;
  for (std::size_t i = 0; i < clean.size(); ++i)
    variance += std::pow(noisy[i] - clean[i], 2) / static_cast<double>(clean.size());
  CHECK(std::sqrt(variance) == doctest::Approx(5).epsilon(0.03));
}

SAMPLE_CASE("the benchmark's cotton scene is sharp at its true disparities, and the methods agree on it") {
  const Path folder = sample("lightfield/hci_cotton_crop");
  if (folder.empty()) return;
  const HostArray views = io::read_light_field({folder}).array;
  REQUIRE(views.shape() == Shape{9, 9, 192, 192, 3});
  const HostArray truth = io::read(folder / "gt_disp_lowres.pfm").array;
  const HostArray stack = stack_of(views, {FocalMethod::shift_add});
  for (const double disparity : {0.0, 0.5, 1.0}) CHECK(best_plane(stack, views, truth, disparity) == 8 + 8 * disparity);
  const auto fast = doubles(stack_of(views)), exact = doubles(stack);
  double error = 0, signal = 0;
  for (std::size_t i = 0; i < fast.size(); ++i) {
    error += std::pow(fast[i] - exact[i], 2);
    signal += exact[i] * exact[i];
  }
  CHECK(std::sqrt(error / signal) < 0.025);
}

TEST_CASE("the registry gives what the typed class does, and suggests names") {
  const HostArray views = random_array(DType::uint8, {3, 3, 8, 8});
  const Registry::Entry& entry = algorithms().find("focal-stack");
  const auto algorithm = entry.configure({{"disparities", "-0.5:0.5:3"}}, {})(device(), {views.spec()}, {});
  CHECK(identical(algorithm->run({views})[0], stack_of(views, {.disparities = Sweep{-0.5, 0.5, 3}})));
  CHECK(refusal([] { algorithms().find("focalstack"); }).has("Did you mean 'focal-stack'?"));
  CHECK(refusal([&] { entry.configure({{"apperture", "1"}}, {}); }).has("Did you mean 'aperture'?"));
  CHECK(refusal([&] { entry.configure({{"method", "x"}}, {}); }).has("Choose from: afst, shift-add, fourier-slice"));
}

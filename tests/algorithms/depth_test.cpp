#include <doctest/doctest.h>

#include <nlohmann/json.hpp>
#include <opticl/io.hpp>
#include <opticl/lightfield.hpp>

#include "reference/focal_stack.hpp"

using namespace opticl;
using namespace opticl::test;

namespace {

/// The values of (..., H, W[, C]) that are `margin` pixels from the edges.
std::vector<double> inner(const std::vector<double>& values, int height, int width, int channels, int margin) {
  std::vector<double> kept;
  for (int i = 0; i < std::ssize(values); ++i) {
    const int x = i / channels % width, y = i / channels / width % height;
    if (std::min({x, y, width - 1 - x, height - 1 - y}) >= margin) kept.push_back(values[i]);
  }
  return kept;
}

struct DepthScore {
  double bad_percent, mse_100;
};

DepthScore score(const HostArray& disparity, const HostArray& truth, int margin, double tolerance = 0.07) {
  const int height = truth.shape()[0], width = truth.shape()[1];
  const auto found = inner(doubles(disparity), height, width, 1, margin),
             expected = inner(doubles(truth), height, width, 1, margin);
  DepthScore sums{};
  for (std::size_t i = 0; i < found.size(); ++i)
    sums.bad_percent += !(std::abs(found[i] - expected[i]) <= tolerance),
        sums.mse_100 += std::pow(found[i] - expected[i], 2);
  const DepthScore result{100 * sums.bad_percent / found.size(), 100 * sums.mse_100 / found.size()};
  MESSAGE("bad ", result.bad_percent, " %, 100 MSE ", result.mse_100);
  return result;
}

HostArrays depth(const HostArray& input, const DepthOptions& options = {}) {
  return Depth(device(), input.spec(), options).run({input});
}

}  // namespace

TEST_CASE("fourier-slice agrees with shift-add away from the borders, on odd, even and oblong grids") {
  for (const GridSize grid : {GridSize{7, 7}, {4, 6}}) {
    const HostArray views = LightFieldScene(device(), {.views = grid, .size = {45, 50}}).run({})[0];
    const Sweep planes{-1.3, 1, 4};
    const double aperture = grid.rows == 7 ? 2.5 : 99;
    const HostArray stack =
        FocalStack(device(), views.spec(), {FocalMethod::fourier_slice, planes, aperture}).run({views})[0];
    CHECK(relative_rms(inner(doubles(stack), 45, 50, 3, 5),
                       inner(reference::shift_add(views, planes.values(), aperture), 45, 50, 3, 5)) < 0.025);
  }
}

TEST_CASE("fourier-slice is exact where the shifts are whole pixels") {
  const HostArray views = random_array(DType::float32, {5, 5, 20, 22});
  const HostArray stack =
      FocalStack(device(), views.spec(), {FocalMethod::fourier_slice, Sweep{-2, 1, 4}, {}, FftBackend::pease})
          .run({views})[0];
  CHECK(relative_rms(inner(doubles(stack), 20, 22, 1, 4),
                     inner(reference::shift_add(views, {-2, -1, 0, 1}), 20, 22, 1, 4)) < 2e-3);
}

TEST_CASE("sweep finds thin occluders, in noise, in grey, and on even grids") {
  for (const auto& [scene, most_bad] :
       {std::pair(LightFieldSceneOptions{.size = {160, 160}, .max_disparity = 1.5}, 6),
        {{.size = {160, 160}, .noise = 8, .seed = 2}, 7},
        {{.views = {8, 6}, .size = {130, 170}, .noise = 2, .grey = true, .seed = 3}, 9}}) {
    const HostArrays made = LightFieldScene(device(), scene).run({});
    CHECK(score(depth(made[0])[0], made[1], 0).bad_percent < most_bad);
  }
}

TEST_CASE("the sweep's shapes for a GPU and for a CPU agree, at any width and with views that leave the picture") {
  const auto shaped = [](int columns) {
    return device_with({.tuning = {{"depth.columns", columns}, {"depth.rows", 4}, {"depth.levels", 8}}});
  };
  const Device narrow = shaped(1), wide = shaped(8);
  for (const int width : {3, 8, 21, 64}) {
    const HostArray views = random_array(DType::uint8, {5, 5, 13, width, 3}, width);
    const auto found = [&](const Device& on) {
      return doubles(Depth(on, views.spec(), {.disparities = Interval{-6, 6}}).run({views})[0]);
    };
    CHECK(largest_difference(found(narrow), found(wide)) < 1e-4);
  }
}

TEST_CASE("the all-in-focus picture is the middle view with less noise, in any scale") {
  const HostArray clean = LightFieldScene(device(), {.size = {96, 96}}).run({})[0].slice(4).slice(4);
  const HostArrays noisy = LightFieldScene(device(), {.size = {96, 96}, .noise = 8}).run({});
  const HostArray small = noisy[0].converted(DType::float32);
  for (float& value : small.values<float>()) value *= 1e-4F;
  const HostArrays found = depth(small, {.all_in_focus = true});
  auto picture = doubles(found[1]);
  for (double& value : picture) value *= 1e4;
  CHECK(relative_rms(picture, doubles(clean)) <
        0.75 * relative_rms(doubles(noisy[0].slice(4).slice(4)), doubles(clean)));
  CHECK(score(found[0], noisy[1], 0).bad_percent < 12);
}

TEST_CASE("the focus measures find the sharp plane, from views or from a stack") {
  const HostArray sharp = random_array(DType::float32, {30, 40}), stack(DType::float32, {5, 30, 40});
  for (int i = 0; i < 5 * 1200; ++i)
    stack.values<float>()[i] = sharp.values<float>()[i % 1200] * (i / 1200 == (i % 40 < 20 ? 1 : 4) ? 1.0F : 0.2F);
  const HostArrays made = LightFieldScene(device(), {.size = {160, 160}}).run({});
  for (const DepthMethod method : {DepthMethod::contrast, DepthMethod::differences}) {
    const HostArrays found = depth(stack, {method, Interval{0, 8}, {}, {}, {}, true});
    CHECK(found[0].values<float>()[15 * 40 + 8] == 2);
    CHECK(found[0].values<float>()[15 * 40 + 31] == 8);
    CHECK(found[1].values<float>()[15 * 40 + 31] == sharp.values<float>()[15 * 40 + 31]);
    const HostArray from_views = depth(made[0], {method})[0];
    // A stack's planes are registered first, so it may do a little better.
    const HostArray from_stack = depth(FocalStack(device(), made[0].spec()).run({made[0]})[0], {method})[0];
    CHECK(score(from_stack, made[1], 8, 0.2).bad_percent < score(from_views, made[1], 8, 0.2).bad_percent + 1);
    CHECK(score(from_views, made[1], 8, 0.2).bad_percent < 60);
  }
  CHECK(refusal([&] { depth(stack, {DepthMethod::sweep}); }).has("is a focal stack"));
}

SAMPLE_CASE("on the benchmark's cotton, the command meets its scores and gives metric depth") {
  const Path views = sample("lightfield/hci_cotton_crop");
  if (views.empty()) return;
  const Scratch folder;
  const Outcome run = shell(folder, "opticl depth '" + views.string() + "' -o d.pfm --save depth=z.npy --json");
  REQUIRE(run.status == 0);
  CHECK(nlohmann::json::parse(run.out)["disparities"] == nlohmann::json{-1.6, 1.5});
  const HostArray disparity = io::read(folder / "d.pfm").array;
  const DepthScore found = score(disparity, io::read(views / "gt_disp_lowres.pfm").array, 15);
  CHECK(found.bad_percent < 4);
  CHECK(found.mse_100 < 1.5);
  CHECK(25 * 100 * 192 / 13.125 * (1e-3 / doubles(io::read(folder / "z.npy").array)[777] - 1 / 4250.0) ==
        doctest::Approx(doubles(disparity)[777]).epsilon(1e-4));
}

#include <doctest/doctest.h>

#include <numeric>
#include <opticl/lightfield.hpp>

#include "algorithms/microscope/rays.hpp"
#include "support/support.hpp"

using namespace opticl;
using namespace opticl::test;

TEST_CASE("backprojecting rays is the adjoint of projecting them") {
  const std::vector<std::array<double, 2>> tangents{{0, 0}, {0.37, -1.2}, {-2, 1}, {0.5, 9.1}};
  const Rays rays(device(), LightField({DType::float32, {2, 2, 13, 18, 3}}), tangents, {-2.3, 0, 1, 4.7, 11});
  const HostArray volume = random_array(DType::float32, {5, 13, 54}),
                  views = random_array(DType::float32, {4, 13, 54}, 2);
  const DeviceArray projected = device().allocate(views.spec()), spread = device().allocate(volume.spec());
  Queue& queue = device().compute();
  rays.project(queue, device().put(volume), projected);
  rays.backproject(queue, device().put(views), spread);
  const auto dot = [](const HostArray& a, const HostArray& b) {
    return std::inner_product(a.values<float>().begin(), a.values<float>().end(), b.values<float>().begin(), 0.0);
  };
  CHECK(dot(queue.fetch(projected), views) == doctest::Approx(dot(volume, queue.fetch(spread))).epsilon(1e-5));
}

TEST_CASE("a bead comes out at its depth in micrometres, with its light") {
  constexpr int grid = 9, side = 24;
  constexpr double depth = 4, na = 0.9, index = 1.33, pixel = 2;
  const HostArray views(DType::float32, {grid, grid, side, side});
  for (int i = 0; i < grid * grid * side * side; ++i) {
    const int u = i / side / side % grid - 4, v = i / side / side / grid - 4;
    const double radius = std::max(std::hypot(u, v), 1e-9),
                 shift = depth / pixel * std::tan(std::asin(radius / 4.5 * na / index)) / radius;
    const double squares = std::pow(i % side - 10 + shift * u, 2) + std::pow(i / side % side - 13 + shift * v, 2);
    views.values<float>()[i] = radius > 4.5 ? 0 : std::exp(-squares / 2);
  }
  Deconvolve deconvolve(device(), views.spec(),
                        {.depths = Sweep{-8, 8, 9}, .na = na, .magnification = 50, .pitch = 100});
  const auto volume = doubles(deconvolve.run({views})[0]);
  CHECK(std::ranges::max_element(volume) - volume.begin() == (6 * side + 13) * side + 10);
  CHECK(std::reduce(volume.begin(), volume.end()) == doctest::Approx(2 * M_PI).epsilon(0.01));
  CHECK(deconvolve.warnings().empty());
  CHECK(refusal([&] {
          Deconvolve(device(), views.spec(), {.na = 1.4, .magnification = 50, .pitch = 100});
        }).has("--index"));
}

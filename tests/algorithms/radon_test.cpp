#include <doctest/doctest.h>

#include <numeric>
#include <opticl/radon.hpp>

#include "reference/focal_stack.hpp"

using namespace opticl;
using namespace opticl::test;
using reference::line;

namespace {

HostArray radon(const HostArray& array, bool adjoint = false) {
  return Radon(device(), array.spec(), {adjoint}).run({array})[0];
}

}  // namespace

TEST_CASE("in 2D each value is the sum along its line, for any size") {
  for (const auto& [height, width] :
       {std::pair(16, 16), {12, 12}, {7, 7}, {9, 30}, {15, 4}, {1, 1}, {131, 131}, {40, 2 * 137}}) {
    const HostArray picture = random_array(DType::uint8, {height, width});
    const int n = std::max(height, width);
    std::vector<double> sums(std::size_t{4} * (2 * n - 1) * n);
    for (int i = 0; i < height * width; ++i) {
      for (int quadrant = 0; quadrant < 4; ++quadrant) {
        const int along = quadrant % 2 ? i / width : i % width, across = quadrant % 2 ? i % width : i / width;
        for (int s = 0; s < n; ++s) {
          const int d = (quadrant < 2 ? across : n - 1 - across) - line(n, s, along);
          sums[(quadrant * (2 * n - 1) + d + n - 1) * n + s] += picture.values<std::uint8_t>()[i];
        }
      }
    }
    CHECK(largest_difference(doubles(radon(picture)), sums) == 0);
  }
}

TEST_CASE("in 3D each value is the sum over its plane") {
  constexpr int depth = 5, height = 6, width = 10;
  const HostArray volume = random_array(DType::uint16, {depth, height, width});
  std::vector<double> sums(std::size_t{depth + height + width - 2} * height * width);
  for (int i = 0; i < depth * height * width; ++i) {
    for (int slopes = 0; slopes < height * width; ++slopes) {
      const int d = i / width / height - line(width, slopes % width, i % width) -
                    line(height, slopes / width, i / width % height);
      sums[(d + height + width - 2) * height * width + slopes] += volume.values<std::uint16_t>()[i];
    }
  }
  CHECK(largest_difference(doubles(radon(volume)), sums) == 0);
}

TEST_CASE("in 4D each value is the sum over its plane, and the diagonal is the focal stack") {
  constexpr int n = 6, height = 14, width = 15, rows = height + n - 1, columns = width + n - 1;
  const HostArray field = random_array(DType::uint8, {n, n, height, width});
  std::vector<double> sums(std::size_t{n} * n * rows * columns);
  for (int i = 0; i < n * n * height * width; ++i) {
    for (int s = 0; s < n * n; ++s) {
      const int d1 = i / width % height - line(n, s / n, i / width / height / n),
                d2 = i % width - line(n, s % n, i / width / height % n);
      sums[(s * rows + d1 + n - 1) * columns + d2 + n - 1] += field.values<std::uint8_t>()[i];
    }
  }
  const auto found = doubles(radon(field)), stack = reference::afst(field);
  CHECK(largest_difference(found, sums) == 0);
  for (int s = 0; s < n; ++s) {
    const int d = 7 - s / 2 + n - 1;
    CHECK(found[((s * n + s) * rows + d) * columns + d] / (n * n) ==
          doctest::Approx(stack[((n - 1 - s) * height + 7) * width + 7]));
  }
}

TEST_CASE("backprojection is the adjoint") {
  for (const int n : {16, 15, 13, 131, 2 * 137}) {
    const HostArray picture = random_array(DType::float32, {n, n}),
                    sums = random_array(DType::float32, {4, 2 * n - 1, n}, 2);
    const auto dot = [](const std::vector<double>& a, const std::vector<double>& b) {
      return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
    };
    CHECK(dot(doubles(radon(picture)), doubles(sums)) ==
          doctest::Approx(dot(doubles(picture), doubles(radon(sums, true)))).epsilon(1e-5));
  }
  CHECK(refusal([] { radon(random_array(DType::uint8, {4, 8, 4}), true); }).has("(4, 2N-1, N)"));
}

TEST_CASE("the inverse gives the picture back, for any size and for a batch") {
  for (const int n : {1, 13, 30, 64}) {
    const HostArray pictures = random_array(DType::float32, {2, n, n}, n);
    const HostArray sums = Radon(device(), pictures.spec(), {.batch = true}).run({pictures})[0];
    CHECK(identical(sums.slice(1), radon(pictures.slice(1))));
    Radon inverse(device(), sums.spec(), {.inverse = true, .batch = true, .fft = pease});
    CHECK(relative_rms(doubles(inverse.run({sums})[0]), doubles(pictures)) < 1e-4);
    CHECK(inverse.warnings().empty());
  }
  const HostArray noise = random_array(DType::float32, {4, 25, 13});
  Radon inverse(device(), noise.spec(), {.inverse = true, .fft = pease});
  inverse.run({noise});
  CHECK(inverse.warnings().size() == 1);
}

TEST_CASE("adrt's layout is a reordering, which the inverse takes too") {
  constexpr int n = 16, rows = 2 * n - 1;
  const HostArray picture = random_array(DType::uint8, {n, n});
  const auto ours = doubles(radon(picture));
  std::vector<double> theirs;
  for (int i = 0; i < 4 * rows * n; ++i) {
    const int quadrant = i / n / rows, d = i / n % rows, s = i % n;
    theirs.push_back(
        ours[(std::array{1, 0, 2, 3}[quadrant] * rows + (quadrant < 3 ? rows - 1 - d : (d - s + n - 1) % rows)) * n +
             s]);
  }
  const HostArray sums = Radon(device(), picture.spec(), {.layout = RadonLayout::adrt}).run({picture})[0];
  CHECK(largest_difference(doubles(sums), theirs) == 0);
  Radon inverse(device(), sums.spec(), {.inverse = true, .layout = RadonLayout::adrt, .fft = pease});
  CHECK(relative_rms(doubles(inverse.run({sums})[0]), doubles(picture)) < 1e-4);
}

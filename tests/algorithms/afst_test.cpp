#include <opticl/discrete_line.hpp>
#include <opticl/lightfield.hpp>
#include <random>

#include "reference/focal_stack.hpp"

using namespace opticl;
using namespace opticl::test;

namespace {

void check_against_definition(const HostArray& views, const Device& where = device()) {
  INFO(to_string(views.spec()));
  FocalStack algorithm(where, views.spec());
  const DeviceArrays stack = algorithm.allocate_outputs();
  where.compute().fill(stack[0], 0xff);
  algorithm.enqueue({where.put(views)}, stack);
  const std::vector<double> result = doubles(where.compute().fetch(stack[0]));
  std::vector<double> expected = reference::afst(views);
  const bool sums_fit_a_float =
      views.dtype() == DType::uint8 || (views.dtype() == DType::uint16 && views.shape()[0] <= 16);
  if (sums_fit_a_float && where.info().rounds_division) {
    for (double& value : expected) value = static_cast<float>(value);
    CHECK(largest_difference(result, expected) == 0);
  } else {
    CHECK(largest_difference(result, expected) <
          1e-6 * (is_integer(views.dtype()) ? 1 << 8 * size_of(views.dtype()) : 1));
  }
}

}  // namespace

TEST_CASE("discrete lines follow the definition, and stay near the true line") {
  for (int n = 1; n <= 36; ++n) {
    for (int s = 0; s < n; ++s) {
      for (int u = 0; u < n; ++u) REQUIRE(discrete_line(n, s, u) == reference::line(n, s, u));
      REQUIRE(discrete_line(n, s, n - 1) == s);
    }
  }
  for (int u = 0; u < 17; ++u) CHECK(std::abs(discrete_line(17, 8, u) - u / 2.0) <= 0.5);
}

TEST_CASE("afst is exact for every usual grid") {
  for (const int n : {8, 9, 12, 13, 15, 16, 17}) {
    check_against_definition(random_array(DType::uint8, {n, n, 21, 24, 3}, n));
    check_against_definition(random_array(DType::uint8, {n, n, 19, 23, 3}, n));
  }
}

TEST_CASE("afst is exact for tiny grids and for those with three stages") {
  for (const int n : {1, 2, 3, 4, 14, 18, 32}) check_against_definition(random_array(DType::uint8, {n, n, 11, 18}, n));
}

TEST_CASE("afst takes 16-bit and float views, with any channels") {
  for (const DType dtype : {DType::uint16, DType::float32}) {
    check_against_definition(random_array(dtype, {16, 16, 17, 20, 3}));
    check_against_definition(random_array(dtype, {9, 9, 14, 13}));
    check_against_definition(random_array(dtype, {17, 17, 9, 11}));
  }
  check_against_definition(random_array(DType::uint8, {8, 8, 9, 10, 4}));
  check_against_definition(random_array(DType::uint8, {8, 8, 9, 10, 7}));
}

TEST_CASE("afst is exact for random picture sizes, down to one pixel") {
  std::mt19937 random(7);
  check_against_definition(random_array(DType::uint8, {16, 16, 1, 1, 3}));
  for (int trial = 0; trial < 24; ++trial) {
    const int n = std::array{8, 9, 12, 16}[trial % 4];
    const int height = 1 + static_cast<int>(random() % 12), width = 1 + static_cast<int>(random() % 100);
    check_against_definition(random_array(DType::uint8, {n, n, height, width, 3}, trial));
  }
}

TEST_CASE("white views stay white: no sum overflows and no border darkens") {
  for (const auto& [dtype, n, white] : {std::tuple(DType::uint8, 16, 255.0),
                                        {DType::uint8, 17, 255.0},
                                        {DType::uint8, 32, 255.0},
                                        {DType::uint16, 16, 65535.0}}) {
    const HostArray views(dtype, {n, n, 20, 24});
    std::fill(views.bytes().begin(), views.bytes().end(), std::byte{0xff});
    const std::vector<double> stack = doubles(FocalStack(device(), views.spec()).run({views})[0]);
    CHECK(largest_difference(stack, std::vector(stack.size(), white)) <= white * 3e-7);
  }
}

TEST_CASE("tuning values and small work-groups do not change the result") {
  const HostArray views = random_array(DType::uint8, {16, 16, 12, 40, 3});
  check_against_definition(views, device_with({.max_group_size = 16}));
  check_against_definition(views, device_with({.tuning = {{"afst.index_bits", 64}}}));
  check_against_definition(
      views, device_with({.tuning = {{"afst.first_radix", 2}, {"afst.radix", 2}, {"afst.group_rows", 8}}}));
}

TEST_CASE("afst is exact where it reads rows that start anywhere in a word") {
  const Device skewing = device_with({.tuning = {{"afst.skews", 2}}});
  for (const DType dtype : {DType::uint8, DType::uint16, DType::float32}) {
    for (const Shape& shape : {Shape{16, 16, 11, 23, 3}, {8, 8, 1, 1, 3}, {9, 9, 8, 13}, {9, 9, 7, 13}})
      check_against_definition(random_array(dtype, shape), skewing);
  }
}

TEST_CASE("afst stays within four times its input plus its output, and runs without allocating") {
  for (const int n : {8, 9, 12, 15, 16, 17}) {
    const Device fresh = device_with({});
    const HostArray views(DType::uint8, {n, n, 64, 67, 3});
    FocalStack algorithm(fresh, views.spec());
    algorithm.run({views});
    const MemoryUse first = fresh.memory_use();
    algorithm.run({views});
    CHECK(first.peak <= 4 * views.spec().bytes() + algorithm.outputs()[0].bytes());
    CHECK(fresh.memory_use().allocations == first.allocations);
  }
}

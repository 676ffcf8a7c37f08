#include <opticl/text.hpp>

#include "support/support.hpp"

using namespace opticl;
using namespace opticl::test;

TEST_CASE("arrays convert, slice and transpose") {
  const auto floats = HostArray::of<float>({-3, 0.4F, 1.6F, 300, NAN, 255}, {2, 3});
  CHECK(doubles(floats.converted(DType::uint8)) == std::vector<double>{0, 0, 2, 255, 0, 255});
  const auto numbers = HostArray::of<int>({0, 1, 2, 3, 4, 5}, {1, 2, 3});
  CHECK(doubles(numbers.slice(0).slice(1)) == std::vector<double>{3, 4, 5});
  CHECK(identical(numbers.transposed({2, 0, 1}), HostArray::of<int>({0, 3, 1, 4, 2, 5}, {3, 1, 2})));
  CHECK(failure([&] { numbers.values<float>(); }).has("int32 was used as float32"));
  CHECK(refusal([] { HostArray(DType::complex64, {2}).converted(DType::float32); }).has("complex"));
}

TEST_CASE("impossible sizes are refused before allocating") {
  CHECK(refusal([] { HostArray(DType::float32, {1 << 24, 1 << 24}); }).has("needs 1.0 PiB"));
  CHECK(refusal([] { HostArray(DType::uint8, {1 << 30, 1 << 30, 1 << 30}); }).has("no array can have"));
}

TEST_CASE("values are read as people type them") {
  CHECK(parsed<double>(" +1.5e1 ") == 15);
  CHECK(parsed<Sweep>("\u22121 : .5 : 4").values() == std::vector{-1.0, -0.5, 0.0, 0.5});
  CHECK(parsed<GridSize>("8 X 12") == GridSize{8, 12});
  CHECK(parsed<GridSize>("8\u00d712") == GridSize{8, 12});
  CHECK(parsed<GridSize>("9") == GridSize{9, 9});
  CHECK(parse_bytes("1.5 GiB") == 3 << 29);
  CHECK(parse_bytes("64m") == 64 << 20);
  CHECK(refusal([] { parsed<double>("0,5"); }).has("decimal point"));
  for (const char* text : {"", "nan", "inf", "1e999", "1x", "+-1"}) CHECK_THROWS_AS(parsed<double>(text), InputError);
  for (const char* text : {"1:2", "1:2:3.5", "1:2:3:4"}) CHECK_THROWS_AS(parsed<Sweep>(text), InputError);
  for (const char* text : {"0x3", "3x", "2x2x2", "-1"}) CHECK_THROWS_AS(parsed<GridSize>(text), InputError);
  for (const char* text : {"", "0", "-1G", "2 furlongs"}) CHECK_THROWS_AS(parse_bytes(text), InputError);
}

#include "fft/checks.hpp"

using namespace opticl;
using namespace opticl::test;

TEST_CASE("pease: batches of rows, in local memory and beyond it") {
  for (const int length : {1, 2, 4, 8, 64, 512, 2048, 4096}) {
    for (const bool inverse : {false, true}) check_fft(pease, {{length}, 3, inverse});
  }
  check_fft(pease, {{8}, 1001});
  check_long_fft(pease, 1 << 20);
}

TEST_CASE("pease: every 2^a x 2^b up to 64 x 64, and lopsided ones") {
  for (int a = 1; a <= 6; ++a) {
    for (int b = 1; b <= 6; ++b) check_fft(pease, {{1 << a, 1 << b}, 2, (a + b) % 2 == 0});
  }
  for (const Shape& lengths : {Shape{2, 1024}, {1024, 4}, {256, 128}}) check_fft(pease, {lengths});
}

TEST_CASE("pease: three and four axes, and real signals") {
  check_fft(pease, {{8, 4, 16}, 3});
  check_fft(pease, {{2, 8, 4, 16}, 2, true});
  for (const Shape& lengths : {Shape{2}, {128}, {16, 32}, {8, 1}, {4, 2, 8, 16}}) check_real_fft(pease, lengths, 3);
}

TEST_CASE("pease refuses other lengths by name") {
  CHECK(refusal([] { plan_fft(device(), {{64, 48}}, pease); }).has("pease has no FFT of length 48"));
  CHECK(supported_fft_length(pease, 48) == 64);
}

TEST_CASE("the fft algorithm takes real input, some axes, and half spectra") {
  const HostArray signal = random_array(DType::float32, {3, 4, 8});
  const auto run = [](const HostArray& input, const FftOptions& options) {
    return Fft(device(), input.spec(), options).run({input})[0];
  };
  const HostArray whole = run(signal, {.dims = 2, .fft = pease});
  CHECK(whole.spec() == ArraySpec{DType::complex64, {3, 4, 8}});
  CHECK(reference::relative_error(reference::complex_values(whole), reference::dft(signal, 2)) < fft_tolerance);
  const HostArray half = run(signal, {.dims = 2, .half = true, .fft = pease});
  CHECK(half.shape() == Shape{3, 4, 5});
  CHECK(largest_difference(doubles(run(half, {.dims = 2, .inverse = true, .half = true, .fft = pease})),
                           doubles(signal)) < 1e-6);
  CHECK(refusal([&] { run(signal, {.dims = 4}); }).has("only 3 axes"));
  CHECK(refusal([&] { run(whole, {.half = true}); }).has("needs a real signal"));
}

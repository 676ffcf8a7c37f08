#include "fft/checks.hpp"

using namespace opticl;
using namespace opticl::test;

constexpr FftBackend clfft = FftBackend::clfft;

TEST_CASE("clfft refuses lengths with a large prime by name") {
  CHECK(refusal([] { plan_fft(device(), {{292, 292}}, clfft); }).has("clfft has no FFT of length 292"));
}

#if OPTICL_WITH_CLFFT
TEST_CASE("clfft: one to four axes, small primes, and real signals") {
  for (const int length : {13, 60, 1024}) check_fft(clfft, {{length}, 3, length == 60});
  check_long_fft(clfft, 1 << 16);
  check_fft(clfft, {{32, 64}, 5});
  check_fft(clfft, {{6, 7, 8}, 2, true});
  check_fft(clfft, {{3, 5, 6, 4}, 2});
  check_real_fft(clfft, {6, 20}, 2);
  check_real_fft(clfft, {15}, 2);
}
#else
TEST_CASE("a build without clfft says so") {
  CHECK(refusal([] { plan_fft(device(), {{16}}, clfft); }).has("this build has no clfft"));
}
#endif

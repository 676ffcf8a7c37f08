#include <opticl/timeline.hpp>

#include "fft/checks.hpp"

using namespace opticl;
using namespace opticl::test;

constexpr FftBackend vkfft = FftBackend::vkfft;

TEST_CASE("vkfft: smooth and prime lengths") {
  for (const int length : {2, 17, 60, 1009}) check_fft(vkfft, {{length}, 3, length % 2 == 0});
  check_fft(vkfft, {{97}, 1, true});
  check_long_fft(vkfft, 1 << 18);
  check_long_fft(vkfft, 10007);
}

TEST_CASE("vkfft: two to four axes") {
  check_fft(vkfft, {{32, 64}, 5});
  check_fft(vkfft, {{19, 23}, 2, true});
  check_fft(vkfft, {{6, 5, 8}, 2, true});
  check_fft(vkfft, {{3, 5, 6, 4}, 2});
}

TEST_CASE("vkfft: real signals of even and odd length") {
  check_real_fft(vkfft, {6, 20}, 2);
  check_real_fft(vkfft, {4, 15}, 2);
}

TEST_CASE("plans are kept in memory, and their binaries on disk") {
  const Scratch folder;
  const Variable cache("OPTICL_CACHE_DIR", folder.path());
  const HostArray input = random_array(DType::complex64, {1, 16});
  for (const std::string expected : {"compile", "cache"}) {
    const auto timeline = std::make_shared<Timeline>();
    const Device fresh = device_with({timeline});
    const auto plan = plan_fft(fresh, {{16}});
    CHECK(plan == plan_fft(fresh, {{16}}));
    CHECK(timeline->totals().back().category == expected);
    const DeviceArray output = fresh.allocate(input.spec());
    plan->enqueue(fresh.compute(), fresh.put(input), output);
    CHECK(reference::relative_error(reference::complex_values(fresh.compute().fetch(output)),
                                    reference::dft(input, 1)) < fft_tolerance);
  }
}

#if OPTICL_WITH_CLBLAST
#include <clblast.h>
#endif

#include <cmath>
#include <opticl/fail.hpp>

#include "bench/measure.hpp"

namespace opticl::bench {

Ceilings measure_ceilings(const Device& device, Size size) {
  Queue& queue = device.compute();
  const auto milliseconds = [&](const std::function<void()>& enqueue) {
    return time_runs(11, [&](int) { enqueue(), queue.finish(); }).median_ms;
  };
  const auto bytes = static_cast<int>(std::min(
      {std::int64_t{size < Size::full ? 32 : 1024} << 20, device.free_memory() / 4, device.info().max_buffer_bytes}));
  const DeviceArray from = device.allocate(DType::uint8, {bytes}), to = device.allocate(from.spec()),
                    part = to.viewed_as({DType::uint8, {bytes / 8}});
  const HostArray pinned = device.pinned(part.spec());
  std::ranges::fill(pinned.bytes(), std::byte{0x5a});
  queue.fill(from, 0x5a);
  const Kernel nothing = device.program("basic/nothing.cl").kernel("nothing");
  const auto launches = [&](int count) {
    return 1e3 / count * milliseconds([&] {
             for (int i = 0; i < count; ++i) queue.launch(nothing, {1});
           });
  };
  return {2e-6 * bytes / milliseconds([&] { queue.copy(from, to); }),
          1e-6 / 8 * bytes / milliseconds([&] { queue.upload(pinned, part); }),
          1e-6 / 8 * bytes / milliseconds([&] { queue.download(part, pinned); }), launches(100), launches(1)};
}

#if OPTICL_WITH_CLBLAST
std::optional<double> gemm_rate(const Device& device, Size size) {
  const int n = size < Size::full ? 128 : device.info().type == DeviceType::cpu ? 1024 : 4096;
  std::vector<float> values(static_cast<std::size_t>(n) * n);
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = static_cast<float>(i % 7) - 3;
  const DeviceArray a = device.put(HostArray::of(values)), product = device.put(HostArray(a.spec()));
  auto* queue = static_cast<cl_command_queue>(device.compute().handle());
  auto* matrix = static_cast<cl_mem>(a.handle());
  const Timing timing = time_runs(5, [&](int) {
    const auto status =
        clblast::Gemm(clblast::Layout::kRowMajor, clblast::Transpose::kNo, clblast::Transpose::kNo, n, n, n, 1.0F,
                      matrix, 0, n, matrix, 0, n, 0.0F, static_cast<cl_mem>(product.handle()), 0, n, &queue);
    if (status != clblast::StatusCode::kSuccess)
      fail("CLBlast could not multiply (its error {})", static_cast<int>(status));
    device.compute().finish();
  });
  float corner = 0;
  for (std::size_t k = 0; k < static_cast<std::size_t>(n); ++k) corner += values[k] * values[k * n];
  if (device.compute().fetch(product).values<float>()[0] != corner)
    fail("CLBlast gave a wrong product on {}", device.info().name);
  return 2e-6 * std::pow(n, 3) / timing.median_ms;
}
#else
std::optional<double> gemm_rate(const Device& /*device*/, Size /*size*/) { return {}; }
#endif

}  // namespace opticl::bench

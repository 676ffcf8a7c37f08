#include <algorithm>
#include <chrono>
#include <cmath>

#include "bench/bench.hpp"

namespace opticl::bench {
namespace {

/// More than any GPU's cache, so that a run does not find its input left there by the one before.
constexpr std::int64_t rotated_bytes = 192 << 20;
constexpr std::int64_t most_input_sets = 4;
/// All bits set is NaN, so a value that no kernel wrote cannot pass.
constexpr std::uint8_t poison = 0xff;

double milliseconds(const std::function<void()>& action) {
  const auto start = std::chrono::steady_clock::now();
  action();
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
}

std::int64_t bytes_of(const std::vector<ArraySpec>& specs) {
  std::int64_t bytes = 0;
  for (const ArraySpec& spec : specs) bytes += spec.bytes();
  return bytes;
}

/// Returns the last run's outputs.
HostArrays time_on_device(const Workload& work, int repeats, Timing& timing) {
  Algorithm& algorithm = *work.algorithm;
  const Device& device = algorithm.device();
  const DeviceArrays outputs = algorithm.allocate_outputs();
  const std::int64_t input_bytes = std::max<std::int64_t>(bytes_of(algorithm.inputs()), 1);
  const auto copies = std::min(rotated_bytes, device.free_memory() / 2) / input_bytes;
  std::vector<DeviceArrays> inputs(std::clamp<std::int64_t>(copies, 1, most_input_sets));
  for (DeviceArrays& set : inputs) {
    for (const HostArray& array : work.inputs) set.push_back(device.put(array));
  }
  for (const DeviceArray& output : outputs) {
    if (!output.empty()) device.compute().fill(output, poison);
  }
  timing = time_runs(repeats, [&](int run) {
    algorithm.enqueue(inputs[run % inputs.size()], outputs);
    device.compute().finish();
  });
  HostArrays results;
  for (const DeviceArray& output : outputs)
    results.push_back(output.empty() ? HostArray() : device.compute().fetch(output));
  return results;
}

HostArrays time_from_host(const Workload& work, int repeats, Timing& timing) {
  const Device& device = work.algorithm->device();
  HostArrays inputs;
  HostArrays outputs;
  for (const HostArray& array : work.inputs) {
    std::copy(array.bytes().begin(), array.bytes().end(),
              inputs.emplace_back(device.pinned(array.spec())).bytes().begin());
  }
  for (const ArraySpec& spec : work.algorithm->outputs()) {
    const auto bytes = outputs.emplace_back(device.pinned(spec)).bytes();
    std::fill(bytes.begin(), bytes.end(), std::byte{poison});
  }
  timing = time_runs(repeats, [&](int) { work.algorithm->run(inputs, outputs); });
  return outputs;
}

}  // namespace

Timing time_runs(int repeats, const std::function<void(int)>& run) {
  constexpr double warm_up_ms = 100;
  run(0);
  int warm_runs = 0;
  double warm_ms = 0;
  while (warm_ms < warm_up_ms) warm_ms += milliseconds([&] { run(warm_runs++); });
  if (repeats == 0) repeats = std::clamp(static_cast<int>(1000 * warm_runs / warm_ms), 5, 5000);

  std::vector<double> times(repeats);
  for (int i = 0; i < repeats; ++i) times[i] = milliseconds([&] { run(i); });
  std::sort(times.begin(), times.end());
  const auto quantile = [&](double share) { return times[std::lround(share * (repeats - 1))]; };
  return {quantile(0.5), quantile(0.75) - quantile(0.25), quantile(0.99), repeats};
}

Measurement measure(const Case& which, const Device& device, bool small, int repeats) {
  const std::int64_t memory_before = device.memory_use().in_use;
  const Workload work = which.prepare(device, small);
  Measurement result{.description = work.description, .tolerance = work.tolerance};
  result.least_bytes = bytes_of(work.algorithm->inputs()) + bytes_of(work.algorithm->outputs());
  const double device_error = work.error(time_on_device(work, repeats, result.device));
  const double host_error = work.error(time_from_host(work, repeats, result.host_to_host));
  result.error = std::isnan(host_error) ? host_error : std::max(device_error, host_error);
  result.device_memory_bytes = device.memory_use().in_use - memory_before;
  return result;
}

double copy_rate(const Device& device, bool small) {
  const std::int64_t bytes =
      std::min({std::int64_t{small ? 32 : 1024} << 20, device.free_memory() / 4, device.info().max_buffer_bytes});
  const ArraySpec spec{DType::uint8, {static_cast<int>(bytes)}};
  const DeviceArray from = device.allocate(spec);
  const DeviceArray to = device.allocate(spec);
  device.compute().fill(from, 0x5a);
  const Timing timing = time_runs(11, [&](int) {
    device.compute().copy(from, to);
    device.compute().finish();
  });
  return 2 * static_cast<double>(bytes) / timing.median_ms / 1e6;
}

}  // namespace opticl::bench

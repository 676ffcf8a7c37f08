#include <algorithm>
#include <chrono>
#include <cmath>
#include <opticl/conveyor.hpp>

#include <opticl/timeline.hpp>
#include "bench/measure.hpp"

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

HostArrays pinned_copies(const Device& device, const HostArrays& arrays) {
  HostArrays copies;
  for (const HostArray& array : arrays)
    std::ranges::copy(array.bytes(), copies.emplace_back(device.pinned(array.spec())).bytes().begin());
  return copies;
}

/// Returns the last run's outputs.
HostArrays time_on_device(const Workload& work, Algorithm& algorithm, int repeats, Timing& timing) {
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

HostArrays time_from_host(const Workload& work, Algorithm& algorithm, int repeats, Timing& timing,
                          double& in_flight_ms) {
  const Device& device = algorithm.device();
  const HostArrays inputs = pinned_copies(device, work.inputs);
  HostArrays outputs;
  for (const ArraySpec& spec : algorithm.outputs()) {
    const auto bytes = outputs.emplace_back(device.pinned(spec)).bytes();
    std::fill(bytes.begin(), bytes.end(), std::byte{poison});
  }
  timing = time_runs(repeats, [&](int) { algorithm.run(inputs, outputs); });
  if (!work.streams) return outputs;
  Conveyor conveyor(algorithm);
  const auto flow = [&] {
    for (int run = 0; run < timing.runs; ++run) conveyor.push(inputs);
    for (HostArrays last; !(last = conveyor.pop()).empty();) outputs = last;
  };
  in_flight_ms = milliseconds(flow) / timing.runs;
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
  return {quantile(0.5), quantile(0.75) - quantile(0.25), quantile(0.99), repeats, times.back()};
}

Measurement measure(const Workload& work, const Device& device, int repeats) {
  const std::int64_t memory_before = device.memory_use().in_use;
  const auto algorithm = work.plan(device);
  Measurement result{.least_bytes = bytes_of(algorithm->inputs()) + bytes_of(algorithm->outputs())};
  const double device_error = work.error(time_on_device(work, *algorithm, repeats, result.device));
  const double host_error =
      work.error(time_from_host(work, *algorithm, repeats, result.host_to_host, result.in_flight_ms));
  result.error = std::isnan(host_error) ? host_error : std::max(device_error, host_error);
  result.device_memory_bytes = device.memory_use().in_use - memory_before;
  return result;
}

double checked_time_ms(const Workload& work, const Device& device) {
  Timing timing;
  return work.error(time_on_device(work, *work.plan(device), 0, timing)) <= work.tolerance ? timing.median_ms : NAN;
}

Breakdown break_down(const Workload& work, const Device& profiled) {
  const auto algorithm = work.plan(profiled);
  const HostArrays inputs = pinned_copies(profiled, work.inputs),
                   outputs = pinned_copies(profiled, algorithm->run(inputs));
  profiled.finish();
  const std::size_t warm_from = profiled.timeline()->spans().size();
  algorithm->run(inputs, outputs);
  profiled.finish();
  Breakdown parts;
  std::size_t index = 0;
  for (const Timeline::Span& span : profiled.timeline()->spans()) {
    if (span.category == "compile") parts.compile_ms += span.duration_us / 1e3;
    if (index++ < warm_from) continue;
    if (span.category == "kernel") parts.kernel_ms += span.duration_us / 1e3, ++parts.launches;
    if (span.category == "transfer") parts.transfer_ms += span.duration_us / 1e3;
  }
  return parts;
}

}  // namespace opticl::bench

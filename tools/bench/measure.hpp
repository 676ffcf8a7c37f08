#pragma once

#include "bench/bench.hpp"

namespace opticl::bench {

struct Timing {
  double median_ms = 0;
  double spread_ms = 0;  ///< between the quartiles
  double p99_ms = 0;
  int runs = 0;
  double worst_ms = 0;
};

struct Measurement {
  Timing device;
  Timing host_to_host;
  /// For each run among several in flight; 0 if not measured.
  double in_flight_ms = 0;
  double error = 0;
  /// Of the inputs and outputs: the least that any method must move.
  std::int64_t least_bytes = 0;
  std::int64_t device_memory_bytes = 0;
};

/// Where one run's time goes, by the device's events; and what planning and a first run spent on compiling.
struct Breakdown {
  double compile_ms = 0, kernel_ms = 0, transfer_ms = 0;
  int launches = 0;
};

/// What bounds every case. Rates are in GB/s; a copy counts the bytes read plus written.
struct Ceilings {
  double copy = 0, upload = 0, download = 0, launch_us = 0, launch_and_wait_us = 0;
};

/// `repeats` of 0 fills about a second.
Timing time_runs(int repeats, const std::function<void(int run)>& run);
Measurement measure(const Workload& work, const Device& device, int repeats);
/// On the device only. NaN if the result is wrong.
double checked_time_ms(const Workload& work, const Device& device);
/// The device must have a timeline.
Breakdown break_down(const Workload& work, const Device& profiled);

Ceilings measure_ceilings(const Device& device, Size size);
/// Of CLBlast's single-precision matrix product, in GFLOP/s. Empty in a build without CLBlast.
std::optional<double> gemm_rate(const Device& device, Size size);

}  // namespace opticl::bench

#pragma once

#include <opticl/stereo.hpp>
#include <opticl/wavefront.hpp>

namespace opticl::bench {

/// A planned algorithm with realistic inputs, and the means to judge what it makes of them.
struct Workload {
  std::string description;
  std::unique_ptr<Algorithm> algorithm;
  HostArrays inputs;
  /// How far the outputs are from an independently known answer.
  std::function<double(const HostArrays& outputs)> error;
  double tolerance = 0;
};

struct Case {
  std::string name;
  std::function<Workload(const Device&, bool small)> prepare;
};

struct Timing {
  double median_ms = 0;
  double spread_ms = 0;  ///< between the quartiles
  double p99_ms = 0;
  int runs = 0;
};

struct Measurement {
  std::string description;
  Timing device;
  Timing host_to_host;
  double error = 0;
  double tolerance = 0;
  /// Of the inputs and outputs: the least that any method must move.
  std::int64_t least_bytes = 0;
  std::int64_t device_memory_bytes = 0;

  bool passed() const { return error <= tolerance; }
};

/// `repeats` of 0 fills about a second.
Timing time_runs(int repeats, const std::function<void(int run)>& run);
Measurement measure(const Case& which, const Device& device, bool small, int repeats);
/// Bytes read plus written by a large copy within the device, in GB/s.
double copy_rate(const Device& device, bool small);

/// The share of the pixels with a true value that are missing, or wrong by more than the tolerance.
double share_wrong(const HostArray& truth, const HostArray& result, double tolerance);

std::vector<Case> cases();
Workload focal_stack(const Device& device, bool small);
Workload depth(const Device& device, bool small);
Workload fft(FftBackend backend, int side, const Device& device, bool small);
Workload match(MatchMethod method, const Device& device, bool small);
Workload speckle(GridSize size, int frames, const Device& device, bool small);
Workload wavefront(int side, PupilShape pupil, const Device& device, bool small);

}  // namespace opticl::bench

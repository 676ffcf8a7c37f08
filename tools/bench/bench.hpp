#pragma once

#include <opticl/fft.hpp>
#include <opticl/saliency.hpp>
#include <opticl/stereo.hpp>
#include <opticl/wavefront.hpp>

/// Problems with known answers, to time and to verify devices with.
namespace opticl::bench {

/// `tiny` is for verifying, even in a simulator; `small` suits a CPU; `large` is ten times `full`. With
/// `odd`, each side is an eighth longer than with `full`, and no kernel's blocks divide it.
enum class Size { tiny, small, full, large, odd };

/// A picture's side at each size.
inline int side_for(Size size, int tiny, int small, int full) {
  return std::array{tiny, small, full, full * 3162 / 1000 / 4 * 4, full * 9 / 8 | 1}.at(static_cast<int>(size));
}

using Plan = std::function<std::unique_ptr<Algorithm>(const Device&)>;

/// A run of a workload.
struct Outcome {
  const Algorithm& algorithm;
  const HostArrays& outputs;

  const HostArray& operator[](std::string_view output) const { return algorithm.named(outputs)[output]; }
  /// A figure of the report, as numbers; one NaN if there is none.
  Numbers figure(std::string_view key) const;
};

/// Something besides the main output that `verify` holds to a known answer.
struct Measure {
  std::string name;
  std::function<double(const Outcome&)> error;
  double tolerance = 0;
};

/// Realistic inputs, the algorithm for them, and the means to judge what it makes of them.
struct Workload {
  std::string description;
  Plan plan;
  HostArrays inputs;
  /// How far the outputs are from an independently known answer.
  std::function<double(const HostArrays& outputs)> error;
  double tolerance = 0;
  /// It is also timed with several runs in flight.
  bool streams = false;
  std::vector<Measure> measures;
  /// A word of each warning that its inputs must cause. Without any, they must cause none.
  std::vector<std::string> warnings;
};

template <class T>
Plan plan_of(const ArraySpec& input, const typename T::Options& options = {}) {
  return [=](const Device& device) { return std::make_unique<T>(device, input, options); };
}

/// A tuning key, and the values worth trying.
struct Knob {
  std::string key;
  std::vector<int> values;
};

/// Which devices must give the same bits.
enum class Bits { may_differ, same_where_division_is_rounded, same };

struct Case {
  std::string name;
  /// Those that a failure casts doubt on.
  std::vector<std::string> algorithms;
  /// The device only makes the inputs.
  std::function<Workload(const Device&, Size)> prepare;
  std::vector<Knob> knobs;
  Bits bits = Bits::may_differ;
};

/// Those that are timed.
std::vector<Case> cases();
/// Those, and one for every other algorithm and method.
std::vector<Case> all_cases();
/// Refuses an unknown name; none means all.
std::vector<Case> chosen(std::vector<Case> among, const std::vector<std::string>& names);

/// The share of the pixels with a true value that are missing, or wrong by more than the tolerance.
double share_wrong(const HostArray& truth, const HostArray& result, double tolerance);
/// The rms difference over the rms of the truth, where that is not NaN.
double relative_error(const HostArray& truth, const HostArray& result);
/// Over the places where both have a value.
double correlation(const HostArray& first, const HostArray& second);

/// float32. `value` gets the index of each element.
HostArray array_of(const Shape& shape, const std::function<double(int)>& value);
/// A texture without structure, from 0 to 255.
double speck(int x, int y);

inline auto against(const HostArray& truth) {
  return [=](const HostArrays& outputs) { return relative_error(truth, outputs[0]); };
}

/// The cases that are verified but not timed, by field.
std::vector<Case> light_field_checks();
std::vector<Case> camera_checks();
std::vector<Case> wavefront_checks();
std::vector<Case> speckle_checks();
std::vector<Case> terrain_checks();
std::vector<Case> stereo_checks();
std::vector<Case> saliency_checks();

Workload focal_stack(int n, bool oblong, const Device& device, Size size);
Workload shift_add(const Device& device, Size size);
Workload lenslet_depth(const Device& device, Size size);
Workload wave_volume(const Device& device, Size size);
Workload forest(const Device& device, Size size);
Workload wide_forest(const Device& device, Size size);
Workload wide_match(const Device& device, Size size);
Workload road(const Device& device, Size size);
Workload features(const Device& device, Size size);
Workload match_features(const Device& device, Size size);
Workload depth(const Device& device, Size size);
Workload hull(const Device& device, Size size);
Workload saliency(SaliencyModel model, int frames, const Device& device, Size size);
Workload fft(FftBackend backend, int side, const Device& device, Size size);
Workload match(MatchMethod method, const Device& device, Size size);
Workload speckle(const Device& device, Size size);
Workload loop(int side, const Device& device, Size size);
Workload solar_loop(const Device& device, Size size);
Workload wavefront(int side, PupilShape pupil, const Device& device, Size size);

}  // namespace opticl::bench

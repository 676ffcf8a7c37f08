#pragma once

#include <opticl/fft.hpp>

namespace opticl::fft {

using Step = std::function<void(Queue&, const DeviceArray& input, const DeviceArray& output)>;

/// What a back end must do: complex transforms of up to `most_axes` axes, each longer than 1.
struct Backend {
  int most_axes;
  bool (*has_length)(int length);
  /// Which lengths those are, for a refusal.
  const char* lengths;
  Step (*plan)(const Device&, const FftProblem&);
};

extern const Backend vkfft;
extern const Backend clfft;
extern const Backend pease;

}  // namespace opticl::fft

#pragma once

#include <opticl/algorithm.hpp>

namespace opticl {

enum class FftBackend { vkfft, clfft, pease };

/// A batch of transforms with NumPy's sign and scale.
struct FftProblem {
  /// One to four, slowest first.
  Shape lengths;
  int batch = 1;
  bool inverse = false;
  /// The signal is float32, and its spectrum has only the first n / 2 + 1 values of the last axis.
  bool real = false;

  ArraySpec input() const;
  ArraySpec output() const;
};

class FftPlan {
 public:
  virtual ~FftPlan() = default;
  /// The arrays must be distinct; `input` is left as it is.
  virtual void enqueue(Queue& queue, const DeviceArray& input, const DeviceArray& output) const = 0;
};

/// A plan from the device's cache, or a new one. Use it on the device's compute queue. A length that the back end
/// lacks is an InputError.
std::shared_ptr<const FftPlan> plan_fft(const Device& device, const FftProblem& problem,
                                        FftBackend backend = FftBackend::vkfft);

/// The least length from `length` up that the back end has.
int supported_fft_length(FftBackend backend, int length);
/// For padding: an even length from `length` up that transforms quickly, 4 to 7 times a power of two where that exists.
int quick_fft_length(FftBackend backend, int length);

const std::vector<std::string>& fft_backend_names();

/// The `--fft` parameter, for any algorithm that uses transforms.
template <class Options>
Parameter<Options> fft_parameter(FftBackend Options::*member) {
  return choice(member, fft_backend_names(), {"fft", "the FFT back end"});
}

struct FftOptions {
  /// How many of the last axes are transformed; by default all.
  std::optional<int> dims;
  bool inverse = false;
  bool half = false;
  FftBackend fft = FftBackend::vkfft;
  /// With `half` and `inverse`: the signal's last axis has 2 n - 1 values, not 2 n - 2.
  bool odd = false;
  /// Channels are transformed one by one, and stay last.
  std::optional<LastAxis> last_axis;
};

/// Transforms a float32 or complex64 array.
class Fft : public Algorithm {
 public:
  using Options = FftOptions;
  static const Declaration<Options>& declaration();

  Fft(const Device& device, const ArraySpec& array, const Options& options = {});

  Metadata metadata(int output, const Metadata& input) const override;

 private:
  void schedule(Queue& queue, const DeviceArrays& inputs, const DeviceArrays& outputs) override;

  std::shared_ptr<const FftPlan> plan_;
  int channels_ = 1;
  Kernel part_, join_;
  /// The transform's own input and output, where the caller's will not do.
  DeviceArray parted_, transformed_;
};

}  // namespace opticl

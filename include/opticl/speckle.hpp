#pragma once

#include <opticl/fft.hpp>

namespace opticl {

enum class BayerPattern { rggb, grbg, gbrg, bggr };

enum class SpeckleMethod { masking, stack };

struct SpeckleOptions {
  /// Masking needs these three: m, nm and arcsec.
  std::optional<double> diameter;
  std::optional<double> wavelength;
  std::optional<double> pixel_scale;
  double obscuration = 0;
  std::optional<double> r0;
  int tile = 128;
  int depth = 4;
  double keep = 1;
  HostArray dark;
  /// A cube of at least 8 frames also gives the noise spectrum.
  HostArray flat;
  bool r0_map = false;
  bool mean = false;
  bool best = false;
  FftBackend fft = FftBackend::vkfft;
  /// Adaptive optics: Noll's modes 1 to N lose a share of their amplitude, one for all or one each. The burst decides
  /// how much they lose in fact.
  int ao_modes = 0;
  HostArray ao_efficiency;
  /// In pixels: the distance at which the correction has fallen to 1 / e, and the lock point.
  std::optional<double> ao_fade;
  std::optional<Numbers> ao_lock;
  /// A second burst of the same shape, which saw the same turbulence. Its image is made whenever it is given.
  HostArray narrow_band;
  bool wants_narrow_band = false;
  std::optional<BayerPattern> bayer;
  /// Red, green and blue, in nm.
  std::optional<Numbers> wavelengths;
  bool grey = false;
  HostArray frame_numbers;
  /// By default masking, or the stack where optics are missing.
  std::optional<SpeckleMethod> method;
};

/// Restores one diffraction-limited image (H, W[, 3]) from a burst (T, H, W[, 3]) of short exposures.
/// A burst that is too large for the device works through `run` alone, in bands of rows.
class Speckle : public Algorithm {
 public:
  using Options = SpeckleOptions;
  static const Declaration<Options>& declaration();

  Speckle(const Device& device, const ArraySpec& burst, const Options& options);
  ~Speckle() override;

  Report report() const override;
  Metadata metadata(int output, const Metadata& input) const override;

 private:
  void schedule(Queue& queue, const DeviceArrays& inputs, const DeviceArrays& outputs) override;
  /// Waits to look for field rotation, and for adaptive optics that were not described, as `run` does too.
  void complete(Queue& queue, const DeviceArrays& inputs, const DeviceArrays& outputs) override;
  void stream(const HostArrays& inputs, const HostArrays& outputs) override;
  /// Refuses a burst in which too few frames were usable.
  std::vector<std::string> inspect() const override;

  struct Plan;
  std::unique_ptr<Plan> plan_;
};

struct DestretchOptions {
  /// In pictures: the time in which the film comes to follow a lasting change of shape. With 1, it only moves and turns
  /// them.
  double settling = 10;
  int patch = 32;
};

/// Moves, turns and warps each picture (H, W[, C]) onto its last result, so that a film is steady.
class Destretch : public Algorithm {
 public:
  using Options = DestretchOptions;
  static const Declaration<Options>& declaration();

  Destretch(const Device& device, const ArraySpec& picture, const Options& options = {});
  ~Destretch() override;

  void restart() override;
  Report report() const override;
  Metadata metadata(int output, const Metadata& input) const override;

 private:
  void schedule(Queue& queue, const DeviceArrays& inputs, const DeviceArrays& outputs) override;
  std::vector<std::string> inspect() const override;

  struct Plan;
  std::unique_ptr<Plan> plan_;
};

struct SpeckleSceneOptions {
  /// The scene; otherwise granulation of `size` is made up.
  HostArray truth;
  GridSize size{256, 256};
  int frames = 100;
  double diameter = 1;
  double wavelength = 706;
  double pixel_scale = 0.051;
  double obscuration = 0;
  double d_over_r0 = 10;
  double gradient = 0;
  double anisoplanatism = 0;
  double photons = 20'000;
  int seed = 1;
  FftBackend fft = FftBackend::vkfft;
  /// As in SpeckleOptions.
  int ao_modes = 0;
  HostArray ao_efficiency;
  std::optional<double> ao_fade;
  std::optional<Numbers> ao_lock;
};

/// A uint16 burst of a scene seen through Kolmogorov turbulence, and what the telescope would show without it.
class SpeckleScene : public Algorithm {
 public:
  using Options = SpeckleSceneOptions;
  static const Declaration<Options>& declaration();

  explicit SpeckleScene(const Device& device, const Options& options = {});
  ~SpeckleScene() override;

  Report report() const override;
  Metadata metadata(int output, const Metadata& input) const override;

 private:
  void schedule(Queue& queue, const DeviceArrays& inputs, const DeviceArrays& outputs) override;

  struct Plan;
  std::unique_ptr<Plan> plan_;
};

}  // namespace opticl

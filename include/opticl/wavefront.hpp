#pragma once

#include <opticl/fft.hpp>

/// Slopes are ([T,] 2, H, W): the x gradient, then the y gradient, each the mean over its subaperture, per subaperture
/// pitch, and NaN outside the pupil.
namespace opticl {

enum class CentroidMethod { gravity, correlation, window };
enum class Axes { lattice, camera };

struct CentroidsOptions {
  /// A frame of a flat wavefront; a cube is averaged. It or `pitch` is required.
  HostArray reference;
  HostArray dark;
  CentroidMethod method = CentroidMethod::gravity;
  double threshold = 0.1;
  double min_signal = 0.1;
  int despike = 2;
  bool live = false;
  bool ideal = false;
  bool overlay = false;
  FftBackend fft = FftBackend::vkfft;
  /// A nominal lattice, in place of the one that would be found.
  std::optional<double> pitch;
  std::optional<Numbers> origin;
  double rotation = 0;
  bool hexagonal = false;
  Axes axes = Axes::lattice;
  std::optional<double> saturation;
  bool flux = false, width = false;
  /// Where the reference's first pixel lies in a frame with overscan.
  std::optional<Numbers> data_corner;
  bool centre_reference = false;
  /// For a light field: the rows and columns of places in the field, each of which gets slopes of its own.
  std::optional<GridSize> directions;
};

/// Measures how far the spots of Shack-Hartmann frames ([T,] H, W) lie from those of a reference, in pixels.
/// Of a light field (V, U, H, W[, C]), whose views are the subapertures, it measures how far the views are shifted.
class Centroids : public Algorithm {
 public:
  using Options = CentroidsOptions;
  static const Declaration<Options>& declaration();

  Centroids(const Device& device, const ArraySpec& frames, const Options& options);
  ~Centroids() override;

  void restart() override;
  Report report() const override;
  Metadata metadata(int output, const Metadata& input) const override;

 private:
  /// Refuses input in which no frame had spots.
  std::vector<std::string> inspect() const override;
  void schedule(Queue& queue, const DeviceArrays& inputs, const DeviceArrays& outputs) override;

  struct Plan;
  std::unique_ptr<Plan> plan_;
  /// In its place, for a light field.
  std::unique_ptr<Algorithm> of_views_;
};

struct WavefrontOptions {
  int zernike = 0;
  std::optional<double> pupil_radius;
  /// Together these turn slopes in pixels into a wavefront in nanometres.
  std::optional<double> focal_length;
  std::optional<double> pixel_size;
  std::optional<double> lenslet_pitch;
  std::optional<double> pitch_px;
  std::optional<double> wavelength;
  double tolerance = 1e-3;
  bool psf = false;
  /// By default, kernels with the transforms inside them where the size allows, and otherwise VkFFT.
  std::optional<FftBackend> fft;
  std::optional<Numbers> pupil_centre;
  /// (H, W), 0 where slopes are to be left out.
  HostArray pupil;
  std::optional<Axes> axes;
  /// In degrees. The first goes before the second, which counts only for the camera's axes.
  std::optional<double> rotation, lattice_rotation;
  std::optional<double> diameter;
  /// Makes the output `zernike`.
  bool table = false;
  /// x, y, radius and perhaps the hole's radius of the annulus that the light fills, in subapertures.
  std::optional<Numbers> illumination;
  /// Noll's terms, from the first, to take off.
  HostArray subtract;
};

/// The least-squares phase ([T,] H, W) of slopes over any pupil.
///
/// How many iterations that takes depends on the pupil. `run` and `run_on_device` do as many as are needed. `enqueue`
/// cannot wait to see, so it queues one more than the last `run` needed, or 64 before any; `report` says if they
/// sufficed. It also keeps the last `run`'s Zernike circle and gaps; if it must fit terms before any, it waits once.
class Wavefront : public Algorithm {
 public:
  using Options = WavefrontOptions;
  static const Declaration<Options>& declaration();

  Wavefront(const Device& device, const ArraySpec& slopes, const Options& options = {});
  ~Wavefront() override;

  /// Reads the last run's slopes and phase on the device, so ask before overwriting those.
  Report report() const override;
  std::vector<std::string> labels(int output) const override;
  Metadata metadata(int output, const Metadata& input) const override;
  Value value(int output) const override;

 private:
  void schedule(Queue& queue, const DeviceArrays& inputs, const DeviceArrays& outputs) override;
  void complete(Queue& queue, const DeviceArrays& inputs, const DeviceArrays& outputs) override;
  /// Refuses an empty pupil, and one that cannot tell the Zernike terms apart.
  std::vector<std::string> inspect() const override;

  struct Plan;
  std::unique_ptr<Plan> plan_;
};

enum class LoopMethod { window, correlation };

struct LoopOptions {
  /// These are as for Centroids.
  HostArray reference, dark;
  std::optional<double> pitch;
  std::optional<Numbers> origin;
  double rotation = 0;
  bool hexagonal = false;
  double threshold = 0.1, min_signal = 0.1;
  std::optional<double> saturation;

  /// These are as for Wavefront.
  int zernike = 0;
  std::optional<double> pupil_radius;
  std::optional<Numbers> pupil_centre;
  HostArray pupil;
  std::optional<Axes> axes;
  std::optional<double> focal_length, pixel_size, lenslet_pitch;

  /// (results, 2 lit): its columns are the x slopes of the lit subapertures, row by row, and then their y slopes.
  HostArray matrix;
  /// Frames (M, H, W), or slopes (M, 2, rows, columns), with one actuator or mode at a time moved by `poke`.
  HostArray pokes;
  double poke = 1;
  bool push_pull = false;
  std::optional<int> modes;
  double cutoff = 0.02, regularisation = 0;

  /// Makes the result an integrator's commands.
  std::optional<double> gain;
  double leak = 0;
  std::optional<Interval> limits;

  bool slopes = false, control_matrix = false;
  FftBackend fft = FftBackend::vkfft;

  LoopMethod method = LoopMethod::window;
  /// As for Centroids and Wavefront.
  bool live = false;
  std::optional<Numbers> data_corner;
  HostArray subtract;
  /// Factors on `gain`: one for each result, or for each singular mode that is kept.
  HostArray mode_gains;
};

/// Turns each frame of a calibrated sensor into its phase, its Zernike terms or a mirror's commands.
///
/// Where the reference is a lamp's, the first `run` takes the pupil from its frame. `enqueue` cannot wait to do so.
class Loop : public Algorithm {
 public:
  using Options = LoopOptions;
  static const Declaration<Options>& declaration();

  Loop(const Device& device, const ArraySpec& frames, const Options& options);
  ~Loop() override;

  /// Sets the integrator to zero.
  void restart() override;
  Report report() const override;
  Metadata metadata(int output, const Metadata& input) const override;

 private:
  std::vector<std::string> inspect() const override;
  void schedule(Queue& queue, const DeviceArrays& inputs, const DeviceArrays& outputs) override;
  void complete(Queue& queue, const DeviceArrays& inputs, const DeviceArrays& outputs) override;
  void stream(const HostArrays& inputs, const HostArrays& outputs) override;
  /// After a first run: whether it has planned anew, for the pupil that those frames show.
  bool adopts_pupil(const DeviceArray& frames);

  struct Plan;
  /// The second is the lamp's, while the first is a star's.
  std::unique_ptr<Plan> plan_, of_lamp_;
};

enum class PupilShape { disc, square };

struct WavefrontSceneOptions {
  int size = 32;
  std::optional<int> frames;
  double d_over_r0 = 20;
  PupilShape pupil = PupilShape::disc;
  double obscuration = 0.3;
  double pitch = 16;
  double rotation = 0;
  double spot_width = 3;
  double photons = 50'000;
  int seed = 1;
  bool spots = false;
  FftBackend fft = FftBackend::vkfft;
};

/// Kolmogorov phase screens over a pupil, their slopes, and what a sensor with square lenslets would show.
class WavefrontScene : public Algorithm {
 public:
  using Options = WavefrontSceneOptions;
  static const Declaration<Options>& declaration();

  explicit WavefrontScene(const Device& device, const Options& options = {});
  ~WavefrontScene() override;

  Report report() const override;

 private:
  void schedule(Queue& queue, const DeviceArrays& inputs, const DeviceArrays& outputs) override;

  struct Plan;
  std::unique_ptr<Plan> plan_;
};

}  // namespace opticl

#pragma once

#include <opticl/fft.hpp>

/// A light field is (V, U, H, W[, C]). A point at (x, y) with disparity d appears in view (v, u) at
/// (x - d (u - uc), y - d (v - vc)), where (vc, uc) is the middle of the grid.
namespace opticl {

enum class FocalMethod { afst, shift_add, fourier_slice };

/// The axes of a grid of views that run backwards, after any transposing.
enum class Flip { rows, columns, both };

struct FocalStackOptions {
  /// By default afst, unless the grid is not square or another option needs shift-add.
  std::optional<FocalMethod> method;
  std::optional<Sweep> disparities;
  /// The radius, in view steps, within which views are used.
  std::optional<double> aperture;
  FftBackend fft = FftBackend::vkfft;
  std::optional<Flip> flip;
  /// The last of two or four channels weighs the others, and is not in the stack.
  bool weights = false;
  /// The grid is stored column by column. A run finds that out where the views show it.
  bool transpose = false;
};

/// Refocuses a light field of uint8, uint16 or float32 to a float32 stack (P, H, W[, C]).
/// One that is too large for the device works through `run` alone, in strips. A run leaves out the views that are
/// black or missing; `enqueue` cannot wait to see them, and leaves out those of the last run.
class FocalStack : public Algorithm {
 public:
  using Options = FocalStackOptions;
  static const Declaration<Options>& declaration();

  FocalStack(const Device& device, const ArraySpec& light_field, const Options& options = {});
  ~FocalStack() override;

  const std::vector<double>& disparities() const;
  int strips() const;
  Report report() const override;
  std::vector<std::string> labels(int output) const override;
  Metadata metadata(int output, const Metadata& input) const override;

 private:
  void schedule(Queue& queue, const DeviceArrays& inputs, const DeviceArrays& outputs) override;
  void complete(Queue& queue, const DeviceArrays& inputs, const DeviceArrays& outputs) override;
  void stream(const HostArrays& inputs, const HostArrays& outputs) override;
  std::vector<std::string> inspect() const override;

  struct Plan;
  std::unique_ptr<Plan> plan_;
};

/// The colours of the top left 2 x 2 pixels.
enum class Bayer { rggb, grbg, gbrg, bggr };

struct LensletOptions {
  HostArray white;
  HostArray dark;
  /// One value or x, y, for a lattice along the pixels. Otherwise it is found in `white`, or else in `like`.
  std::optional<Numbers> pitch;
  std::optional<Numbers> origin;
  std::optional<Bayer> bayer;
  FftBackend fft = FftBackend::vkfft;
  /// Any raw picture from the camera. A job supplies its input.
  HostArray like;
  /// In place of `white`: those of which the nearest to `lens_steps`, a zoom and a focus, is taken.
  PictureLibrary whites;
  std::optional<Numbers> lens_steps;
  /// A hexagonal array as its camera states it: the pitch along x and y, the rotation in radians, and the offset of a
  /// lenslet from the sensor's middle. The picture goes before it.
  std::optional<Numbers> nominal_array;
  /// The first serves where there is no `dark`. With the second the views are developed, unless they stay `linear`.
  std::optional<double> black_level, white_level;
  std::optional<Numbers> white_balance, colour_matrix;
  double gamma = 1;
  bool linear = false;
  /// The lenslets image the main lens's picture. Their patches are found in `like`.
  bool focused = false;
  /// A hexagonal lattice keeps one pixel to a lenslet, with the odd rows half a pixel to the right.
  bool keep_lattice = false;
};

/// Resamples a plenoptic sensor's picture (H, W[, C]) to a float32 light field, with one view to a sensor pixel.
class Lenslet : public Algorithm {
 public:
  using Options = LensletOptions;
  static const Declaration<Options>& declaration();

  Lenslet(const Device& device, const ArraySpec& raw, const Options& options = {});
  ~Lenslet() override;

  Report report() const override;
  Metadata metadata(int output, const Metadata& input) const override;

 private:
  void schedule(Queue& queue, const DeviceArrays& inputs, const DeviceArrays& outputs) override;

  struct Plan;
  std::unique_ptr<Plan> plan_;
};

enum class DepthMethod { sweep, contrast, differences };

struct DepthOptions {
  /// By default sweep; for a focal stack, differences with `aggregate`.
  std::optional<DepthMethod> method;
  std::optional<Interval> disparities;
  std::optional<int> half_width;
  /// Both in m, for metric depth Z: d = disparity_scale (1 / Z - 1 / focus_distance).
  std::optional<double> focus_distance;
  std::optional<double> disparity_scale;
  bool all_in_focus = false;
  bool confidence = false;
  bool depth = false;
  std::optional<double> aperture;
  std::optional<Flip> flip;
  /// For the focus measures: semi-global aggregation and a fit between planes.
  bool aggregate = false;
  bool points = false;
  /// In pixels, for points in metres.
  std::optional<double> focal_length;
  bool transpose = false;
  /// The all-in-focus picture has so many pixels along each of a view's.
  int upscale = 1;
};

/// The disparity (H, W) at the middle of a light field's grid. All methods but sweep also take a focal stack, which
/// is (P, H, W), or (P, H, W, C) with up to four channels, and register its planes first. A run first looks at the
/// views, for the usable ones and for the range of disparities; `enqueue` cannot wait for that, and keeps to the
/// options, whatever a run has found. After a run that found otherwise, its first call plans again.
class Depth : public Algorithm {
 public:
  using Options = DepthOptions;
  static const Declaration<Options>& declaration();

  Depth(const Device& device, const ArraySpec& input, const Options& options = {});
  ~Depth() override;

  std::optional<Interval> range(int output) const override;
  Report report() const override;
  Value value(int output) const override;

 private:
  void schedule(Queue& queue, const DeviceArrays& inputs, const DeviceArrays& outputs) override;
  void complete(Queue& queue, const DeviceArrays& inputs, const DeviceArrays& outputs) override;
  std::vector<std::string> inspect() const override;

  struct Plan;
  std::unique_ptr<Plan> plan_;
};

enum class DisplayLayout { views, quilt, lenticular, side_by_side, anaglyph };

struct SynthesizeOptions {
  DisplayLayout layout = DisplayLayout::views;
  /// Rows and columns of views, or of a quilt's tiles. A lenticular picture has as many in one row.
  std::optional<GridSize> grid;
  /// Between neighbouring views, in the steps that the disparity is counted in.
  std::optional<double> step;
  /// The disparity that lies in the screen.
  double convergence = 0;
  /// Of a lenticular screen, in its pixels.
  std::optional<GridSize> screen;
  std::optional<double> lens_pitch;
  double slant = 0;
  double phase = 0;
  bool views = false;
};

/// New views from a picture (H, W[, C]) and its disparity, which may be a whole number of times smaller.
class Synthesize : public Algorithm {
 public:
  using Options = SynthesizeOptions;
  static const Declaration<Options>& declaration();

  Synthesize(const Device& device, const std::vector<ArraySpec>& inputs, const Options& options = {});
  ~Synthesize() override;

  Report report() const override;

 private:
  void schedule(Queue& queue, const DeviceArrays& inputs, const DeviceArrays& outputs) override;

  struct Plan;
  std::unique_ptr<Plan> plan_;
};

enum class MicroscopeModel { ray, wave };
/// How a view's pixels lie on the lenslets: those of a square array, or of a hexagonal one as it is or resampled to
/// squares.
enum class LensletLayout { square, staggered, resampled };

struct DeconvolveOptions {
  /// In um from the native focal plane, rising with disparity.
  std::optional<Sweep> depths;
  int iterations = 30;
  /// Of the objective, and of the lenslets in um.
  std::optional<double> na, magnification, pitch;
  double index = 1.33;
  /// Of the objective's pupil, in view steps.
  std::optional<double> pupil_radius;
  /// By default wave, where the next two are known: in nm, and the others in mm.
  std::optional<MicroscopeModel> model;
  std::optional<double> wavelength, lenslet_focal_length, sensor_distance;
  /// The voxels along a lenslet; by default 3 for the wave model.
  std::optional<int> oversample;
  /// The sensor's pixels along a lenslet; by default as many as there are views.
  std::optional<double> lenslet_pixels;
  LensletLayout lenslets = LensletLayout::square;
  bool flat_fielded = false;
  /// A measured response in place of a model: (P, S, S, h, w), the sensor about a lenslet for a point in each of its
  /// voxels; or (P, h, w) for one that is the same everywhere, whose input is one picture.
  HostArray psf;
  FftBackend fft = FftBackend::vkfft;
};

/// A float32 volume (P, H, W[, C]) from a microscope's light field, by Richardson-Lucy iterations. One that is too
/// large for the device works through `run` alone, in strips.
class Deconvolve : public Algorithm {
 public:
  using Options = DeconvolveOptions;
  static const Declaration<Options>& declaration();

  Deconvolve(const Device& device, const ArraySpec& light_field, const Options& options);
  ~Deconvolve() override;

  Report report() const override;
  std::vector<std::string> labels(int output) const override;
  Metadata metadata(int output, const Metadata& input) const override;

 private:
  void schedule(Queue& queue, const DeviceArrays& inputs, const DeviceArrays& outputs) override;
  void complete(Queue& queue, const DeviceArrays& inputs, const DeviceArrays& outputs) override;
  void stream(const HostArrays& inputs, const HostArrays& outputs) override;
  std::vector<std::string> inspect() const override;

  struct Plan;
  std::unique_ptr<Plan> plan_;
};

struct LightFieldSceneOptions {
  GridSize views{9, 9};
  GridSize size{256, 256};
  double max_disparity = 1;
  double noise = 0;
  bool grey = false;
  int seed = 1;
  bool raw = false;
  bool white = false;
};

/// Renders a uint8 light field of layers that hide each other, and the true disparity of its centre view.
class LightFieldScene : public Algorithm {
 public:
  using Options = LightFieldSceneOptions;
  static const Declaration<Options>& declaration();

  explicit LightFieldScene(const Device& device, const Options& options = {});

 private:
  void schedule(Queue& queue, const DeviceArrays& inputs, const DeviceArrays& outputs) override;

  Options options_;
  DeviceArray layers_;
  Kernel render_views_;
  Kernel render_disparity_;
  Kernel render_sensor_;
};

}  // namespace opticl

#pragma once

#include <opticl/algorithm.hpp>
#include <opticl/scene.hpp>
#include <opticl/tiles.hpp>

namespace opticl {

enum class MatchMethod { sgm, grow };

/// What `match` and `dem` share.
struct MatcherOptions {
  MatchMethod method = MatchMethod::sgm;
  bool fill = false;
  int speckle = 100;

  int paths = 8;
  int p1 = 16;
  int p2 = 160;

  int template_size = 11;
  int window = 25;
  int step = 4;
  double threshold = 0.7;
  int border = 0;
  int downsample = 1;
  bool least_squares = false;
  /// Rows of left x, left y, right x and right y, or those of an e-foto seeds file. Otherwise seeds are found.
  HostArray seeds;
  /// Otherwise sgm searches a range of over 256 disparities from coarse to fine.
  bool exhaustive = false;
};

struct MatchOptions : MatcherOptions {
  std::optional<Interval> disparities;
  bool confidence = false;
  bool parallax = false;
  /// With it, the pair is rectified first, and all outputs are on the rectified left picture's pixels.
  std::optional<StereoRig> calibration;
  bool depth = false, points = false, rectified = false;
  bool isotropic = false;
  bool fisheye = false;
};

/// The disparity (H, W) of a left and a right picture (H, W[, C]): left (x, y) shows what right (x - d, y) does.
/// `grow` waits for the device now and then, to see whether its fronts have stopped. A pair that is too large for the
/// device works through `run` alone.
class Match : public Algorithm {
 public:
  using Options = MatchOptions;
  static const Declaration<Options>& declaration();

  Match(const Device& device, const std::vector<ArraySpec>& pictures, const Options& options = {});
  ~Match() override;

  Report report() const override;
  Metadata metadata(int output, const Metadata& input) const override;
  std::optional<Interval> range(int output) const override;
  Value value(int output) const override;

 private:
  void schedule(Queue& queue, const DeviceArrays& inputs, const DeviceArrays& outputs) override;
  void stream(const HostArrays& inputs, const HostArrays& outputs) override;
  /// Refuses a pair in which nothing matched.
  std::vector<std::string> inspect() const override;

  struct Plan;
  std::unique_ptr<Plan> plan_;
};

struct DemOptions : MatcherOptions {
  Scene project;
  std::optional<double> resolution;
  std::optional<std::string> crs;
  /// Such as "1-2,2-3", by key or by name.
  std::optional<std::string> pairs;
  /// These replace the project's values: mm, um, mm, and the coefficients of Camera::radial.
  std::optional<double> focal_length;
  std::optional<double> pixel_size;
  std::optional<Numbers> principal_point;
  std::optional<Numbers> radial;
  double min_confidence = 0.03;
  bool points = false;
  bool ortho = false;
  bool hillshade = false;
  bool confidence = false;
  /// Where the ground is, in the heights' unit; and west, south, east and north in the system's.
  std::optional<Interval> heights;
  std::optional<Numbers> bounds;
  /// egm96, egm2008 or a grid's file; "true" is the first.
  std::optional<std::string> geoid;
  /// In m; 0 for that of the pictures.
  std::optional<double> ortho_resolution;
  /// Takes utm_offsets as topocentric.
  bool topocentric = false;
  /// For the job, which reads the project.
  std::optional<std::string> images;
  bool mesh = false;
  /// As Orient's. With any of these, or with photographs that have no poses, the project is oriented first.
  std::optional<ControlPoints> gcp;
  std::optional<std::string> check_points;
  std::optional<Numbers> gps_accuracy;
  /// For the job, which reads the project: a file for each picture with commas between them, or the masks' folder.
  std::optional<std::string> masks, rpc;
  /// Its heights are above the geoid, unless it says that they are ellipsoidal.
  std::optional<Raster> initial_dem;
  bool terrain = false;
  /// In m.
  double widest_object = 60;
};

/// A grid of heights from oriented photographs. It takes no arrays: the grid's size depends on the photographs, so
/// planning matches them coarsely. A run works through tiles of ground, and waits for the device as it goes.
class Dem : public Algorithm, public Tiled {
 public:
  using Options = DemOptions;
  static const Declaration<Options>& declaration();

  Dem(const Device& device, const Options& options);
  ~Dem() override;

  Report report() const override;
  Metadata metadata(int output, const Metadata& input) const override;
  Value value(int output) const override;

  int tile_count() const override;
  std::string signature() const override;
  std::function<TileResult(int tile)> worker(const Device& device) const override;
  int workers(const Device& device) const override;
  void absorb(int tile, const TileResult& result) override;
  TileResult late_pieces(int tile) const override;

 private:
  /// Refuses photographs in which nothing matched.
  std::vector<std::string> inspect() const override;
  void stream(const HostArrays& inputs, const HostArrays& outputs) override;
  void schedule(Queue& queue, const DeviceArrays& inputs, const DeviceArrays& outputs) override;

  struct Plan;
  std::unique_ptr<Plan> plan_;
};

struct StereoSceneOptions {
  GridSize size{480, 640};
  Interval disparities{0, 63};
  bool smooth = false;
  double rise = 0;
  double noise = 2;
  int seed = 1;
  bool road = false;
};

/// A pair of uint8 pictures of rolling ground behind floating discs, and their disparity.
class StereoScene : public Algorithm {
 public:
  using Options = StereoSceneOptions;
  static const Declaration<Options>& declaration();

  explicit StereoScene(const Device& device, const Options& options = {});

 private:
  void schedule(Queue& queue, const DeviceArrays& inputs, const DeviceArrays& outputs) override;

  Options options_;
  Kernel render_;
};

struct AerialSceneOptions {
  int size = 768;
  int photographs = 3;
  double heading = 20;
  double overlap = 0.6;
  double relief = 100;
  double radial = 0;
  int seed = 1;
  int strips = 1;
  /// In m: of each reading, and of the heights over the whole flight.
  double gps_noise = 0;
  double gps_drift = 0;
};

/// A strip of photographs (N, H, W) of known terrain. The first output's value is their Scene, without pictures.
class AerialScene : public Algorithm {
 public:
  using Options = AerialSceneOptions;
  static const Declaration<Options>& declaration();

  explicit AerialScene(const Device& device, const Options& options = {});
  ~AerialScene() override;

  Metadata metadata(int output, const Metadata& input) const override;
  Value value(int output) const override;
  /// The true height at an easting and a northing.
  double height_at(double x, double y) const;

 private:
  void schedule(Queue& queue, const DeviceArrays& inputs, const DeviceArrays& outputs) override;

  struct Plan;
  std::unique_ptr<Plan> plan_;
};

}  // namespace opticl

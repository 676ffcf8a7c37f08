#pragma once

#include <opticl/algorithm.hpp>
#include <opticl/raster.hpp>

namespace opticl {

struct HullOptions {
  /// These three must all hold for a pixel. With none of them, any band that is not zero selects it.
  /// Colours are (N, bands).
  HostArray colours;
  std::optional<std::string> where;
  Raster mask;
  double tolerance = 0;
  bool per_class = false;
  int max_classes = 256;
  /// The raster's own, for its nodata values.
  Metadata metadata;
  bool save_mask = false;
  bool filled = false;
  bool overlay = false;
};

/// The convex hull of the selected pixels of a raster (H, W[, bands]). `polygons_of` reads the first output.
/// Through `run`, any size streams in strips.
class Hull : public Algorithm {
 public:
  using Options = HullOptions;
  static const Declaration<Options>& declaration();

  Hull(const Device& device, const ArraySpec& raster, const Options& options = {});
  ~Hull() override;

  Report report() const override;
  Metadata metadata(int output, const Metadata& input) const override;
  void run_raster(const Raster& raster, const HostArrays& outputs) override;

 private:
  void schedule(Queue& queue, const DeviceArrays& inputs, const DeviceArrays& outputs) override;
  void stream(const HostArrays& inputs, const HostArrays& outputs) override;
  /// Refuses a raster that had too many classes.
  std::vector<std::string> inspect() const override;

  struct Plan;
  std::unique_ptr<Plan> plan_;
};

/// Convex hulls in band space, Gaussian maximum likelihood, a random forest, and k-means clusters.
enum class ClassMethod { hull, likelihood, forest, kmeans };

struct ClassifyOptions {
  Training training;
  std::optional<std::string> class_field;
  /// Counted from 1; by default all.
  std::optional<Numbers> bands;
  double trim = 0;
  double margin = 0;
  /// The raster's own, for its nodata values and its place.
  Metadata metadata;
  /// By default the model's, or else a forest; or hulls, with `trim` or `margin`.
  std::optional<ClassMethod> method;
  Training validation;
  /// The bytes of a saved model.
  HostArray model;
  double regularisation = 0.01;
  int trees = 100;
  int clusters = 8;
  int samples = 20'000;
  int seed = 1;
  bool confidence = false;
  bool save_model = false;
  /// The radius of the square whose pixels vote together.
  int smooth = 0;
  bool probabilities = false;
};

/// Gives each pixel of a raster (H, W[, bands]) a class, or 0 if it has none; where 0 is a class, the type's largest
/// value. Without a model each run first trains on its own raster, and then `enqueue` waits for the device, as it does
/// to validate.
class Classify : public Algorithm {
 public:
  using Options = ClassifyOptions;
  static const Declaration<Options>& declaration();

  Classify(const Device& device, const ArraySpec& raster, const Options& options);
  ~Classify() override;

  /// The bytes of the model's file, after a run. It is also the attachment of the output `model`.
  HostArray model() const;

  Report report() const override;
  Metadata metadata(int output, const Metadata& input) const override;
  Value value(int output) const override;
  std::optional<Interval> range(int output) const override;
  void run_raster(const Raster& raster, const HostArrays& outputs) override;

 private:
  void schedule(Queue& queue, const DeviceArrays& inputs, const DeviceArrays& outputs) override;
  void stream(const HostArrays& inputs, const HostArrays& outputs) override;
  std::vector<std::string> inspect() const override;

  struct Plan;
  std::unique_ptr<Plan> plan_;
};

struct LandSceneOptions {
  GridSize size{512, 512};
  int bands = 4;
  int seed = 1;
};

/// A uint8 raster (H, W, bands) of a lake, woods, fields and a town, with its classes and some training patches.
class LandScene : public Algorithm {
 public:
  using Options = LandSceneOptions;
  static const Declaration<Options>& declaration();

  explicit LandScene(const Device& device, const Options& options = {});

  Metadata metadata(int output, const Metadata& input) const override;

 private:
  void schedule(Queue& queue, const DeviceArrays& inputs, const DeviceArrays& outputs) override;

  Options options_;
  Kernel render_;
};

}  // namespace opticl

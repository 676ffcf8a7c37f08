#pragma once

#include "algorithms/lightfield/light_field.hpp"

namespace opticl::microscope {

/// Richardson-Lucy iterations on one model, planned for one light field.
class Solver {
 public:
  virtual ~Solver() = default;
  virtual void enqueue(Queue& queue, const DeviceArray& views, const DeviceArray& volume) const = 0;
  /// Leaves out the views that proved dark, if it takes those for missing.
  virtual void use_only(Queue& /*queue*/, const ViewMask& /*usable*/) {}
};

/// What a model says before it is planned.
struct Model {
  /// Of a plane of the volume: its rows and columns.
  GridSize plane;
  /// The voxels along a lenslet.
  int oversample = 1;
  ViewMask views;
  /// The rows of a view that a voxel's light spreads by either way; negative if it cannot work in strips.
  int reach = -1;
  /// The sizes of its buffers, and its solver, for a light field that may be a strip of the whole.
  std::function<std::vector<std::int64_t>(const LightField&)> scratch_bytes;
  std::function<std::unique_ptr<Solver>(const Device&, const LightField&)> plan;
};

inline double sensor_distance_of(const DeconvolveOptions& options) {
  return 1000 * options.sensor_distance.value_or(options.lenslet_focal_length.value());
}

/// In view steps.
double pupil_radius_of(const LightField& field, const DeconvolveOptions& options);

Model ray_model(const LightField& field, const DeconvolveOptions& options, const Numbers& depths);
Model wave_model(const Device& device, const LightField& field, const DeconvolveOptions& options,
                 const Numbers& depths);
/// From a `psf` with five axes, and with three.
Model measured_model(const LightField& field, const DeconvolveOptions& options);
Model convolution_model(const LightField& field, const DeconvolveOptions& options);

/// Of the step before, for an iteration that is counted from 0.
inline float momentum_at(int iteration) { return static_cast<float>(iteration) / static_cast<float>(iteration + 3); }

/// The share of a pixel's light that always counts as explained. The flat start has no scale to compare with.
inline float least_explained_at(int iteration) { return iteration == 0 ? 0 : 1e-3F; }

}  // namespace opticl::microscope

#include <cmath>
#include <opticl/fail.hpp>

#include "algorithms/common/records.hpp"
#include "algorithms/microscope/rays.hpp"
#include "algorithms/microscope/solver.hpp"

namespace opticl::microscope {
namespace {

/// The views within the pupil: each one's place in the grid, and the pixels that it moves by for a um of depth.
struct Pupil {
  std::vector<int> places;
  std::vector<std::array<double, 2>> tangents;
};

class RaySolver : public Solver {
 public:
  RaySolver(const Device& device, const LightField& field, const Pupil& pupil, const Numbers& depths, int iterations)
      : places_(pupil.places),
        iterations_(iterations),
        rays_(device, field, pupil.tangents, depths),
        sources_(put_records(device, places_)),
        measured_(
            device.allocate(DType::float32, {static_cast<int>(places_.size()), field.height, field.row_values()})),
        ratios_(device.allocate(measured_.spec())),
        coverage_(
            device.allocate(DType::float32, {static_cast<int>(depths.size()), field.height, field.row_values()})) {
    const Program program = device.program("microscope/deconvolve.cl", {{"SOURCE", field.dtype}});
    take_ = program.kernel("take_views", {128});
    start_ = program.kernel("start_flat", {128});
  }

  void enqueue(Queue& queue, const DeviceArray& views, const DeviceArray& volume) const override {
    const int values = measured_.shape()[1] * measured_.shape()[2];
    queue.launch(take_, {values, measured_.shape()[0]}, views, sources_, values, measured_, ratios_);
    rays_.backproject(queue, ratios_, coverage_);
    queue.launch(start_, {values, coverage_.shape()[0]}, volume, values);
    for (int i = 0; i < iterations_; ++i) {
      rays_.project(queue, volume, ratios_, Rays::Update::divide, measured_);
      rays_.backproject(queue, ratios_, volume, Rays::Update::multiply, coverage_);
    }
  }

  void use_only(Queue& queue, const ViewMask& usable) override {
    std::vector<int> sources = places_;
    for (int& view : sources) view = usable[view] ? view : -1;
    queue.upload(HostArray::of(sources).reshaped(sources_.shape()), sources_);
  }

 private:
  std::vector<int> places_;
  int iterations_;
  Rays rays_;
  DeviceArray sources_, measured_, ratios_, coverage_;
  Kernel take_, start_;
};

}  // namespace

Model ray_model(const LightField& field, const DeconvolveOptions& options, const Numbers& depths) {
  const double radius = pupil_radius_of(field, options), voxel = options.pitch.value() / options.magnification.value();
  const double sine_per_step = options.na.value() / options.index / radius;
  Model model{{field.height, field.width}};
  Pupil pupil;
  double steepest = 0;
  for (int view = 0; view < field.views(); ++view) {
    // By Abbe's sine condition.
    const auto [u, v] = field.place_of(view);
    const double sine = std::hypot(u, v) * sine_per_step;
    model.views.push_back(std::hypot(u, v) <= radius);
    if (!model.views.back()) continue;
    const double per_step = sine_per_step / std::sqrt(1 - sine * sine) / voxel;
    pupil.tangents.push_back({u * per_step, v * per_step});
    pupil.places.push_back(view);
    steepest = std::max(steepest, std::abs(v) * per_step);
  }
  if (pupil.places.size() < 2)
    refuse("the pupil holds {} view(s), and a volume needs several; see `pupil-radius`", pupil.places.size());
  model.reach = static_cast<int>(
      std::min(steepest * std::max(std::abs(depths.front()), std::abs(depths.back())) + 1, 1.0 * field.height));
  model.scratch_bytes = [views = std::ssize(pupil.places), planes = std::ssize(depths)](const LightField& part) {
    const std::int64_t plane = std::int64_t{4} * part.height * part.row_values();
    return std::vector{views * plane, views * plane, planes * plane, 32 * views * planes};
  };
  model.plan = [=, iterations = options.iterations](const Device& device, const LightField& part) {
    return std::make_unique<RaySolver>(device, part, pupil, depths, iterations);
  };
  return model;
}

}  // namespace opticl::microscope

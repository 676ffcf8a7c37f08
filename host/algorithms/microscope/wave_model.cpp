#include <cmath>
#include <numbers>
#include <numeric>
#include <opticl/fail.hpp>
#include <opticl/integers.hpp>

#include "algorithms/common/records.hpp"
#include "algorithms/microscope/response.hpp"

namespace opticl::microscope {
namespace {

/// The lenslets that a work-item may have each way, beyond the last.
constexpr int widest_item = 8;

/// As microscope/sparse.cl describes it.
struct Planes {
  int columns, rows, view_columns, pitch, values, first;
};

struct Tap {
  int offset;
  float weight;
};

/// A response between the views that are used, each with its place in the grid.
struct Sampling {
  Response response;
  std::vector<int> sources;
  bool staggered = false;
  int reach = 0;
  /// Of each depth's smoothing, in voxels.
  std::vector<float> radii;

  int voxels() const { return response.planes * response.oversample * response.oversample; }

  /// Neighbouring rows and planes share their margins.
  Planes planes_of(const LightField& field) const {
    const int columns = field.width + (staggered ? (field.height - 1) / 2 : 0);
    const int pitch = round_up(columns + reach, widest_item);
    const std::int64_t values = std::int64_t{pitch} * (field.height + reach + 1);
    return {columns,
            field.height,
            field.width,
            pitch,
            static_cast<int>(std::min<std::int64_t>(values, 1 << 30)),
            (reach + 1) * pitch};
  }
  ArraySpec spec_of(const Planes& planes, int count) const {
    return {DType::float32, {count + 1 + divide_up(widest_item * planes.pitch, planes.values), planes.values}};
  }
};

/// Each plane's taps, one plane after another.
struct Taps {
  DeviceArray taps, starts;
};

Taps taps_of(const Device& device, const Sampling& sampling, const Planes& planes, bool to_views) {
  const auto& rays = sampling.response.rays;
  std::vector<int> starts((to_views ? sampling.sources.size() : sampling.voxels()) + 1);
  for (const Ray& ray : rays) ++starts[(to_views ? ray.view : ray.voxel) + 1];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  std::vector<Tap> taps(rays.size());
  std::vector<int> next = starts;
  for (const Ray& ray : rays) {
    const int step = ray.y * planes.pitch + ray.x;
    taps[next[to_views ? ray.view : ray.voxel]++] = {
        to_views ? ray.voxel * planes.values - step : ray.view * planes.values + step, ray.share};
  }
  // Those from one plane then follow each other, and find it in the cache.
  for (std::size_t plane = 0; plane + 1 < starts.size() && !to_views; ++plane)
    std::ranges::sort(taps.begin() + starts[plane], taps.begin() + starts[plane + 1], {}, &Tap::offset);
  return {put_records(device, taps), put_records(device, starts)};
}

class SparseSolver : public Solver {
 public:
  SparseSolver(const Device& device, const LightField& field, const Sampling& sampling, int iterations)
      : planes_(sampling.planes_of(field)),
        channels_(field.channels),
        oversample_(sampling.response.oversample),
        iterations_(iterations),
        item_{device.tuned("deconvolve.columns", 1) < widest_item ? 1 : widest_item,
              std::min(device.tuned("deconvolve.rows", 8), widest_item)},
        program_(device.program(
            "microscope/sparse.cl",
            {{"SOURCE", field.dtype}, {"CHANNELS", channels_}, {"COLUMNS", item_[0]}, {"ROWS", item_[1]}})),
        sources_(put_records(device, sampling.sources)),
        radii_(device.put(HostArray::of(sampling.radii))) {
    const ArraySpec views = sampling.spec_of(planes_, sources_.shape()[0]),
                    voxels = sampling.spec_of(planes_, sampling.voxels());
    if (std::max(views.count(), voxels.count()) >> 31)
      refuse("the volume exceeds the limit of 2^31 voxels at once; lower `oversample`, or `memory` for strips");
    forward_ = taps_of(device, sampling, planes_, true);
    backward_ = taps_of(device, sampling, planes_, false);
    for (DeviceArray* array : {&measured_, &ratios_}) device.compute().fill(*array = device.allocate(views));
    for (DeviceArray* array : {&coverage_, &voxels_, &ahead_, &pulls_})
      device.compute().fill(*array = device.allocate(voxels));
  }

  void enqueue(Queue& queue, const DeviceArray& views, const DeviceArray& volume) const override {
    const Extent all_views{planes_.columns, planes_.rows, sources_.shape()[0]};
    const Extent all_voxels{planes_.columns, planes_.rows, backward_.starts.shape()[0] - 1};
    const std::array size{volume.shape()[2], volume.shape()[1]};
    const auto kernel = [&](const char* name) { return program_.kernel(name, {32, 4}); };
    for (int channel = 0; channel < channels_; ++channel) {
      queue.launch(kernel("take_lenslets"), all_views, views, sources_, planes_, channel, measured_, ratios_);
      gather(queue, backward_, ratios_, coverage_);
      queue.launch(kernel("start_voxels"), all_voxels, planes_, coverage_, voxels_, ahead_);
      for (int i = 0; i < iterations_; ++i) {
        gather(queue, forward_, ahead_, ratios_, measured_, least_explained_at(i));
        gather(queue, backward_, ratios_, pulls_);
        queue.launch(kernel("step_voxels"), all_voxels, planes_, ahead_, coverage_, pulls_);
        queue.launch(kernel("advance_voxels"), costing(300 + 60.0 * oversample_ * oversample_, all_voxels), planes_,
                     pulls_, oversample_, radii_, momentum_at(i), voxels_, ahead_);
      }
      queue.launch(kernel("write_volume"), costing(400, {size[0], size[1], volume.shape()[0]}), planes_, voxels_,
                   oversample_, size, channel, volume);
    }
  }

 private:
  void gather(Queue& queue, const Taps& taps, const DeviceArray& from, const DeviceArray& to,
              const DeviceArray& measured = {}, float least_explained = 0) const {
    const int count = taps.starts.shape()[0] - 1;
    const double each = (10 + 8.0 * item_[0] * item_[1]) * taps.taps.shape()[0] / count + 60.0 * item_[0] * item_[1];
    queue.launch(program_.kernel("gather_taps", item_[0] == 1 ? Extent{32, 2} : Extent{1}),
                 costing(each, {divide_up(planes_.columns, item_[0]), divide_up(planes_.rows, item_[1]), count}), from,
                 taps.taps, taps.starts, planes_, measured, least_explained, to);
  }

  Planes planes_;
  int channels_, oversample_, iterations_;
  /// The columns and rows of lenslets that a work-item has.
  std::array<int, 2> item_;
  Program program_;
  Taps forward_, backward_;
  DeviceArray sources_, radii_, measured_, ratios_, coverage_, voxels_, ahead_, pulls_;
};

/// Leaves out the views that an even scene would hardly light, and scales the rest so that the planes add up to a view.
void choose_views(Sampling& sampling, int views, bool flat_fielded) {
  // Dividing by a white picture brightens the dim views, and their noise.
  const double least_light = flat_fielded ? 0.3 : 0.03;
  Numbers white(views);
  for (const Ray& ray : sampling.response.rays) white[ray.view] += double{ray.share} / sampling.voxels();
  const double brightest = std::ranges::max(white);
  std::vector<int> numbers(views, -1);
  for (int view = 0; view < views; ++view) {
    if (white[view] < least_light * brightest) continue;
    numbers[view] = static_cast<int>(sampling.sources.size());
    sampling.sources.push_back(view);
  }
  std::erase_if(sampling.response.rays, [&](const Ray& ray) { return numbers[ray.view] < 0; });
  for (Ray& ray : sampling.response.rays) {
    ray.share /= static_cast<float>(flat_fielded ? white[ray.view] : brightest);
    ray.view = numbers[ray.view];
    sampling.reach = std::max({sampling.reach, std::abs(ray.x), std::abs(ray.y)});
  }
}

/// A depth whose light stays within about a lenslet is smoothed over half of one.
std::vector<float> smoothing_radii(const Response& response) {
  constexpr double resolving_spread = 1;
  const int oversample = response.oversample;
  Numbers squares(response.planes), light(response.planes);
  for (const Ray& ray : response.rays) {
    squares[ray.voxel / (oversample * oversample)] += ray.share * static_cast<double>(ray.x * ray.x + ray.y * ray.y);
    light[ray.voxel / (oversample * oversample)] += ray.share;
  }
  std::vector<float> radii;
  for (int plane = 0; plane < response.planes; ++plane) {
    const double nearness = std::fmax(1 - std::sqrt(squares[plane] / light[plane]) / resolving_spread, 0);
    radii.push_back(static_cast<float>(1 + nearness * (oversample - 1) / 2));
  }
  return radii;
}

Model sparse_model(const LightField& field, const DeconvolveOptions& options, Response response) {
  const auto sampling = std::make_shared<Sampling>(
      Sampling{std::move(response), {}, options.lenslets == LensletLayout::staggered && field.height > 2});
  sampling->radii = smoothing_radii(sampling->response);
  choose_views(*sampling, field.views(), options.flat_fielded);
  const int oversample = sampling->response.oversample;
  const double rows = sampling->staggered ? (field.height - 1) * std::numbers::sqrt3 / 2 + 1 : field.height;
  Model model{{static_cast<int>(rows * oversample), field.width * oversample},
              oversample,
              ViewMask(field.views()),
              sampling->staggered ? -1 : sampling->reach};
  for (const int view : sampling->sources) model.views[view] = true;
  model.scratch_bytes = [=](const LightField& part) {
    const Planes planes = sampling->planes_of(part);
    const std::int64_t views = sampling->spec_of(planes, static_cast<int>(sampling->sources.size())).bytes();
    const std::int64_t voxels = sampling->spec_of(planes, sampling->voxels()).bytes();
    const std::int64_t taps = std::ssize(sampling->response.rays) * std::int64_t{sizeof(Tap)} +
                              std::int64_t{8} * (sampling->voxels() + part.views());
    return std::vector{views, views, voxels, voxels, voxels, voxels, taps, taps};
  };
  model.plan = [=, iterations = options.iterations](const Device& device, const LightField& part) {
    return std::make_unique<SparseSolver>(device, part, *sampling, iterations);
  };
  return model;
}

}  // namespace

Model wave_model(const Device& device, const LightField& field, const DeconvolveOptions& options,
                 const Numbers& depths) {
  constexpr int usual_oversample = 3;
  return sparse_model(field, options,
                      wave_response(device, field, options, depths, options.oversample.value_or(usual_oversample)));
}

Model measured_model(const LightField& field, const DeconvolveOptions& options) {
  return sparse_model(field, options, measured_response(field, options.psf));
}

}  // namespace opticl::microscope

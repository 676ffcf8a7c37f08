#include "algorithms/microscope/response.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <cstring>
#include <numbers>
#include <numeric>
#include <opticl/fail.hpp>

#include "runtime/disk_cache.hpp"

namespace opticl::microscope {
namespace {

constexpr double kept_light = 0.97;
constexpr std::size_t most_rays = 1 << 26;
/// In lenslets, beyond the cone of rays.
constexpr double diffraction_margin = 2.5;
constexpr int furthest_reach = 127;
constexpr double whole_turn = 2 * std::numbers::pi;

/// Lengths are in um, or else in the lenslets' pitch.
class WaveOptics {
 public:
  WaveOptics(const Device& device, int views, const DeconvolveOptions& options)
      : device_(device),
        program_(device.program("microscope/response.cl")),
        views_(views),
        hexagonal_(options.lenslets == LensletLayout::staggered),
        lenslet_(options.pitch.value() / options.magnification.value()),
        widest_(std::asin(options.na.value() / options.index)),
        wave_number_(whole_turn * options.index / (options.wavelength.value() / 1000)),
        span_(hexagonal_ ? 2 / std::numbers::sqrt3 : 1) {
    // The turns of phase across a lenslet: of the steepest ray, and from one view to the next.
    const double steepest = wave_number_ * std::sin(widest_) * lenslet_ / whole_turn;
    const double fresnel_length = std::pow(*options.pitch, 2) / (*options.wavelength / 1000);
    const double distance = sensor_distance_of(options);
    const double per_view = fresnel_length / distance / options.lenslet_pixels.value_or(views);
    const double defocus = fresnel_length * (1 / distance - 1 / (1000 * options.lenslet_focal_length.value()));
    const double samples = span_ * (2 * steepest + per_view * views + std::abs(defocus) * span_) + 2;
    if (samples > 512)
      refuse(
          "these optics give a lenslet {:.0f} fringes; check the units of `wavelength`, `pitch` and "
          "`lenslet-focal-length`",
          samples / 2);
    samples_ = std::max(static_cast<int>(samples), 16);
    radial_step_ = 1 / (16 * std::max(steepest, 1.0));
    std::vector<Complex> turns;
    for (int i = 0; i < samples_ * 2 * views; ++i) {
      const auto [sample, place] = std::div(i, 2 * views);
      const double inside = span_ * ((sample + 0.5) / samples_ - 0.5);
      turns.emplace_back(
          std::polar(1.0, whole_turn * inside * (defocus * inside - per_view * (place + 0.5 - views)) / 2));
    }
    turns_ = device.put(HostArray::of(turns));
  }

  void add_plane(Response& response, int plane, double depth) const {
    const double reach = (std::abs(depth) * std::tan(widest_) / lenslet_ + diffraction_margin) * span_;
    if (reach > furthest_reach)
      refuse("a point at {} um spreads over {:.0f} lenslets each way, and the limit is {}; narrow `depths`", depth,
             reach, furthest_reach);
    const int side = 2 * static_cast<int>(reach) + 1, lenslets = side * side, oversample = response.oversample;
    const DeviceArray field = focused(depth, side);
    const DeviceArray apertures = device_.allocate(DType::complex64, {lenslets, samples_, samples_});
    const DeviceArray rows = device_.allocate(DType::complex64, {lenslets, samples_, 2 * views_});
    const DeviceArray light = device_.allocate(DType::float32, {lenslets, views_, views_});
    const std::array down{hexagonal_ ? 0.5F : 0, hexagonal_ ? std::numbers::sqrt3_v<float> / 2 : 1};
    Queue& queue = device_.compute();
    for (int voxel = 0; voxel < oversample * oversample; ++voxel) {
      const auto [row, column] = std::div(voxel, oversample);
      const std::array point{static_cast<float>((column + 0.5) / oversample - 0.5),
                             static_cast<float>((row + 0.5) / oversample - 0.5)};
      queue.launch(program_.kernel("sample_apertures"), costing(150, {std::int64_t{samples_} * samples_, lenslets}),
                   field, field.shape()[0], static_cast<float>(radial_step_), side, samples_, static_cast<float>(span_),
                   down, point, apertures);
      queue.launch(program_.kernel("transform_rows"),
                   costing(30.0 * samples_, {std::int64_t{2} * views_ * samples_, lenslets}), apertures, turns_,
                   samples_, 2 * views_, rows);
      queue.launch(program_.kernel("transform_columns"),
                   costing(120.0 * samples_, {std::int64_t{views_} * views_, lenslets}), rows, turns_, samples_,
                   2 * views_, light);
      const HostArray fetched = queue.fetch(light);
      response.add(plane * oversample * oversample + voxel, fetched.values<float>(), side);
    }
  }

 private:
  /// The amplitude on the lenslets, by the distance from the point's image.
  DeviceArray focused(double depth, int side) const {
    const double furthest = side + 2;
    const int radii = static_cast<int>(furthest / radial_step_);
    const double phase = wave_number_ * (std::abs(depth) + furthest * lenslet_) * widest_;
    const int angles = 64 + static_cast<int>(phase);
    DeviceArray field = device_.allocate(DType::complex64, {radii});
    device_.compute().launch(program_.kernel("focus_point"), costing(800.0 * angles, {radii}), radii, angles,
                             static_cast<float>(widest_), static_cast<float>(wave_number_ * lenslet_ * radial_step_),
                             static_cast<float>(wave_number_ * depth), field);
    return field;
  }

  Device device_;
  Program program_;
  int views_, samples_ = 0;
  bool hexagonal_;
  /// A lenslet's width in the specimen, the objective's half angle, and the side of a square that holds a lenslet.
  double lenslet_, widest_, wave_number_, span_, radial_step_ = 0;
  DeviceArray turns_;
};

}  // namespace

void Response::add(int voxel, std::span<const float> light, int side) {
  // A histogram of the light by the values' first bits finds the faintest that is kept, without sorting.
  constexpr int dropped_bits = 20;
  const auto bin_of = [](float value) {
    return value > 0 && std::isfinite(value) ? std::bit_cast<std::uint32_t>(value) >> dropped_bits : 0;
  };
  Numbers bins(1 << (31 - dropped_bits));
  for (const float value : light) bins[bin_of(value)] += bin_of(value) > 0 ? value : 0;
  const double total = std::accumulate(bins.begin(), bins.end(), 0.0);
  std::size_t faintest = bins.size();
  double kept = 0;
  while (faintest > 1 && kept < kept_light * total) kept += bins[--faintest];
  const int views = static_cast<int>(light.size()) / (side * side);
  for (int i = 0; i < std::ssize(light); ++i) {
    if (bin_of(light[i]) >= faintest)
      rays.push_back({voxel, i % views, i / views % side - side / 2, i / views / side - side / 2,
                      static_cast<float>(light[i] / kept)});
  }
  if (rays.size() > most_rays)
    refuse("the point-spread function has over 2^26 values; lower `oversample`, or take fewer `depths`");
}

Response wave_response(const Device& device, const LightField& field, const DeconvolveOptions& options,
                       const Numbers& depths, int oversample) {
  if (field.grid_rows != field.grid_columns || field.grid_rows < 2)
    refuse("the wave model needs the square grid of views that `lenslet` gives, and this is {}x{}", field.grid_rows,
           field.grid_columns);
  Response response{static_cast<int>(depths.size()), oversample};
  const DiskCache cache = DiskCache::standard();
  const std::string key =
      fmt::format("wave response, method 1: {} {} {} {} {} {} {} {} {} {} {} {} {}", driver_key(device.info()),
                  sensor_distance_of(options), field.grid_rows, options.na.value(), options.magnification.value(),
                  options.pitch.value(), options.index, options.wavelength.value(),
                  options.lenslet_focal_length.value(), options.lenslet_pixels.value_or(0),
                  options.lenslets == LensletLayout::staggered, oversample, fmt::join(depths, ","));
  if (const auto stored = cache.load(key)) {
    response.rays.resize(stored->size() / sizeof(Ray));
    std::memcpy(response.rays.data(), stored->data(), response.rays.size() * sizeof(Ray));
    return response;
  }
  const WaveOptics optics(device, field.grid_rows, options);
  for (int plane = 0; plane < response.planes; ++plane) {
    optics.add_plane(response, plane, depths[plane]);
    device.progress("planes of the wave model", plane + 1, response.planes);
  }
  cache.store(key,
              std::string(reinterpret_cast<const char*>(response.rays.data()), response.rays.size() * sizeof(Ray)));
  return response;
}

Response measured_response(const LightField& field, const HostArray& psf) {
  const Shape& shape = psf.shape();
  const int side = shape[3] / field.grid_rows;
  if (shape[1] != shape[2] || side % 2 == 0 || shape[3] != side * field.grid_rows ||
      shape[4] != side * field.grid_columns)
    refuse("`psf` has the shape {}, and for these views it is (P, S, S, {} n, {} n) with an odd n", to_string(shape),
           field.grid_rows, field.grid_columns);
  Response response{shape[0], shape[1]};
  const HostArray pictures = psf.reshaped({shape[0] * shape[1] * shape[2], shape[3] * shape[4]});
  std::vector<float> light(pictures.shape()[1]);
  for (int voxel = 0; voxel < pictures.shape()[0]; ++voxel) {
    const HostArray picture = pictures.slice(voxel).converted(DType::float32);
    for (int i = 0; i < std::ssize(light); ++i) {
      const auto [y, v] = std::div(i / shape[4], field.grid_rows);
      const auto [x, u] = std::div(i % shape[4], field.grid_columns);
      light[(y * side + x) * field.views() + v * field.grid_columns + u] = picture.values<float>()[i];
    }
    response.add(voxel, light, side);
  }
  if (response.rays.empty()) refuse("`psf` holds no light");
  return response;
}

}  // namespace opticl::microscope

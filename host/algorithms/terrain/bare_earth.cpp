#include "algorithms/terrain/bare_earth.hpp"

#include <numbers>
#include <opticl/integers.hpp>

namespace opticl::stereo {
namespace {

/// An object is at least this high for its radius, and a hill is not.
constexpr double least_object_slope = 0.15;
/// Each opening is this much wider than the last. A ridge then loses no more than an object must, up to 45 degrees.
constexpr double widening = 1.15;
/// In m: of grass and kerbs; and over which the plate keeps a slope.
constexpr double least_roughness = 0.2, stiff_length = 30;
/// Of the photographs, by which matching may widen an object.
constexpr double skirt_pixels = 5;
constexpr int relaxations = 100;

std::array<int, 2> sides_of(const DeviceArray& map) { return {map.shape()[1], map.shape()[0]}; }
Extent cells_of(const DeviceArray& map) { return {map.shape()[1], map.shape()[0]}; }

}  // namespace

BareEarth::BareEarth(const Device& device, const Terrain& terrain, const Ground& ground, const HostArray& surface,
                     double widest_object)
    : device_(device),
      terrain_(terrain),
      ground_(ground),
      program_(device.program("terrain/bare_earth.cl")),
      size_{surface.shape()[1], surface.shape()[0]},
      cell_metres_(terrain.filter_side * terrain.place.transform[1] / ground.stretch() * ground.height_unit()),
      roughness_(std::max(least_roughness / ground.height_unit(), terrain.tolerance / 4)),
      extent_(device.put(surface)) {
  const HostArray heights(surface.spec());
  std::ranges::replace_copy(surface.values<float>(), heights.values<float>().begin(), INFINITY, NAN);
  const DeviceArray measured = device.put(heights);
  plate_ = plate_through(without_skirts(measured, without_objects(measured, widest_object)), cell_metres_);
}

DeviceArray BareEarth::opened(const DeviceArray& surface, int radius) const {
  const auto diagonal = static_cast<int>(radius * (1 - 1 / std::numbers::sqrt2));
  const std::array buffers{device_.allocate(surface.spec()), device_.allocate(surface.spec())};
  const DeviceArray* from = &surface;
  int pass = 0;
  for (const float sign : {-1.0F, 1.0F}) {
    for (const std::array step : {std::array{1, 0}, {0, 1}, {1, 1}, {1, -1}}) {
      const int reach = step[0] && step[1] ? diagonal : radius - 2 * diagonal;
      const DeviceArray& to = buffers[pass++ % 2];
      device_.compute().launch(program_.kernel("extreme_along", {32, 8}), costing(40.0 * reach, cells_of(surface)),
                               *from, size_, step, reach, sign, to);
      from = &to;
    }
  }
  return *from;
}

DeviceArray BareEarth::without_objects(const DeviceArray& surface, double widest_object) const {
  Queue& queue = device_.compute();
  DeviceArray bare = device_.allocate(surface.spec());
  queue.copy(surface, bare);
  DeviceArray narrower = surface;
  const double widest = std::clamp(widest_object / 2 / cell_metres_, 1.0, std::max(size_[0], size_[1]) / 2.0 + 1);
  for (int radius = 1; radius < widest * widening; radius = std::max(radius + 1, static_cast<int>(radius * widening))) {
    const DeviceArray wider = opened(surface, radius);
    const double least_drop = roughness_ + least_object_slope * radius * cell_metres_ / ground_.height_unit();
    queue.launch(program_.kernel("drop_objects", {32, 8}), cells_of(bare), narrower, wider, size_,
                 static_cast<float>(least_drop), bare);
    narrower = wider;
  }
  return bare;
}

DeviceArray BareEarth::without_skirts(const DeviceArray& surface, const DeviceArray& bare) const {
  const double cells = skirt_pixels * terrain_.finest_pixel / (terrain_.filter_side * terrain_.place.transform[1]);
  const auto skirt = static_cast<int>(std::ceil(cells));
  DeviceArray trimmed = device_.allocate(surface.spec());
  device_.compute().launch(program_.kernel("drop_skirts", {32, 8}), costing(80.0 * skirt * (skirt + 1), cells_of(bare)),
                           surface, bare, size_, skirt, trimmed);
  return trimmed;
}

DeviceArray BareEarth::plate_through(const DeviceArray& ground, double cell_metres) const {
  if (ground.spec().count() == 1) return ground;
  Queue& queue = device_.compute();
  const std::array size = sides_of(ground);
  const DeviceArray half = device_.allocate(DType::float32, {divide_up(size[1], 2), divide_up(size[0], 2)});
  queue.launch(program_.kernel("halve_ground", {32, 8}), cells_of(half), ground, size, sides_of(half), half);
  const DeviceArray coarse = plate_through(half, 2 * cell_metres);
  DeviceArray plate = device_.allocate(ground.spec()), next = device_.allocate(ground.spec());
  queue.launch(program_.kernel("start_plate", {32, 8}), cells_of(plate), ground, coarse, sides_of(coarse), size, plate);
  queue.copy(plate, next);
  const Kernel relax = program_.kernel("relax_plate", {32, 8});
  const auto tension = static_cast<float>(std::pow(cell_metres / stiff_length, 2));
  for (int pass = 0; pass < relaxations; ++pass) {
    queue.launch(relax, costing(150, cells_of(plate)), ground, plate, size, tension, next);
    std::swap(plate, next);
  }
  return plate;
}

HostArray BareEarth::tile(int index) const {
  const auto [row, column] = terrain_.corner_of(index);
  const auto [rows, columns] = terrain_.size_of(index);
  const DeviceArray heights = device_.allocate(DType::float32, {rows, columns});
  device_.compute().launch(program_.kernel("enlarge_plate", {32, 8}), cells_of(heights), plate_, extent_, size_,
                           terrain_.filter_side, std::array{column, row}, sides_of(heights), heights);
  return device_.compute().fetch(heights);
}

HostArray BareEarth::classes_of(const std::vector<float>& points) const {
  constexpr std::int64_t most_at_once = 1 << 21;
  const auto& transform = terrain_.place.transform;
  const std::array corner{static_cast<float>(transform[0] - ground_.origin()[0]),
                          static_cast<float>(transform[3] - ground_.origin()[1])};
  const std::int64_t total = std::ssize(points) / 3;
  HostArray classes(DType::uint8, {static_cast<int>(total)});
  for (std::int64_t first = 0; first < total; first += most_at_once) {
    const auto count = static_cast<int>(std::min(total - first, most_at_once));
    const DeviceArray some =
        device_.put(HostArray::of(std::vector(points.begin() + 3 * first, points.begin() + 3 * (first + count))));
    const DeviceArray found = device_.allocate(DType::uint8, {count});
    device_.compute().launch(program_.kernel("classify_points", {256}), {count}, some, count, plate_, size_, corner,
                             static_cast<float>(terrain_.filter_side * transform[1]),
                             static_cast<float>(2 * roughness_), found);
    const HostArray fetched = device_.compute().fetch(found);
    std::ranges::copy(fetched.bytes(), classes.bytes().begin() + first);
  }
  return classes;
}

}  // namespace opticl::stereo

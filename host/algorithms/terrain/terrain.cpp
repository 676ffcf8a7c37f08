#include "algorithms/terrain/terrain.hpp"

#include <bit>
#include "data/median.hpp"

namespace opticl::stereo {
namespace {

constexpr double most_cells_a_side = 1 << 20;

/// The nearest of 1, 2, 2.5 and 5 times a power of ten.
double round_size(double size) {
  const double power = std::pow(10, std::floor(std::log10(size)));
  return power * std::ranges::min(std::array{1.0, 2.0, 2.5, 5.0, 10.0}, {},
                                  [&](double step) { return std::abs(std::log(step * power / size)); });
}

/// A tile's side in the photographs' pixels. Turned by 45 degrees and with its margins, it takes about 300 bytes for
/// each.
int tile_pixels(const Device& device) {
  const std::int64_t memory = device.info().memory_bytes;
  return memory >= std::int64_t{4} << 30 ? 2048 : memory >= 900 << 20 ? 1024 : 512;
}

/// The ground filter holds the whole grid, in cells of about half a metre where the memory allows.
int filter_side_for(const Device& device, const Terrain& terrain, double cell_metres) {
  constexpr double finest_metres = 0.35, bytes_per_cell = 160;
  const double most_cells = std::min(static_cast<double>(device.info().memory_bytes) / bytes_per_cell, 4096.0 * 4096);
  const double least_side = std::sqrt(1.0 * terrain.columns * terrain.rows / most_cells);
  // A tile must hold a whole number of them.
  const int most_side = std::min(terrain.side, 256);
  if (least_side > most_side) refuse("the grid is too large for the ground filter; give `bounds`");
  const double wanted = std::clamp(finest_metres / cell_metres, least_side, 1.0 * most_side);
  return static_cast<int>(std::bit_ceil(static_cast<unsigned>(std::ceil(wanted))));
}

}  // namespace

Terrain::Terrain(const Device& device, const Block& block, const DemOptions& options)
    : place{.crs = block.ground().crs()} {
  const Ground& ground = block.ground();
  Box box;
  double finest = Box::none;
  Numbers height_pixels;
  for (const Pair& pair : block.pairs()) {
    box.add(pair.ground.at(0, 0));
    box.add(pair.ground.at(1, 1));
    finest = std::min(finest, pair.ground_pixel * ground.stretch());
    height_pixels.push_back(pair.height_pixel);
  }
  tolerance = 2 * options.downsample * median_of(height_pixels);
  if (options.bounds) {
    const Numbers& given = *options.bounds;
    if (given.size() != 4 || given[0] >= given[2] || given[1] >= given[3]) refuse("`bounds` is WEST,SOUTH,EAST,NORTH");
    if (box.within({given[0], given[2], given[1], given[3]}).empty())
      refuse("`bounds` lie outside the photographs' ground, which is {:.0f},{:.0f},{:.0f},{:.0f}", box.left, box.low,
             box.right, box.high);
    box = {given[0], given[2], given[1], given[3]};
  }
  // A satellite's pixels are coarse enough that users want all of them.
  const int pixels = std::max(block.pairs()[0].epipolar.is_central() ? 2 : 1, pixels_per_match(options));
  const double cell = options.resolution ? *options.resolution / ground.map_unit() : round_size(finest * pixels);
  const double west = std::floor(box.left / cell + 1e-9) * cell, north = std::ceil(box.high / cell - 1e-9) * cell;
  const double across = std::ceil((box.right - west) / cell - 1e-9), down = std::ceil((north - box.low) / cell - 1e-9);
  if (cell < finest / 8)
    refuse("`resolution` {} m is far finer than the photographs' pixels of {:.3g} m", cell * ground.map_unit(),
           finest * ground.map_unit());
  if (options.ortho_resolution)
    zoom = static_cast<int>(std::clamp(std::round(cell / std::max(*options.ortho_resolution / ground.map_unit(),
                                                                  *options.ortho_resolution > 0 ? finest / 2 : finest)),
                                       1.0, 64.0));
  if (std::max(across, down) * zoom > most_cells_a_side)
    refuse("a grid of {} x {} exceeds the limit of 2^20 a side; raise `resolution`, or give `bounds`", across, down);
  finest_pixel = finest;
  oversampled = cell < 1.5 * finest;
  place.transform = {west, cell, 0, north, 0, -cell};
  columns = static_cast<int>(across);
  rows = static_cast<int>(down);
  // Whole blocks of a GeoTIFF, where the cells are fine enough.
  const double wanted = std::clamp(1.15 * tile_pixels(device) * finest / cell, 16.0, 1.0 * tile_pixels(device));
  side = wanted >= 256 ? static_cast<int>(wanted) / 256 * 256
                       : static_cast<int>(std::bit_floor(static_cast<unsigned>(wanted)));

  const ArraySpec& photograph = block.views()[0].spec;
  ortho = {photograph.dtype == DType::uint8 || photograph.dtype == DType::uint16 ? photograph.dtype : DType::float32,
           {rows * zoom, columns * zoom}};
  if (block.views()[0].bands() > 1) ortho.shape.push_back(block.views()[0].bands());
  if (options.ortho) balances = balance_exposures(block);
  if (needs_bare_earth(options)) filter_side = filter_side_for(device, *this, cell * ground.map_unit());
}

}  // namespace opticl::stereo

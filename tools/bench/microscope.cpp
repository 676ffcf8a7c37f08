#include <fmt/format.h>

#include <cmath>
#include <opticl/lightfield.hpp>

#include "bench/bench.hpp"

namespace opticl::bench {
namespace {

/// A 20x objective of NA 0.5 in water, whose pupil fills the lenslets. Lengths are in um.
constexpr double aperture_sine = 0.5 / 1.33, lenslet_in_specimen = 125.0 / 20;
constexpr int voxels_per_lenslet = 3, lenslets_per_bead = 8;

struct Bead {
  int plane, row, column;
};

/// By geometric optics, which holds away from the focal plane.
void trace_bead(const Bead& bead, double depth, const HostArray& field) {
  constexpr int rays_per_view = 4;
  const int views = field.shape()[0], side = field.shape()[2], rays = rays_per_view * views;
  for (int ray = 0; ray < rays * rays; ++ray) {
    const auto [row, column] = std::div(ray, rays);
    const std::complex sines = aperture_sine * std::complex((2 * column + 1.0) / rays - 1, (2 * row + 1.0) / rays - 1);
    const std::complex place = std::complex(bead.column + 0.5, bead.row + 0.5) / double{voxels_per_lenslet} -
                               depth / lenslet_in_specimen * sines / std::sqrt(1 - std::norm(sines));
    if (std::abs(sines) > aperture_sine || std::min(place.real(), place.imag()) < 0 ||
        std::max(place.real(), place.imag()) >= side)
      continue;
    const std::int64_t view = row / rays_per_view * views + column / rays_per_view;
    ++field.values<float>()[(view * side + static_cast<int>(place.imag())) * side + static_cast<int>(place.real())];
  }
}

struct Voxel {
  int plane;
  std::complex<double> offset;
  double value;
};

/// Within a lenslet of it, at any depth.
std::vector<Voxel> voxels_around(const Bead& bead, const HostArray& volume) {
  constexpr int window = 2 * voxels_per_lenslet + 1;
  std::vector<Voxel> voxels;
  for (int i = 0; i < volume.shape()[0] * window * window; ++i) {
    const int plane = i / (window * window);
    const int down = i / window % window - window / 2;
    const int across = i % window - window / 2;
    voxels.push_back({plane,
                      {1.0 * across, 1.0 * down},
                      volume.slice(plane).slice(bead.row + down).values<float>()[bead.column + across]});
  }
  return voxels;
}

/// Whether the brightest voxel around it is its own.
bool is_sharp(const Bead& bead, const HostArray& volume) {
  const float own = volume.slice(bead.plane).slice(bead.row).values<float>()[bead.column];
  return own > 0 &&
         std::ranges::none_of(voxels_around(bead, volume), [&](const Voxel& each) { return each.value > own; });
}

/// Whether the light around it is brightest in its own plane, and centred on its own voxel there. At depths where each
/// view steps by a whole voxel, rays and waves differ enough to leave that voxel itself dim.
bool is_placed(const Bead& bead, const HostArray& volume) {
  Numbers planes(volume.shape()[0]);
  std::complex<double> moment;
  for (const auto& [plane, offset, value] : voxels_around(bead, volume)) {
    planes[plane] += value;
    if (plane == bead.plane) moment += value * offset;
  }
  const double own = planes[bead.plane];
  return std::ranges::count_if(planes, [&](double sum) { return sum >= own; }) == 1 && std::abs(moment) < own / 2;
}

}  // namespace

Workload wave_volume(const Device& /*device*/, Size size) {
  const int side = side_for(size, 16, 32, 136), views = size == Size::tiny ? 7 : 15;
  const Sweep depths = size == Size::tiny ? Sweep{-20, 20, 3} : Sweep{-50, 50, size == Size::small ? 11 : 21};
  const int iterations = size == Size::tiny ? 6 : 30, across = side / lenslets_per_bead;
  const HostArray field = array_of({views, views, side, side}, [](int) { return 0; });
  std::vector<Bead> beads;
  for (int i = 0; i < across * across; ++i) {
    const auto [row, column] = std::div(i, across);
    const auto middle_of = [](int cell) { return (2 * cell + 1) * lenslets_per_bead * voxels_per_lenslet / 2; };
    const int inward = i / 2 % std::max(depths.count / 3, 1);
    beads.push_back(
        {i % 2 ? inward : depths.count - 1 - inward, middle_of(row) + i % 3, middle_of(column) + i / 3 % 3});
    trace_bead(beads.back(), depths.values()[beads.back().plane], field);
  }
  return {fmt::format("{2} iterations of the wave model, {1} x {1} views of {0} x {0}, {3} planes", side, views,
                      iterations, depths.count),
          plan_of<Deconvolve>(field.spec(), {.depths = depths,
                                             .iterations = iterations,
                                             .na = 0.5,
                                             .magnification = 20,
                                             .pitch = 125,
                                             .wavelength = 520,
                                             .lenslet_focal_length = 2.5,
                                             .oversample = voxels_per_lenslet}),
          {field},
          [beads, is_found = size == Size::tiny ? is_sharp : is_placed](const HostArrays& outputs) {
            const auto found =
                std::ranges::count_if(beads, [&](const Bead& bead) { return is_found(bead, outputs[0]); });
            return 1 - static_cast<double>(found) / static_cast<double>(beads.size());
          },
          0.1};
}

}  // namespace opticl::bench

#include "algorithms/speckle/seeing.hpp"

#include <numeric>

#include "algorithms/common/records.hpp"

namespace opticl::speckle {
namespace {

/// A profile has so many steps, out to so many cycles a pixel.
constexpr int radii = 32;
constexpr double profile_end = 0.55;

double energy_of(const std::vector<float>& window) {
  return std::pow(std::inner_product(window.begin(), window.end(), window.begin(), 0.0), 2);
}

}  // namespace

SeeingMeter::SeeingMeter(const Device& device, const Aperture& aperture, Band band, const SeeingTables& tables,
                         NoiseModel noise, int tiles)
    : band_(band),
      cutoff_(aperture.limit / aperture.tile),
      hann_share_(static_cast<float>(energy_of(window_of(aperture.tile, hann_taper)) /
                                     energy_of(window_of(aperture.tile, tile_taper)))),
      noise_(std::move(noise)),
      table_(device.put(tables.ratio)),
      typical_(allocate_records<Seeing>(device, 1)),
      profiles_(device.allocate(DType::float32, {tiles, radii})) {
  const Program program = program_of(device, "seeing", {{"RADII", radii}});
  measure_profile_ = program.kernel("measure_profile");
  measure_noise_ = program.kernel("measure_noise");
  fit_ = program.kernel("fit_seeing");
  settle_ = program.kernel("settle_seeing");
}

void SeeingMeter::measure_noise(Queue& queue, const Transforms& transforms, const DeviceArray& selection,
                                const DeviceArray& tiles, int first, int count) const {
  queue.launch(measure_noise_, measure_noise_.groups({count}, 30.0 * transforms.pairs * noise_.bins.shape()[0]),
               transforms.output, transforms.side, transforms.pairs, selection, noise_.bins, noise_.bins.shape()[0],
               noise_.per_count, tiles, first);
}

void SeeingMeter::measure_profile(Queue& queue, const Transforms& transforms, const DeviceArray& selection, int first,
                                  int count) const {
  queue.launch(measure_profile_, measure_profile_.groups({count}, 240.0 * radii * (transforms.pairs + 10)),
               transforms.output, transforms.side, transforms.pairs, selection, first, profiles_);
}

std::optional<double> SeeingMeter::other_cutoff(Queue& queue) const {
  const HostArray profiles = queue.fetch(profiles_);
  std::array<double, radii> power{};
  std::size_t i = 0;
  for (const float value : profiles.values<float>()) power[i++ % radii] += value;
  const double noise = (power[radii - 1] + power[radii - 2] + power[radii - 3]) / 3;
  // The last step at which the signal is so many times the noise.
  const auto end_of = [&](double ratio) {
    return static_cast<int>(
        std::ranges::find_if(power.rbegin(), power.rend(), [&](double each) { return each > (1 + ratio) * noise; })
            .base() -
        power.begin());
  };
  const double faint = profile_end * end_of(0.3) / radii, strong = profile_end * end_of(30) / radii,
               clear = profile_end * end_of(2) / radii;
  // A scene fades into the noise by degrees. Only an aperture ends it at once.
  if (clear > 1.15 * cutoff_ || (faint < 0.7 * cutoff_ && strong > 0.8 * faint)) return faint / cutoff_;
  return {};
}

void SeeingMeter::fit(Queue& queue, const TileSpectra& hann, const DeviceArray& selection, const DeviceArray& tiles,
                      int first, int count) const {
  queue.launch(fit_, fit_.groups({count}, 1e7), hann.moments(), hann.band(), selection, noise_.shape, band_,
               hann_share_, table_, SeeingTables::shape_of(table_.spec()), tiles, first);
}

void SeeingMeter::settle(Queue& queue, const DeviceArray& tiles, double given) const {
  queue.launch(settle_, settle_.groups({1}, 2500.0 * tiles.shape()[0]), tiles, tiles.shape()[0],
               static_cast<float>(given), static_cast<float>(SeeingTables::least), typical_);
}

}  // namespace opticl::speckle

#include "algorithms/speckle/seeing.hpp"

#include <numeric>

namespace opticl::speckle {
namespace {

double energy_of(const std::vector<float>& window) {
  return std::pow(std::inner_product(window.begin(), window.end(), window.begin(), 0.0), 2);
}

}  // namespace

SeeingMeter::SeeingMeter(const Device& device, const Aperture& aperture, Band band, const SeeingTables& tables,
                         NoiseModel noise)
    : band_(band),
      hann_share_(static_cast<float>(energy_of(window_of(aperture.tile, hann_taper)) /
                                     energy_of(window_of(aperture.tile, tile_taper)))),
      noise_(std::move(noise)),
      table_(device.put(tables.ratio)),
      typical_(device.allocate(DType::float32, {1})) {
  const Program program = program_of(device, "seeing");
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

void SeeingMeter::fit(Queue& queue, const TileSpectra& hann, const DeviceArray& selection, const DeviceArray& tiles,
                      int first, int count) const {
  queue.launch(fit_, fit_.groups({count}, 1e7), hann.moments(), hann.band(), selection, noise_.shape, band_,
               hann_share_, table_, table_.shape()[0], table_.shape()[1],
               Complex(SeeingTables::least, SeeingTables::most), tiles, first);
}

void SeeingMeter::settle(Queue& queue, const DeviceArray& tiles, double given) const {
  queue.launch(settle_, settle_.groups({1}, 1000.0 * tiles.shape()[0]), tiles, tiles.shape()[0],
               static_cast<float>(given), static_cast<float>(SeeingTables::least), typical_);
}

}  // namespace opticl::speckle

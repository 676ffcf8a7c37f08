#include "algorithms/speckle/reconstructor.hpp"

#include "algorithms/basic/records.hpp"

namespace opticl::speckle {

TileReconstructor::TileReconstructor(const Device& device, const Macros& source, const Tiling& tiling,
                                     const Aperture& aperture, int frames, int batch, const SpeckleOptions& options)
    : whole_(plan_transforms(device, batch, divide_up(frames, 2), tiling.side, options.fft)),
      halved_(plan_transforms(device, batch, whole_.pairs, tiling.side / 2, options.fft, &whole_)),
      spectra_(device, source, tiling, whole_, aperture.band(options.depth), tile_taper),
      low_(device, source, tiling, halved_, aperture.low_band(), tile_taper),
      hann_(device, source, tiling, halved_, aperture.low_band(), hann_taper),
      aligner_(device, halved_, aperture.low_band(), aperture.low_radius()),
      phases_(device, aperture, options.depth, batch),
      shifts_(allocate_records<Bin>(device, std::int64_t{2} * batch * whole_.pairs)) {}

int TileReconstructor::most_tiles(const Device& device, const Aperture& aperture, int frames, int depth,
                                  std::int64_t bytes) {
  const std::int64_t slots = round_up(frames, 2);
  const std::int64_t packed = slots * aperture.tile * aperture.tile * 4;
  const std::int64_t bins = aperture.band(depth).size() + 2 * aperture.low_band().size();
  // Input and output, and what a back end may add to them.
  const std::int64_t per_tile =
      packed * 13 / 4 + bins * (slots + 2) * 8 + PhaseRestorer::bytes_per_tile(aperture, depth);
  const std::int64_t largest =
      std::min<std::int64_t>(device.info().max_buffer_bytes, std::int64_t{1} << 31) / (packed * 5 / 4);
  const std::int64_t busy = std::int64_t{device.info().compute_units} * device.tuned("speckle.tiles_per_unit", 2);
  return static_cast<int>(std::max<std::int64_t>(std::min({bytes / per_tile, largest, busy}), 0));
}

void TileReconstructor::enqueue(Queue& queue, const Burst& burst, const SeeingMeter& seeing, const DeviceArray& tiles,
                                int first, int count, const DeviceArray& restored) const {
  queue.fill(shifts_);
  for (int pass = 0; pass < 3; ++pass) {
    low_.enqueue(queue, burst, tiles, first, count, shifts_);
    aligner_.enqueue(queue, low_.spectra(), low_.moments(), burst.selection, count, shifts_, tiles, first);
  }
  spectra_.enqueue(queue, burst, tiles, first, count, shifts_);
  seeing.measure_noise(queue, whole_, burst.selection, tiles, first, count);
  hann_.enqueue(queue, burst, tiles, first, count, shifts_);
  seeing.fit(queue, hann_, burst.selection, tiles, first, count);
  phases_.enqueue(queue, spectra_, burst.selection, seeing.noise_shape(), tiles, first, count, restored);
}

}  // namespace opticl::speckle

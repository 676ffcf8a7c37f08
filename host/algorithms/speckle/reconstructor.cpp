#include "algorithms/speckle/reconstructor.hpp"

#include "algorithms/common/records.hpp"

namespace opticl::speckle {

TileReconstructor::TileReconstructor(const Device& device, const Tiling& tiling, const Aperture& aperture, int frames,
                                     int batch, const SpeckleOptions& options)
    : whole_(plan_transforms(device, batch, divide_up(frames, 2), tiling.side, options.fft)),
      halved_(plan_transforms(device, batch, whole_.pairs, tiling.side / 2, options.fft, &whole_)),
      spectra_(device, tiling, whole_, aperture.band(options.depth), tile_taper),
      low_(device, tiling, halved_, aperture.low_band(), tile_taper),
      hann_(device, tiling, halved_, aperture.low_band(), hann_taper),
      aligner_(device, halved_, aperture.low_band(), aperture.low_radius()),
      phases_(device, aperture, options.depth, batch),
      shifts_(allocate_records<Complex>(device, std::int64_t{2} * batch * whole_.pairs)) {
  if (options.narrow_band.empty()) return;
  narrow_.emplace(device, tiling, whole_, spectra_.band(), tile_taper);
  estimates_ = device.allocate(DType::float32, {batch, spectra_.band().size(), 4});
  const Program program = device.program("speckle/narrow.cl");
  cross_ = program.kernel("cross_channels"), filter_ = program.kernel("filter_narrow");
}

int TileReconstructor::most_tiles(const Device& device, const Aperture& aperture, int frames,
                                  const SpeckleOptions& options, std::int64_t bytes) {
  const int depth = options.depth;
  const std::int64_t slots = round_up(frames, 2);
  const std::int64_t packed = slots * aperture.tile * aperture.tile * 4;
  const std::int64_t bins =
      (options.narrow_band.empty() ? 1 : 2) * aperture.band(depth).size() + 2 * aperture.low_band().size();
  // Input and output, and what a back end may add to them.
  const std::int64_t per_tile =
      packed * 13 / 4 + bins * (slots + 2) * 8 + PhaseRestorer::bytes_per_tile(aperture, depth);
  const std::int64_t largest =
      std::min<std::int64_t>(device.info().max_buffer_bytes, std::int64_t{1} << 31) / (packed * 5 / 4);
  const std::int64_t busy = std::int64_t{device.info().compute_units} * device.tuned("speckle.tiles_per_unit", 2);
  return static_cast<int>(std::max<std::int64_t>(std::min({bytes / per_tile, largest, busy}), 0));
}

void TileReconstructor::enqueue(Queue& queue, const Detail& detail, const SeeingMeter& seeing, const DeviceArray& tiles,
                                int first, int count, const DeviceArray& restored) const {
  queue.fill(shifts_);
  for (int pass = 0; pass < 3; ++pass) {
    low_.enqueue(queue, detail, first, count, shifts_);
    aligner_.enqueue(queue, low_.spectra(), low_.moments(), detail.selection, count, shifts_, tiles, first);
  }
  spectra_.enqueue(queue, detail, first, count, shifts_);
  seeing.measure_noise(queue, whole_, detail.selection, tiles, first, count);
  seeing.measure_profile(queue, whole_, detail.selection, first, count);
  hann_.enqueue(queue, detail, first, count, shifts_);
  aligner_.weigh(queue, hann_.moments(), count);
  seeing.fit(queue, hann_, detail.selection, tiles, first, count);
  phases_.enqueue(queue, spectra_, detail.selection, seeing.noise_shape(), tiles, first, count, restored);
}

void TileReconstructor::enqueue_narrow(Queue& queue, const Detail& narrow, const DeviceArray& narrow_tiles,
                                       const SeeingMeter& seeing, const DeviceArray& tiles, int first, int count,
                                       const DeviceArray& restored, const DeviceArray& narrow_restored) const {
  const Band band = spectra_.band();
  narrow_->enqueue(queue, narrow, first, count, shifts_);
  seeing.measure_noise(queue, whole_, narrow.selection, narrow_tiles, first, count);
  queue.launch(cross_, costing(60.0 * whole_.pairs, {band.size(), count}), narrow_->spectra(), spectra_.spectra(),
               spectra_.moments(), restored, band, 2 * whole_.pairs, narrow.selection, narrow_tiles, tiles, first,
               seeing.noise_shape(), estimates_);
  queue.launch(filter_, costing(2000, {band.size(), count}), estimates_, narrow_->moments(), band, first,
               narrow_restored);
}

}  // namespace opticl::speckle

#include "algorithms/speckle/reconstructor.hpp"

#include <set>

#include "algorithms/common/records.hpp"

namespace opticl::speckle {
namespace {

/// The bins of whole transforms that the noise and the profile are measured at.
std::vector<Bin> probes_of(const NoiseModel& noise, int side) {
  std::set<std::array<int, 2>> distinct;
  const auto add = [&](int x, int y) { distinct.insert({y & (side - 1), x & (side - 1)}); };
  for (const Bin& bin : profile_bins(side)) add(bin.x, bin.y);
  for (const Bin& bin : noise.bins) {
    add(bin.x, bin.y);
    add(-bin.x, -bin.y);
  }
  std::vector<Bin> probes;
  for (const auto& [y, x] : distinct) probes.push_back({x, y});
  return probes;
}

}  // namespace

TileReconstructor::TileReconstructor(const Device& device, const Tiling& tiling, const Aperture& aperture,
                                     const NoiseModel& noise, int frames, int batch, const SpeckleOptions& options)
    : tiling_(tiling),
      limit_(static_cast<int>(aperture.radius() * aperture.radius())),
      whole_(plan_transforms(device, batch, divide_up(frames, 2), tiling.side, options.fft)),
      halved_(plan_transforms(device, batch, whole_.pairs, tiling.side / 2, options.fft, &whole_)),
      composing_(plan_transforms(device, std::min(tiling.count(), batch * whole_.pairs), 1, tiling.side, options.fft,
                                 &whole_)),
      spectra_(device, tiling, whole_, aperture.band(options.depth), tile_taper, probes_of(noise, tiling.side)),
      low_(device, tiling, halved_, aperture.low_band(), tile_taper),
      hann_(device, tiling, halved_, aperture.low_band(), hann_taper),
      aligner_(device, halved_, aperture.low_band(), aperture.low_radius()),
      camera_(device, noise, whole_, spectra_.band()),
      shifts_(allocate_records<Complex>(device, std::int64_t{2} * batch * whole_.pairs)),
      start_(program_of(device, "rotation").kernel("start_shifts", {32})),
      drift_(program_of(device, "rotation").kernel("measure_drift")),
      blend_(program_of(device, "blend").kernel("blend_spectra")) {
  if (options.method == SpeckleMethod::masking) phases_.emplace(device, aperture, options.depth, batch);
  if (options.narrow_band.empty()) return;
  narrow_.emplace(device, tiling, whole_, spectra_.band(), tile_taper, probes_of(noise, tiling.side));
  estimates_ = device.allocate(DType::float32, {batch, spectra_.band().size(), 4});
  const Program program = device.program("speckle/narrow.cl");
  cross_ = program.kernel("cross_channels");
  filter_ = program.kernel("filter_narrow");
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
      packed * 13 / 4 + bins * (slots + 7) * 8 + PhaseRestorer::bytes_per_tile(aperture, depth);
  const std::int64_t largest =
      std::min<std::int64_t>(device.info().max_buffer_bytes, std::int64_t{1} << 31) / (packed * 5 / 4);
  const std::int64_t busy = std::int64_t{device.info().compute_units} * device.tuned("speckle.tiles_per_unit", 2);
  return static_cast<int>(std::max<std::int64_t>(std::min({bytes / per_tile, largest, busy}), 0));
}

void TileReconstructor::align(Queue& queue, const Detail& detail, float angle, const DeviceArray& tiles,
                              Batch batch) const {
  const int slots = 2 * whole_.pairs;
  queue.launch(start_, costing(500, {slots, batch.count}), tiling_, batch.first, angle, detail.slots, detail.selection,
               slots, shifts_);
  for (int pass = 0; pass < 3; ++pass) {
    low_.enqueue(queue, detail, batch, shifts_, angle);
    aligner_.enqueue(queue, low_.spectra(), low_.moments(), detail.selection, batch.count, shifts_, tiles, batch.first);
  }
}

void TileReconstructor::enqueue(Queue& queue, const Detail& detail, float angle, const SeeingMeter& seeing,
                                const DeviceArray& tiles, Batch batch, const Restored& restored) const {
  const int slots = 2 * whole_.pairs;
  align(queue, detail, angle, tiles, batch);
  queue.launch(drift_, drift_.groups({batch.count}, 100.0 * slots + 1e5), shifts_, detail.slots, detail.selection,
               slots, tiles, batch.first, seeing.shifts());
  spectra_.enqueue_spectra(queue, detail, batch, shifts_, angle);
  camera_.measure(queue, detail, shifts_, tiles, batch);
  seeing.measure_profile(queue, whole_, detail.selection, batch);
  hann_.enqueue(queue, detail, batch, shifts_, angle);
  aligner_.rate(queue, hann_.spectra(), hann_.moments(), detail.selection, batch.count);
  seeing.measure_ratio(queue, hann_, aligner_.powers(), tiles, batch);
  camera_.clean(queue, spectra_, detail, shifts_, aligner_.ratings(), tiles, batch);
  if (phases_) phases_->enqueue(queue, spectra_, detail.selection, camera_.noises(), batch.count);
  queue.launch(blend_, blend_.groups({batch.count}, 5000.0 * spectra_.band().size()),
               phases_ ? phases_->masked() : DeviceArray(), phases_ ? phases_->halves() : DeviceArray(),
               camera_.stacks(), spectra_.moments(), spectra_.band(), limit_, tiles, batch.first, restored.spectra,
               restored.means);
}

void TileReconstructor::enqueue_narrow(Queue& queue, const Detail& narrow, float angle, const DeviceArray& narrow_tiles,
                                       Batch batch, const Restored& broad, const Restored& restored) const {
  const Band band = spectra_.band();
  narrow_->enqueue(queue, narrow, batch, shifts_, angle);
  camera_.measure(queue, narrow, shifts_, narrow_tiles, batch);
  queue.launch(cross_, costing(60.0 * whole_.pairs, {band.size(), batch.count}), narrow_->spectra(), spectra_.spectra(),
               spectra_.moments(), camera_.noises(), band, 2 * whole_.pairs, narrow.selection, narrow_tiles,
               batch.first, estimates_);
  queue.launch(filter_, costing(2000, {band.size(), batch.count}), estimates_, narrow_->moments(), broad.spectra,
               broad.means, band, batch.first, restored.spectra, restored.means);
}

}  // namespace opticl::speckle

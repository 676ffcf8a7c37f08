#include "algorithms/speckle/mosaic.hpp"

#include <bit>

#include "algorithms/common/records.hpp"

namespace opticl::speckle {
namespace {

/// In blocks, with two tiles of mirrored margin.
int canvas_for(int pixels, int tile) { return static_cast<int>(std::bit_ceil<unsigned>((pixels + 2 * tile) / block)); }

}  // namespace

Mosaic::Mosaic(const Device& device, const Tiling& tiling, Band band, double diameter)
    : tiling_(tiling),
      band_(band),
      diameter_(static_cast<float>(diameter)),
      canvas_{canvas_for(tiling.width, tiling.side), canvas_for(tiling.height, tiling.side)},
      // It is small, and this back end needs no compiling for each size.
      fft_(plan_fft(device, {{canvas_.y, canvas_.x}}, FftBackend::pease)),
      restored_{device.allocate(DType::float32, {tiling.count(), band.size(), 4}),
                device.allocate(DType::float32, {tiling.count(), band.size(), 4})},
      window_(put_records(device, window_of(tiling.side, tile_taper))),
      hann_(put_records(device, window_of(tiling.side, hann_taper))),
      sums_(device.allocate(DType::float32, {tiling.height, tiling.width, 4})),
      spread_(device.allocate(DType::complex64, {canvas_.y, canvas_.x})),
      spectrum_(device.allocate(spread_.spec())),
      background_(device.allocate(DType::float32, {tiling.height / block, tiling.width / block})),
      extremes_(device.allocate(DType::complex64, {std::min(tiling.count(), 256)})) {
  const Program program = program_of(device, "mosaic");
  for (const char* name : {"compose_tiles", "find_extremes"}) kernels_[name] = program.kernel(name, {256});
  for (const char* name : {"add_tiles", "spread_blocks", "restore_background", "take_background", "finish_mosaic"})
    kernels_[name] = program.kernel(name, {32, 4});
}

void Mosaic::enqueue(Queue& queue, const Transforms& transforms, const Burst& burst, const DeviceArray& tiles,
                     const DeviceArray& seeing, const DeviceArray& log_gains, const Pictures& pictures) const {
  const int batch = transforms.tiles * transforms.pairs, groups = extremes_.shape()[0];
  const Bin pixels{tiling_.width, tiling_.height}, blocks{pixels.x / block, pixels.y / block};
  const Table table = SeeingTables::shape_of(log_gains);
  for (int first = 0; first < tiling_.count(); first += batch) {
    const int count = std::min(batch, tiling_.count() - first);
    queue.launch(kernels_.at("compose_tiles"), {std::int64_t{tiling_.side} * tiling_.side, count}, restored_.spectra,
                 restored_.means, band_, tiles, first, tiling_.side, log_gains, table, transforms.input);
    transforms.run(queue);
    queue.launch(kernels_.at("add_tiles"), costing(3000, {pixels.x, pixels.y}), transforms.output, restored_.means,
                 band_, tiles, first, count, tiling_, window_, hann_, sums_);
  }
  queue.launch(kernels_.at("spread_blocks"), costing(2000, {canvas_.x, canvas_.y}), burst.mean(), sums_, pixels,
               burst.selection(), canvas_, spread_);
  fft_->enqueue(queue, spread_, spectrum_);
  queue.launch(kernels_.at("restore_background"), {canvas_.x, canvas_.y}, spectrum_, canvas_, tiling_.side,
               burst.sigma(), seeing, log_gains, table, spread_);
  fft_->enqueue(queue, spread_, spectrum_);
  queue.launch(kernels_.at("take_background"), {blocks.x, blocks.y}, spectrum_, canvas_.x, blocks, burst.mean(),
               burst.selection(), background_);
  queue.launch(kernels_.at("finish_mosaic"), costing(1500, {pixels.x, pixels.y}), sums_, pixels, burst.selection(),
               background_, burst.mean_background(), diameter_, pictures.image, pictures.r0, pictures.mean,
               pictures.detail);
  const Kernel& find_extremes = kernels_.at("find_extremes");
  queue.launch(find_extremes, find_extremes.groups({groups}, 20.0 * pixels.x * pixels.y / groups), pictures.image,
               pixels, groups, extremes_);
}

Interval Mosaic::extremes(Queue& queue) const {
  Interval extremes{INFINITY, -INFINITY};
  for (const Complex tops : fetch_records<Complex>(queue, extremes_))
    extremes = {std::min<double>(extremes.low, -tops.imag()), std::max<double>(extremes.high, tops.real())};
  return extremes;
}

}  // namespace opticl::speckle

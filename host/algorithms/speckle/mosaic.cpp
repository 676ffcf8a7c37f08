#include "algorithms/speckle/mosaic.hpp"

#include "algorithms/basic/records.hpp"

namespace opticl::speckle {

Mosaic::Mosaic(const Device& device, const Tiling& tiling, Band band, const SeeingTables& tables, double diameter)
    : tiling_(tiling),
      band_(band),
      diameter_(static_cast<float>(diameter)),
      restored_(device.allocate(DType::float32, {tiling.count(), band.size(), 4})),
      table_(device.put(tables.transfer)),
      window_(put_records(device, window_of(tiling.side, tile_taper))),
      hann_(put_records(device, window_of(tiling.side, hann_taper))),
      sums_(device.allocate(DType::float32, {tiling.height, tiling.width, 4})) {
  const Program program = device.program("speckle/mosaic.cl");
  compose_ = program.kernel("compose_tiles", {256});
  add_ = program.kernel("add_tiles", {32, 4});
  finish_ = program.kernel("finish_mosaic", {256});
}

void Mosaic::enqueue(Queue& queue, const Transforms& transforms, const DeviceArray& tiles, const DeviceArray& image,
                     const DeviceArray& r0, const DeviceArray& mean) const {
  const int batch = transforms.tiles * transforms.pairs;
  const int area = tiling_.side * tiling_.side, pixels = tiling_.width * tiling_.height;
  for (int first = 0; first < tiling_.count(); first += batch) {
    const int count = std::min(batch, tiling_.count() - first);
    queue.launch(compose_, {area, count}, restored_, band_, tiles, first, tiling_.side, table_, SeeingTables::rows,
                 table_.shape()[1], Complex(SeeingTables::least, SeeingTables::most), transforms.input);
    transforms.run(queue);
    queue.launch(add_, costing(3000, {tiling_.width, tiling_.height}), transforms.output, restored_, band_, tiles,
                 first, count, tiling_, window_, hann_, sums_);
  }
  queue.launch(finish_, {pixels}, sums_, pixels, diameter_, image, r0, mean);
}

}  // namespace opticl::speckle

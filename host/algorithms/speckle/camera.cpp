#include "algorithms/speckle/camera.hpp"

#include "algorithms/common/records.hpp"

namespace opticl::speckle {

Camera::Camera(const Device& device, NoiseModel model, Transforms whole, Band band)
    : model_(std::move(model)),
      whole_(std::move(whole)),
      bins_(put_records(device, model_.bins)),
      turns_(put_turns(device)),
      patterns_(device.allocate(DType::float32, {whole_.tiles, band.size(), 4})),
      separable_(device.allocate(DType::float32, {whole_.tiles, band.size()})),
      noises_(device.allocate(separable_.spec())),
      stacks_(device.allocate(patterns_.spec())) {
  const Program program = program_of(device, "camera");
  measure_ = program.kernel("measure_noise");
  find_ = program.kernel("find_pattern", {64});
  remove_ = program.kernel("remove_pattern", {64});
}

void Camera::measure(Queue& queue, const Detail& detail, const DeviceArray& shifts, const DeviceArray& tiles,
                     Batch batch) const {
  const int bins = bins_.shape()[0];
  queue.launch(measure_, measure_.groups({batch.count}, 200.0 * whole_.pairs * bins), whole_.output, whole_.side,
               whole_.pairs, detail.selection, detail.slots, shifts, turns_, bins_, bins, model_.per_count, tiles,
               batch.first);
}

void Camera::clean(Queue& queue, const TileSpectra& spectra, const Detail& detail, const DeviceArray& shifts,
                   const DeviceArray& ratings, const DeviceArray& tiles, Batch batch) const {
  const Band band = spectra.band();
  const int slots = 2 * whole_.pairs;
  queue.launch(find_, costing(80.0 * slots + 500, {band.size(), batch.count}), spectra.spectra(), spectra.moments(),
               band, whole_.side, slots, detail.selection, detail.slots, shifts, turns_, patterns_, separable_);
  queue.launch(remove_, costing(140.0 * slots + 3000, {band.size(), batch.count}), patterns_, separable_, band,
               whole_.side, slots, detail.selection, detail.slots, shifts, turns_, ratings, tiles, batch.first,
               model_.shape, spectra.spectra(), spectra.moments(), noises_, stacks_);
}

}  // namespace opticl::speckle

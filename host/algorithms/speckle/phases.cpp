#include "algorithms/speckle/phases.hpp"

#include "algorithms/common/records.hpp"

namespace opticl::speckle {
namespace {

/// An even number, which leaves the phases in the first of their two buffers.
constexpr int sweeps_before_last = 4;
constexpr int longest_run = 4;

/// With y >= 0, row by row.
std::vector<Bin> bins_within(int squared_radius) {
  const auto reach = static_cast<int>(std::sqrt(squared_radius));
  std::vector<Bin> bins;
  for (int y = 0; y <= reach; ++y) {
    for (int x = -reach; x <= reach; ++x) {
      if (x * x + y * y <= squared_radius) bins.push_back({x, y});
    }
  }
  return bins;
}

/// One of each opposite pair.
std::vector<Bin> half_of(std::vector<Bin> bins) {
  std::erase_if(bins, [](Bin bin) { return bin.y == 0 && bin.x <= 0; });
  return bins;
}

/// Column by column.
std::vector<Bin> steps_within(int depth) {
  std::vector<Bin> steps = half_of(bins_within(depth * depth));
  std::ranges::stable_sort(steps, {}, &Bin::x);
  return steps;
}

/// As in bispectrum.cl.
struct Run {
  int first, count;
};

std::vector<Run> runs_of(const std::vector<Bin>& steps) {
  std::vector<Run> runs;
  for (int i = 0; i < std::ssize(steps); ++i) {
    if (i == 0 || steps[i].x != steps[i - 1].x || runs.back().count == longest_run) runs.push_back({i, 0});
    ++runs.back().count;
  }
  return runs;
}

int ring_of(Bin bin) { return static_cast<int>(std::lround(std::hypot(bin.x, bin.y))); }

}  // namespace

std::int64_t PhaseRestorer::bytes_per_tile(const Aperture& aperture, int depth) {
  return (2 * std::ssize(steps_within(depth)) + 9) * aperture.band(depth).size() * 8;
}

PhaseRestorer::PhaseRestorer(const Device& device, const Aperture& aperture, int depth, int batch)
    : limit_(static_cast<int>(aperture.radius() * aperture.radius())),
      rows_(std::min(device.tuned("speckle.rows", 2), 4)) {
  const std::vector<Bin> steps = steps_within(depth);
  std::vector<float> squared_window = window_of(aperture.tile, tile_taper);
  for (float& value : squared_window) value *= value;
  const std::vector<Complex> along = normalised_spectrum(squared_window);
  std::vector<Complex> couplings;
  for (const Bin& v : steps) couplings.push_back(std::conj(along[(v.x + aperture.tile) % aperture.tile] * along[v.y]));

  std::vector<Bin> by_ring = half_of(bins_within(limit_));
  std::ranges::stable_sort(by_ring, {}, ring_of);
  std::vector<int> ring_starts;
  for (int ring = 0; ring <= ring_of(by_ring.back()) + 1; ++ring) {
    ring_starts.push_back(static_cast<int>(std::ranges::lower_bound(by_ring, ring, {}, ring_of) - by_ring.begin()));
  }
  steps_ = put_records(device, steps);
  couplings_ = put_records(device, couplings);
  by_row_ = put_records(device, bins_within(limit_));
  by_ring_ = put_records(device, by_ring);
  ring_starts_ = put_records(device, ring_starts);
  const int count = static_cast<int>(steps.size());
  links_ = device.allocate(DType::uint32, {batch, 3, count, aperture.band(depth).size()});
  phases_ = device.allocate(DType::complex64, {batch, 3, 2, aperture.band(depth).size()});
  masked_ = device.allocate(DType::complex64, {batch, aperture.band(depth).size()});
  halves_ = device.allocate(DType::float32, {batch, aperture.band(depth).size(), 4});

  std::vector<Bin> columns = bins_within(limit_);
  std::erase_if(columns, [&](Bin top) { return top.y % rows_ != 0; });
  columns_ = put_records(device, columns);
  runs_ = put_records(device, runs_of(steps));
  // A group has several runs, which find each other's bins in the cache.
  bispectrum_ = device.program("speckle/bispectrum.cl", {{"STEPS", count}, {"RUN", longest_run}, {"ROWS", rows_}})
                    .kernel("bispectrum", {32, divide_up(device.tuned("speckle.bispectrum_group", 128), 32)});
  const Program program =
      device.program("speckle/phases.cl", {{"STEPS", count}, {"GROUP", device.group_size("speckle.ring_group", 128)}});
  grow_ = program.kernel("grow_phases");
  sweep_ = program.kernel("sweep_phases", {128});
  mask_ = program.kernel("mask_spectra", {128});
  pair_ = program.kernel("pair_halves", {256});
}

void PhaseRestorer::enqueue(Queue& queue, const TileSpectra& spectra, const DeviceArray& selection,
                            const DeviceArray& noises, int count) const {
  const int bins = by_row_.shape()[0], size = spectra.band().size();
  const int columns = columns_.shape()[0];
  const int runs = runs_.shape()[0];
  const double steps = steps_.shape()[0], slots = spectra.spectra().shape()[1];
  queue.launch(bispectrum_, costing(40 * longest_run * rows_ * (slots + 4), {columns, runs, count}), spectra.spectra(),
               spectra.moments(), spectra.band(), spectra.spectra().shape()[1], selection, columns_, columns, runs_,
               runs, steps_, couplings_, noises, links_);
  queue.launch(grow_, grow_.groups({std::int64_t{3} * count}, 300 * steps * bins), links_, spectra.moments(),
               spectra.band(), steps_, by_ring_, ring_starts_, ring_starts_.shape()[0] - 1, phases_);
  for (int sweep = 0; sweep < sweeps_before_last; ++sweep) {
    queue.launch(sweep_, costing(250 * steps, {bins, std::int64_t{sweep == 0 ? 3 : 1} * count}), links_, spectra.band(),
                 steps_, by_row_, bins, limit_, sweep, phases_);
  }
  queue.launch(mask_, costing(250 * steps + 1000, {size, count}), links_, spectra.moments(), spectra.band(), steps_,
               limit_, selection, noises, phases_, masked_);
  queue.launch(pair_, {size, count}, phases_, masked_, size, halves_);
}

}  // namespace opticl::speckle

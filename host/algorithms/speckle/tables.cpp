#include "algorithms/speckle/tables.hpp"

#include <fmt/format.h>

#include <bit>
#include <opticl/fail.hpp>
#include <opticl/timeline.hpp>

#include "algorithms/basic/records.hpp"
#include "algorithms/speckle/spectra.hpp"
#include "algorithms/speckle/telescope.hpp"
#include "runtime/disk_cache.hpp"

namespace opticl::speckle {
namespace {

constexpr int screens = 256;
/// A pupil of fewer samples cannot hold poor seeing.
constexpr double fewest_pupil_samples = 40;

std::vector<double> ring_means(int rings, const std::function<double(int x, int y)>& value) {
  std::vector<double> sums(rings);
  std::vector<int> counts(rings);
  for (int y = 0; y < rings; ++y) {
    for (int x = y > 0 ? 1 - rings : 0; x < rings; ++x) {
      const auto ring = std::lround(std::hypot(x, y));
      if (ring < rings) sums[ring] += value(x, y), ++counts[ring];
    }
  }
  for (int ring = 0; ring < rings; ++ring) sums[ring] /= counts[ring];
  return sums;
}

/// The Hann window mixes the power of neighbouring bins, and does so to the data too.
void fill_ratio(const std::vector<Moments>& moments, Band band, std::span<float> ratio) {
  const auto windowed = [&](auto power_of) {
    return ring_means(static_cast<int>(ratio.size()), [&](int x, int y) {
      double sum = 0;
      for (int i = 0; i < 9; ++i) {
        const int u = x + i % 3 - 1, v = y + i / 3 - 1;
        sum += (u == x ? 4 : 1) * (v == y ? 4 : 1) * power_of(moments[v < 0 ? band.index(-u, -v) : band.index(u, v)]);
      }
      return sum;
    });
  };
  const auto coherent =
      windowed([](const Moments& bin) { return (screens * std::norm(bin.mean) - bin.power) / (screens - 1.0); });
  const auto power = windowed([](const Moments& bin) { return bin.power; });
  std::ranges::transform(coherent, power, ratio.begin(), std::divides());
}

void simulate(const Device& device, const Aperture& aperture, FftBackend backend, const SeeingTables& tables) {
  const Timeline::Scope scope(device.timeline(), "seeing tables", "setup");
  const int fine = static_cast<int>(std::ceil(fewest_pupil_samples / aperture.limit));
  const Band whole = aperture.band(0), low = aperture.low_band();
  const auto side = static_cast<int>(std::bit_ceil(static_cast<unsigned>(fine * (aperture.limit + whole.reach + 1))));
  Telescope telescope(device, screens, side, fine * aperture.limit, aperture.obscuration, 0, backend);
  const Aligner aligner(device, plan_transforms(device, 1, screens / 2, aperture.tile / 2, backend), low,
                        aperture.low_radius());
  const Kernel model = device.program("speckle/model.cl").kernel("model_spectra", {32});
  const DeviceArray selection = put_records<Selection>(device, {{screens}}),
                    shifts = allocate_records<Bin>(device, screens);
  const DeviceArray spectra = device.allocate(DType::complex64, {screens, low.size()});
  const DeviceArray moments = allocate_records<Moments>(device, std::max(whole.size(), low.size()));
  Queue& queue = device.compute();
  telescope.draw_screens(queue, 0x5eed, 0);
  for (int row = 0; row <= SeeingTables::rows; ++row) {
    device.progress("seeing tables", row, SeeingTables::rows);
    const bool still = row == SeeingTables::rows;
    const double d_over_r0 = still ? 0
                                   : SeeingTables::least * std::pow(SeeingTables::most / SeeingTables::least,
                                                                    row / (SeeingTables::rows - 1.0));
    const DeviceArray& transfers = telescope.transfer_functions(queue, d_over_r0);
    const auto measure = [&](Band band, float slope, const DeviceArray& kept) {
      queue.launch(model, costing(100.0 * screens, {band.size()}), transfers, side, fine, screens, slope, shifts,
                   aperture.tile, band, kept, moments);
    };
    queue.fill(shifts);
    measure(whole, 0, {});
    const auto bins = fetch_records<Moments>(queue, moments);
    std::ranges::copy(ring_means(whole.reach + 1, [&](int x, int y) { return bins[whole.index(x, y)].power; }),
                      tables.transfer.slice(row).values<float>().begin());
    if (still) break;
    // Correlation follows the brightest speckle and so raises the ratio; the model must be aligned like the data.
    for (int pass = 0; pass < 2; ++pass) {
      measure(low, 1, spectra);
      aligner.enqueue(queue, spectra, moments, selection, 1, shifts);
    }
    measure(low, 1, {});
    fill_ratio(fetch_records<Moments>(queue, moments), low, tables.ratio.slice(row).values<float>());
  }
}

std::string text_of(const HostArray& array) {
  return {reinterpret_cast<const char*>(array.bytes().data()), array.bytes().size()};
}

}  // namespace

SeeingTables seeing_tables(const Device& device, const Aperture& aperture, FftBackend backend) {
  SeeingTables tables{{DType::float32, {SeeingTables::rows, static_cast<int>(aperture.low_radius()) + 1}},
                      {DType::float32, {SeeingTables::rows + 1, aperture.band(0).reach + 1}}};
  const DiskCache cache = DiskCache::standard();
  const std::string key =
      fmt::format("seeing tables, method 1: {} {} {}", aperture.tile, aperture.limit, aperture.obscuration);
  const std::size_t split = tables.ratio.bytes().size();
  if (const auto stored = cache.load(key); stored && stored->size() == split + tables.transfer.bytes().size()) {
    std::memcpy(tables.ratio.bytes().data(), stored->data(), split);
    std::memcpy(tables.transfer.bytes().data(), stored->data() + split, stored->size() - split);
    return tables;
  }
  simulate(device, aperture, backend, tables);
  cache.store(key, text_of(tables.ratio) + text_of(tables.transfer));
  return tables;
}

}  // namespace opticl::speckle

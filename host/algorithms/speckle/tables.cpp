#include "algorithms/speckle/tables.hpp"

#include <fmt/format.h>

#include <bit>
#include <opticl/fail.hpp>
#include <opticl/timeline.hpp>

#include "algorithms/common/records.hpp"
#include "algorithms/speckle/spectra.hpp"
#include "algorithms/speckle/telescope.hpp"
#include "runtime/disk_cache.hpp"

namespace opticl::speckle {
namespace {

constexpr int screens = 384;
/// A pupil of fewer samples cannot hold poor seeing.
constexpr double fewest_pupil_samples = 40;

/// The lowest rings take only the bins on the axes, since their others lie well beyond them.
std::vector<double> ring_means(int rings, const std::function<double(int x, int y)>& value) {
  std::vector<double> sums(rings);
  std::vector<int> counts(rings);
  for (int y = 0; y < rings; ++y) {
    for (int x = y > 0 ? 1 - rings : 0; x < rings; ++x) {
      const auto ring = std::lround(std::hypot(x, y));
      if (ring < rings && (ring > 4 || x * y == 0)) sums[ring] += value(x, y), ++counts[ring];
    }
  }
  for (int ring = 0; ring < rings; ++ring) sums[ring] /= counts[ring];
  return sums;
}

/// The Hann window mixes neighbouring bins. That it favours the stronger ones is left to the fit, which knows the
/// scene.
void fill_ratio(const std::vector<Moments>& moments, Band band, std::span<float> ratio) {
  const auto means = ring_means(static_cast<int>(ratio.size()), [&](int x, int y) {
    double sum = 0;
    for (int i = 0; i < 9; ++i) {
      const int u = std::clamp(x + i % 3 - 1, -band.reach, band.reach), v = std::min(y + i / 3 - 1, band.reach);
      const Moments& bin = moments[v < 0 ? band.index(-u, -v) : band.index(u, v)];
      sum += (i % 3 == 1 ? 4 : 1) * (i / 3 == 1 ? 4 : 1) / 36.0 * (screens * std::norm(bin.mean) / bin.power - 1) /
             (screens - 1);
    }
    return sum;
  });
  std::ranges::transform(means, ratio.begin(), [](double mean) { return -std::log(1.001 - std::min(mean, 1.0)); });
}

void simulate(const Device& device, const Aperture& aperture, const Numbers& efficiencies, FftBackend backend,
              const SeeingTables& tables) {
  const Timeline::Scope scope(device.timeline(), "seeing tables", "setup");
  const int fine = static_cast<int>(std::ceil(fewest_pupil_samples / aperture.limit)), levels = tables.ratio.shape()[0];
  const Band whole = aperture.band(0), low = aperture.low_band();
  const auto side = static_cast<int>(std::bit_ceil(static_cast<unsigned>(fine * (aperture.limit + whole.reach + 1))));
  Telescope telescope(device, screens, side, fine * aperture.limit, aperture.obscuration, 0, backend, efficiencies);
  const Aligner aligner(device, plan_transforms(device, 1, screens / 2, aperture.tile / 2, backend), low,
                        aperture.low_radius());
  const Kernel model = device.program("speckle/model.cl").kernel("model_spectra", {32});
  const DeviceArray selection = put_records<Selection>(device, {{screens}}),
                    shifts = allocate_records<Complex>(device, screens);
  const DeviceArray spectra = device.allocate(DType::complex64, {screens, low.size()});
  const DeviceArray moments = allocate_records<Moments>(device, std::max(whole.size(), low.size()));
  Queue& queue = device.compute();
  telescope.draw_screens(queue, 0x5eed, 0);
  DeviceArray transfers;
  const auto measure = [&](Band band, const DeviceArray& kept) {
    queue.launch(model, costing(100.0 * screens, {band.size()}), transfers, side, fine, screens, shifts, aperture.tile,
                 band, kept, moments);
  };
  const auto powers = [&](double d_over_r0, double share) {
    transfers = telescope.transfer_functions(queue, d_over_r0, share);
    queue.fill(shifts);
    measure(whole, {});
    const auto bins = fetch_records<Moments>(queue, moments);
    return ring_means(whole.reach + 1, [&](int x, int y) { return bins[whole.index(x, y)].power; });
  };
  const std::vector<double> still = powers(0, 0);
  for (int i = 0; i < levels * SeeingTables::rows; ++i) {
    device.progress("seeing tables", i, std::int64_t{levels} * SeeingTables::rows);
    const auto [level, row] = std::div(i, SeeingTables::rows);
    const double d_over_r0 =
        SeeingTables::least * std::pow(SeeingTables::most / SeeingTables::least, row / (SeeingTables::rows - 1.0));
    std::ranges::transform(still, powers(d_over_r0, 1 - std::pow(level / std::max(levels - 1.0, 1.0), 1.5)),
                           tables.log_gain.slice(level).slice(row).values<float>().begin(),
                           [](double sharp, double blurred) { return std::log(sharp / blurred) / 2; });
    // Correlation follows the brightest speckle and so raises the ratio; the model must be aligned like the data.
    for (int pass = 0; pass < 3; ++pass) {
      measure(low, spectra);
      aligner.enqueue(queue, spectra, moments, selection, 1, shifts);
    }
    measure(low, {});
    fill_ratio(fetch_records<Moments>(queue, moments), low, tables.ratio.slice(level).slice(row).values<float>());
  }
  device.progress("seeing tables", 1, 1);
}

std::string text_of(const HostArray& array) {
  return {reinterpret_cast<const char*>(array.bytes().data()), array.bytes().size()};
}

}  // namespace

SeeingTables seeing_tables(const Device& device, const Aperture& aperture, const Numbers& efficiencies, bool fades,
                           FftBackend backend) {
  const int levels = fades ? 5 : 1;
  SeeingTables tables{{DType::float32, {levels, SeeingTables::rows, aperture.low_band().reach + 1}},
                      {DType::float32, {levels, SeeingTables::rows, aperture.band(0).reach + 1}}};
  const DiskCache cache = DiskCache::standard();
  const std::string key = fmt::format("seeing tables, method 2: {} {} {} {} {}", aperture.tile, aperture.limit,
                                      aperture.obscuration, levels, to_string(efficiencies));
  const std::size_t split = tables.ratio.bytes().size();
  if (const auto stored = cache.load(key); stored && stored->size() == split + tables.log_gain.bytes().size()) {
    std::memcpy(tables.ratio.bytes().data(), stored->data(), split);
    std::memcpy(tables.log_gain.bytes().data(), stored->data() + split, stored->size() - split);
    return tables;
  }
  simulate(device, aperture, efficiencies, backend, tables);
  cache.store(key, text_of(tables.ratio) + text_of(tables.log_gain));
  return tables;
}

}  // namespace opticl::speckle

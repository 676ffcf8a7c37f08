#include "algorithms/speckle/tables.hpp"

#include <fmt/format.h>

#include <bit>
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
/// Tables are simulated at so many rows, and at these fades of a correction. The rest is interpolated.
constexpr int simulated_rows = 10;
constexpr std::array simulated_fades{0.0, 0.125, 0.35, 0.65, 1.0};
/// The choice of frames is simulated in this seeing.
constexpr double usual_d_over_r0 = 10;
/// What is left of the stack's transfer function below this share of the rms is the chance of the screens.
constexpr double least_stack_share = 0.1;
constexpr double least_ratio = 0.004, most_ratio = 0.9999;

/// The lowest rings take only the bins on the axes, since their others lie well beyond them.
Numbers ring_means(int rings, const std::function<double(int x, int y)>& value) {
  Numbers sums(rings);
  std::vector<int> counts(rings);
  for (int y = 0; y < rings; ++y) {
    for (int x = y > 0 ? 1 - rings : 0; x < rings; ++x) {
      const auto ring = std::lround(std::hypot(x, y));
      if (ring >= rings || (ring <= 4 && x * y != 0)) continue;
      sums[ring] += value(x, y);
      ++counts[ring];
    }
  }
  for (int ring = 0; ring < rings; ++ring) sums[ring] /= counts[ring];
  return sums;
}

/// The Hann window mixes neighbouring bins. That it favours the stronger ones is left to the fit, which knows the
/// scene. Ratios are kept as logits, which interpolate well.
Numbers ratio_logits(const std::vector<std::array<float, 4>>& powers, Band band, std::size_t kind) {
  Numbers ratios = ring_means(band.reach + 1, [&](int x, int y) {
    double sum = 0;
    for (int i = 0; i < 9; ++i) {
      const int u = std::clamp(x + i % 3 - 1, -band.reach, band.reach), v = std::min(y + i / 3 - 1, band.reach);
      const auto& bin = powers[v < 0 ? band.index(-u, -v) : band.index(u, v)];
      sum += (i % 3 == 1 ? 4 : 1) * (i / 3 == 1 ? 4 : 1) / 36.0 * bin[2 * kind] / bin[2 * kind + 1];
    }
    return sum;
  });
  for (double& ratio : ratios) ratio = -std::log(1 / std::clamp(ratio, least_ratio, most_ratio) - 1);
  return ratios;
}

/// Treats transfer functions as the data's spectra are treated.
class Observatory {
 public:
  Observatory(const Device& device, const Aperture& aperture, const Numbers& efficiencies, FftBackend backend)
      : device_(device),
        queue_(device.compute()),
        tile_(aperture.tile),
        fine_(static_cast<int>(std::ceil(fewest_pupil_samples / aperture.limit))),
        whole_(aperture.band(0)),
        low_(aperture.low_band()),
        side_(static_cast<int>(std::bit_ceil(static_cast<unsigned>(fine_ * (aperture.limit + whole_.reach + 1))))),
        aligner_(device, plan_transforms(device, 1, screens / 2, tile_ / 2, backend), low_, aperture.low_radius()),
        program_(program_of(device, "model")),
        telescope_(device, screens, side_, fine_ * aperture.limit, aperture.obscuration, 0, backend, efficiencies),
        selection_(put_records<Selection>(device, {{screens}})),
        turns_(put_turns(device)),
        centres_(allocate_records<Complex>(device, screens)),
        shifts_(allocate_records<Complex>(device, screens)),
        spectra_(device.allocate(DType::complex64, {screens, low_.size()})),
        moments_(allocate_records<Moments>(device, std::max(whole_.size(), low_.size()))) {
    telescope_.draw_screens(queue_, seed, 0);
    look(0, 0);
    still_ = whole_means({}, [](const Moments& bin) { return bin.power; });
  }

  /// Each screen becomes the sharpest of so many.
  void draw(int draws, double share) {
    DeviceArray drawn = telescope_.draw_screens(queue_, seed, 0);
    if (draws == 1) return;
    const DeviceArray kept = device_.allocate(drawn.spec()), scores = device_.allocate(DType::float32, {screens});
    const Kernel keep = program_.kernel("keep_sharper");
    const int samples = drawn.shape()[1] * drawn.shape()[2];
    queue_.fill(scores);
    for (int round = 0; round < draws; ++round) {
      drawn = telescope_.draw_screens(queue_, seed, round * screens);
      queue_.launch(keep, keep.groups({screens}, 50.0 * (samples + low_.size())),
                    telescope_.transfer_functions(queue_, usual_d_over_r0, share), side_, fine_, low_, drawn, samples,
                    scores, kept);
    }
    queue_.copy(kept, drawn);
  }

  /// The two ratios' logits and the two logarithms of gains, ring by ring.
  std::array<Numbers, 4> observe(double d_over_r0, double share) {
    look(d_over_r0, share);
    // Correlation follows the brightest speckle and so raises the ratio; the model must be aligned like the data.
    for (int pass = 0; pass < 3; ++pass) {
      measure(low_, {}, spectra_);
      aligner_.enqueue(queue_, spectra_, moments_, selection_, 1, shifts_);
    }
    measure(low_, {}, spectra_);
    aligner_.rate(queue_, spectra_, moments_, selection_, 1);
    const auto powers = fetch_records<std::array<float, 4>>(queue_, aligner_.powers());
    Numbers rms = whole_means(aligner_.ratings(), [](const Moments& bin) { return bin.power; });
    Numbers stack = means_of(fetch_records<Moments>(queue_, moments_),
                             [](const Moments& bin) { return std::norm(bin.mean) - bin.weight; });
    for (std::size_t ring = 0; ring < rms.size(); ++ring) {
      stack[ring] = std::log(still_[ring] / std::max(stack[ring], std::pow(least_stack_share, 2) * rms[ring])) / 2;
      rms[ring] = std::log(still_[ring] / rms[ring]) / 2;
    }
    return {ratio_logits(powers, low_, 0), ratio_logits(powers, low_, 1), rms, stack};
  }

 private:
  static constexpr int seed = 0x5eed;
  using Property = float (*)(const Moments&);

  void look(double d_over_r0, double share) {
    transfers_ = telescope_.transfer_functions(queue_, d_over_r0, share);
    queue_.launch(program_.kernel("centre_models", {32}), {screens}, transfers_, side_, fine_, screens, tile_,
                  centres_);
    queue_.fill(shifts_);
  }

  void measure(Band band, const DeviceArray& ratings, const DeviceArray& spectra) const {
    queue_.launch(program_.kernel("model_spectra", {32}), costing(100.0 * screens, {band.size()}), transfers_, side_,
                  fine_, screens, centres_, shifts_, turns_, ratings, tile_, band, spectra, moments_);
  }

  Numbers means_of(const std::vector<Moments>& bins, Property property) const {
    return ring_means(whole_.reach + 1, [&](int x, int y) { return property(bins[whole_.index(x, y)]); });
  }

  Numbers whole_means(const DeviceArray& ratings, Property property) const {
    measure(whole_, ratings, {});
    return means_of(fetch_records<Moments>(queue_, moments_), property);
  }

  const Device& device_;
  Queue& queue_;
  int tile_, fine_;
  Band whole_, low_;
  int side_;
  Aligner aligner_;
  Program program_;
  /// Its transforms wait for their compiler, so it follows those that need not.
  Telescope telescope_;
  DeviceArray selection_, turns_, centres_, shifts_, spectra_, moments_, transfers_;
  Numbers still_;
};

Numbers fades_of(const Conditions& conditions) {
  if (!conditions.efficiencies.empty()) return {simulated_fades.begin(), simulated_fades.end()};
  return conditions.draws > 1 ? Numbers{0, 1} : Numbers{0};
}

/// (fades, rows, values), with the pairs of the ratios' rings before those of the gains'.
void simulate(const Device& device, const Aperture& aperture, const Conditions& conditions, FftBackend backend,
              const HostArray& table) {
  const Timeline::Scope scope(device.timeline(), "seeing tables", "setup");
  const Numbers fades = fades_of(conditions);
  const auto total = std::ssize(fades) * simulated_rows;
  Observatory observatory(device, aperture, conditions.efficiencies, backend);
  auto next = table.values<float>().begin();
  for (int i = 0; i < total; ++i) {
    device.progress("seeing tables", i, total);
    const auto [level, row] = std::div(i, simulated_rows);
    const bool luck_has_faded = conditions.efficiencies.empty() && level > 0;
    if (row == 0) observatory.draw(luck_has_faded ? 1 : conditions.draws, 1 - fades[level]);
    const auto seen = observatory.observe(
        SeeingTables::least * std::pow(SeeingTables::most / SeeingTables::least, row / (simulated_rows - 1.0)),
        1 - fades[level]);
    for (const int kind : {0, 2}) {
      for (std::size_t at = 0; at < 2 * seen[kind].size(); ++at)
        *next++ = static_cast<float>(seen[kind + at % 2][at / 2]);
    }
  }
  device.progress("seeing tables", 1, 1);
}

/// Lagrange's weights of the four nodes nearest to a place, and zero for the others.
Numbers weights_at(const Numbers& nodes, double place) {
  const int count = static_cast<int>(nodes.size()), span = std::min(count, 4);
  const int first =
      std::clamp(static_cast<int>(std::ranges::upper_bound(nodes, place) - nodes.begin()) - 2, 0, count - span);
  Numbers weights(count);
  for (int i = first; i < first + span; ++i) {
    weights[i] = 1;
    for (int j = first; j < first + span; ++j) weights[i] *= i == j ? 1 : (place - nodes[j]) / (nodes[i] - nodes[j]);
  }
  return weights;
}

/// With `count` even steps along the first axis, whose old ones lie at `nodes` from 0 to 1.
HostArray refined(const HostArray& table, const Numbers& nodes, int count) {
  ArraySpec spec = table.spec();
  spec.shape[0] = count;
  HostArray fine(spec);
  for (int i = 0; i < count; ++i) {
    const auto sums = fine.slice(i).values<float>();
    for (int node = 0; const double weight : weights_at(nodes, i / std::max(count - 1.0, 1.0)))
      std::ranges::transform(table.slice(node++).values<float>(), sums, sums.begin(),
                             [&](double value, double sum) { return sum + weight * value; });
  }
  return fine;
}

}  // namespace

SeeingTables seeing_tables(const Device& device, const Aperture& aperture, const Conditions& conditions,
                           FftBackend backend) {
  const Numbers fades = fades_of(conditions);
  const int ratio_rings = aperture.low_band().reach + 1, gain_rings = aperture.band(0).reach + 1;
  const HostArray coarse(DType::float32,
                         {static_cast<int>(fades.size()), simulated_rows, 2 * (ratio_rings + gain_rings)});
  const DiskCache cache = DiskCache::standard();
  const std::string key = fmt::format("seeing tables, method 3: {} {} {} {} {}", aperture.tile, aperture.limit,
                                      aperture.obscuration, conditions.draws, to_string(conditions.efficiencies));
  if (const auto stored = cache.load(key); stored && stored->size() == coarse.bytes().size()) {
    std::memcpy(coarse.bytes().data(), stored->data(), stored->size());
  } else {
    simulate(device, aperture, conditions, backend, coarse);
    cache.store(key, {reinterpret_cast<const char*>(coarse.bytes().data()), coarse.bytes().size()});
  }

  Numbers rows;
  for (int row = 0; row < simulated_rows; ++row) rows.push_back(row / (simulated_rows - 1.0));
  const int levels = fades.size() > 1 ? SeeingTables::most_levels : 1;
  const HostArray fine =
      refined(refined(coarse.transposed({1, 0, 2}), rows, SeeingTables::rows).transposed({1, 0, 2}), fades, levels);
  const HostArray ratios(DType::float32, {levels, SeeingTables::rows, ratio_rings, 2});
  const HostArray gains(DType::float32, {levels, SeeingTables::rows, gain_rings, 2});
  auto ratio = ratios.values<float>().begin(), gain = gains.values<float>().begin();
  for (int i = 0; const float value : fine.values<float>()) {
    const bool is_ratio = i++ % coarse.shape()[2] < 2 * ratio_rings;
    *(is_ratio ? ratio : gain)++ = is_ratio ? -std::log(1.001F - 1 / (1 + std::exp(-value))) : value;
  }
  return {device.put(ratios), device.put(gains)};
}

}  // namespace opticl::speckle

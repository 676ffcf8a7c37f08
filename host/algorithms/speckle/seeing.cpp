#include "algorithms/speckle/seeing.hpp"

#include <numbers>
#include <numeric>

#include "algorithms/common/records.hpp"
#include "algorithms/speckle/telescope.hpp"

namespace opticl::speckle {
namespace {

/// A profile has so many steps, out to so many cycles a pixel.
constexpr int radii = 32;
constexpr double profile_end = 0.55;

double energy_of(const std::vector<float>& window) {
  return std::pow(std::inner_product(window.begin(), window.end(), window.begin(), 0.0), 2);
}

/// A weaker correction cannot be told from better seeing.
constexpr float most_fade = 0.5F;
/// Of a prior, where the efficiency was described, and for the luck of chosen frames.
constexpr float described_stiffness = 0.3F, luck_stiffness = 0.02F;
constexpr int most_draws = 32;

/// The sharpest of so many frames are about as sharp as the share that is kept.
int draws_of(const SpeckleOptions& options) {
  double share = options.keep;
  if (!options.frame_numbers.empty()) {
    const HostArray numbers = options.frame_numbers.converted(DType::float64);
    const auto [first, last] = std::ranges::minmax(numbers.values<double>());
    share *= std::min(static_cast<double>(numbers.spec().count()) / (last - first + 1), 1.0);
  }
  return static_cast<int>(std::lround(std::clamp(1.7 / share - 0.6, 1.0, 1.0 * most_draws)));
}

/// The steadied ratio holds when the seeing changes during the burst, but tells less of a correction. Their difference
/// shows whether chosen frames were lucky, or fell in moments of better seeing.
std::array<float, 4> emphasis_of(const Conditions& conditions) {
  if (!conditions.efficiencies.empty()) return {1, 0, 0, 1};
  return {0.5F, 0.5F, conditions.draws > 1 ? 1.0F : 0, 0};
}

}  // namespace

std::vector<Bin> profile_bins(int side) {
  std::vector<Bin> bins;
  for (int step = 1; step <= radii; ++step) {
    for (const int degrees : {27, 39, 51, 63, 117, 129, 141, 153}) {
      const std::complex bin = std::polar(profile_end * side * step / radii, degrees * std::numbers::pi / 180);
      bins.push_back({static_cast<int>(std::lround(bin.real())), static_cast<int>(std::lround(bin.imag()))});
    }
  }
  return bins;
}

bool has_optics(const SpeckleOptions& options) { return options.diameter && options.wavelength && options.pixel_scale; }

SeeingModel described_model(const Device& device, const Aperture& aperture, const SpeckleOptions& options,
                            const Tiling& tiling, int zoom) {
  SeeingModel model{.conditions = {efficiencies_of(options), draws_of(options)},
                    .prior = {lock_of(options, tiling.width, tiling.height, zoom), 1, luck_stiffness},
                    .guessed = !has_optics(options)};
  if (model.guessed) {
    model.conditions = {};
    model.tables = {device.allocate(DType::float32, {1, SeeingTables::rows, aperture.low_band().reach + 1, 2}),
                    device.allocate(DType::float32, {1, SeeingTables::rows, aperture.band(0).reach + 1, 2})};
    return model;
  }
  Numbers& efficiencies = model.conditions.efficiencies;
  const double best = efficiencies.size() > 1 ? *std::max_element(efficiencies.begin() + 1, efficiencies.end()) : 0;
  if (best > 0) {
    for (double& efficiency : efficiencies) efficiency = std::min(efficiency / best, 1.0);
    efficiencies[0] = 1;
    model.prior.expected.fade = static_cast<float>(1 - best);
    model.prior.most_fade = std::max(most_fade, model.prior.expected.fade + 1.0F / 64);
    model.prior.stiffness = options.ao_efficiency.empty() ? 0 : described_stiffness;
    model.prior.fits_reach = !options.ao_fade;
    model.prior.fits_place = !options.ao_fade;
  } else {
    efficiencies.clear();
  }
  model.tables = seeing_tables(device, aperture, model.conditions, options.fft);
  return model;
}

SeeingMeter::SeeingMeter(const Device& device, const Aperture& aperture, Band band, const Tiling& tiling, int frames,
                         DeviceArray noise_shape)
    : band_(band),
      tiling_(tiling),
      cutoff_(aperture.limit / aperture.tile),
      hann_share_(static_cast<float>(energy_of(window_of(aperture.tile, hann_taper)) /
                                     energy_of(window_of(aperture.tile, tile_taper)))),
      noise_shape_(std::move(noise_shape)),
      profile_bins_(put_records(device, profile_bins(aperture.tile))),
      typical_(put_records(device, std::vector<Seeing>(1))),
      profiles_(device.allocate(DType::float32, {tiling.count(), radii})),
      rings_(device.allocate(DType::float32, {tiling.count(), aperture.low_band().reach - 1, 4})),
      shifts_(device.allocate(DType::complex64, {tiling.count(), round_up(frames, 2)})),
      fits_(device.allocate(DType::complex64, {tiling.count(), SeeingTables::most_levels})) {
  const Program program = program_of(device, "seeing", {{"RADII", radii}});
  measure_profile_ = program.kernel("measure_profile");
  measure_rings_ = program.kernel("measure_rings");
  fit_ = program.kernel("fit_seeing");
  settle_ = program.kernel("settle_seeing");
  guess_ = program.kernel("guess_tables");
}

void SeeingMeter::measure_profile(Queue& queue, const Transforms& transforms, const DeviceArray& selection,
                                  Batch batch) const {
  queue.launch(measure_profile_, measure_profile_.groups({batch.count}, 240.0 * radii * (transforms.pairs + 10)),
               transforms.output, transforms.side, transforms.pairs, selection, profile_bins_, batch.first, profiles_);
}

void SeeingMeter::measure_ratio(Queue& queue, const TileSpectra& hann, const DeviceArray& powers,
                                const DeviceArray& tiles, Batch batch) const {
  queue.launch(measure_rings_, measure_rings_.groups({batch.count}, 3000.0 * hann.band().size()), hann.moments(),
               powers, hann.band(), noise_shape_, band_, tiling_.side, hann_share_, rings_.shape()[1], tiles,
               batch.first, rings_);
}

void SeeingMeter::fit(Queue& queue, const SeeingModel& model, const DeviceArray& selection, const DeviceArray& tiles,
                      double given) const {
  const Table table = SeeingTables::shape_of(model.tables.ratios);
  const int count = tiling_.count(), candidates = model.prior.fits_place ? 300 * table.levels : table.levels;
  if (model.guessed) {
    queue.launch(guess_, guess_.groups({1}, 1e3 * count + 5e6), profiles_, count, tiling_.side, table,
                 model.tables.log_gains.shape()[2], model.tables.ratios, model.tables.log_gains);
  }
  // With one level, the tiles' own values show how well the model fits.
  queue.launch(fit_, fit_.groups({std::int64_t{count} * table.levels}, 4e4 * table.rings), rings_, shifts_,
               shifts_.shape()[1], selection, tiling_, model.tables.ratios, table, emphasis_of(model.conditions),
               static_cast<float>(table.levels > 1 ? given : 0), fits_);
  queue.launch(settle_, settle_.groups({1}, (2500.0 + 100.0 * candidates) * count), tiles, fits_, tiling_, table,
               model.prior, static_cast<float>(given), typical_);
}

std::optional<double> SeeingMeter::other_cutoff(Queue& queue) const {
  const HostArray profiles = queue.fetch(profiles_);
  std::array<double, radii> power{};
  std::size_t i = 0;
  for (const float value : profiles.values<float>()) power[i++ % radii] += value;
  const double noise = (power[radii - 1] + power[radii - 2] + power[radii - 3]) / 3;
  // The last step at which the signal is so many times the noise.
  const auto end_of = [&](double ratio) {
    return static_cast<int>(
        std::ranges::find_if(power.rbegin(), power.rend(), [&](double each) { return each > (1 + ratio) * noise; })
            .base() -
        power.begin());
  };
  const double faint = profile_end * end_of(0.3) / radii, strong = profile_end * end_of(30) / radii,
               clear = profile_end * end_of(2) / radii;
  // A scene fades into the noise by degrees. Only an aperture ends it at once.
  if (clear > 1.15 * cutoff_ || (faint < 0.7 * cutoff_ && strong > 0.8 * faint)) return faint / cutoff_;
  return {};
}

}  // namespace opticl::speckle

#include "algorithms/speckle/channel.hpp"

#include <fmt/format.h>

#include <numeric>
#include <utility>

#include "algorithms/common/records.hpp"
#include "algorithms/speckle/telescope.hpp"

namespace opticl::speckle {
namespace {

constexpr double least_limit_in_bins = 12;
/// In radians. Less moves a tile's edge by under half a pixel either way.
constexpr double least_rotation = 0.008;
constexpr int most_rotation_passes = 3;
/// Whole orders of Zernike's modes, as tried for adaptive optics that were not described.
constexpr std::array usual_ao_modes{6, 10, 15, 21, 28, 36, 45, 55, 66, 91, 136};
constexpr int first_ao_modes = 28;
constexpr double clearly_better = 0.9;

/// Simulated bursts that the model describes leave up to half of this, and corrected ones taken as uncorrected 0.2 or
/// more. A planet inside one tile leaves more, at the zeros of its own spectrum.
double worst_misfit(const Seeing& seeing, int frames) {
  return (seeing.tiles < 4 ? 0.25 : 0.17) * std::max(1.0, std::sqrt(40.0 / frames));
}

Aperture aperture_of(const SpeckleOptions& options, double wavelength, int zoom) {
  if (options.tile != 64 && options.tile != 128 && options.tile != 256)
    refuse("`tile` is 64, 128 or 256, not {}", options.tile);
  if (!has_optics(options)) return {options.tile, options.tile / 2.0, 0};
  const double pixel_scale = *options.pixel_scale * zoom,
               cutoff = cutoff_of(*options.diameter, wavelength, pixel_scale);
  if (cutoff * options.tile < least_limit_in_bins || cutoff > 1.5) {
    refuse(
        "`diameter` {} m, `wavelength` {} nm and `pixel-scale` {} arcsec make lambda/D {:.3g} pixels, and it must be "
        "0.67 to {:.3g}; check their units{}",
        *options.diameter, wavelength, pixel_scale, 1 / cutoff, options.tile / least_limit_in_bins,
        cutoff < 1 ? ", or bin the frames or raise `tile`" : "");
  }
  if (const double ratio = *options.diameter / options.r0.value_or(*options.diameter); ratio > SeeingTables::most) {
    refuse("`r0` {} m makes D/r0 {:.3g}, and the model ends at {}", *options.r0, ratio, SeeingTables::most);
  }
  return {options.tile, cutoff * options.tile, options.obscuration};
}

/// Flat frames give the noise of grey bursts only.
SpeckleOptions for_noise(SpeckleOptions options, const Source& source) {
  if (source.sites || source.spec.rank() == 4) options.flat = {};
  return options;
}

}  // namespace

Channel::Channel(const Device& device, const Source& source, const SpeckleOptions& options, double wavelength,
                 std::int64_t bytes)
    : device_(device),
      options_(options),
      aperture_(aperture_of(options, wavelength, source.zoom())),
      tiling_(source.width(), source.height(), options.tile),
      slab_{source.width(), source.height(), source.pitch(), 0, source.height()},
      noise_(
          noise_model(device, Frames({{}, {source.height(), source.width()}}), aperture_, for_noise(options, source))),
      seeing_(device, aperture_, aperture_.band(options.depth), tiling_, source.frames(), noise_.shape),
      burst_(device, source, tiling_, options.frame_numbers),
      mosaic_(device, tiling_, aperture_.band(options.depth), options.diameter.value_or(0)) {
  if (!options.narrow_band.empty()) {
    const DType given = options.narrow_band.dtype();
    narrow_frames_ =
        device.put(given == DType::uint8 || given == DType::uint16 ? options.narrow_band
                                                                   : options.narrow_band.converted(DType::float32));
    narrow_.emplace(device, Source{narrow_frames_.spec()}, tiling_);
    narrow_mosaic_.emplace(device, tiling_, aperture_.band(options.depth), options.diameter.value_or(0));
  }
  // This waits for kernels, so it follows the parts whose programs can compile meanwhile.
  described_ = described_model(device, aperture_, options, tiling_, source.zoom());
  share_memory(device,
               std::min(bytes, device.free_memory()) - std::int64_t{20} * source.spec.shape[1] * source.spec.shape[2]);
}

/// The frames stay whole if they take at most half. A band of detail needs margins for the tiles' shifts.
void Channel::share_memory(const Device& device, std::int64_t bytes) {
  const int frames = source().frames(), tile = options_.tile;
  const std::int64_t largest = device.info().max_buffer_bytes, raw_row = source().row_bytes(),
                     detail_row = std::int64_t{2} * frames * slab_.width;
  const std::int64_t details = detail_row * (narrow_ ? 2 : 1), raw = raw_row * slab_.height;
  const bool whole = raw <= std::min(bytes / 2, largest);
  const std::int64_t rows =
      whole
          ? std::min({(bytes - raw) / 2 / details, largest / detail_row, (std::int64_t{1} << 30) / detail_row})
          : std::min(bytes / 2 / (raw_row + details), largest / std::max(raw_row, detail_row)) - 2L * Burst::fill_reach;
  band_tile_rows_ = rows >= slab_.height
                        ? tiling_.rows
                        : static_cast<int>(std::max<std::int64_t>((rows - 3 * tile / 2) / (tile / 2), 1));
  band_rows_ = rows >= slab_.height ? slab_.height : std::min((band_tile_rows_ + 3) * tile / 2, slab_.height);
  if (!whole) slab_.rows = std::min(band_rows_ + 2 * Burst::fill_reach, slab_.height);
  const int most = TileReconstructor::most_tiles(device, aperture_, frames, options_,
                                                 bytes - slab_.rows * raw_row - band_rows_ * details);
  if (most == 0)
    fail("{}: {} is too little memory for even one tile of this burst; lower `tile` or use fewer frames",
         device.info().name, format_bytes(device.info().memory_bytes));
  burst_.reserve(device, band_rows_);
  if (narrow_) narrow_->reserve(device, band_rows_);
  const int count = std::min(band_tile_rows_, tiling_.rows) * tiling_.columns;
  reconstructor_.emplace(device, tiling_, aperture_, noise_, frames, divide_up(count, divide_up(count, most)),
                         options_);
}

void Channel::enqueue(Queue& queue, const Feed& feed, const Pictures& pictures) {
  const auto each_band = [&](const std::function<void()>& use) {
    for (int row = 0; row < slab_.height; row += takes_whole() ? slab_.height : slab_.rows / block * block) {
      slab_.first_row = std::min(row, slab_.height - slab_.rows);
      slab_.follows = 0;
      if (!takes_whole()) feed.load(slab_, {});
      use();
    }
  };
  each_band([&] { burst_.measure(queue, feed.frames, slab_); });
  burst_.select(queue, options_.keep);
  if (narrow_) {
    narrow_->measure(queue, narrow_frames_, {slab_.width, slab_.height, slab_.width, 0, slab_.height});
    narrow_->follow(queue, burst_);
  }
  if (!pictures.best.empty()) each_band([&] { burst_.copy_best(queue, feed.frames, slab_, pictures.best); });

  model_ = described_;
  angle_ = 0;
  restore_tiles(queue, feed);
  for (int pass = 0; feed.may_wait && pass < most_rotation_passes; ++pass) {
    const double further = further_rotation(queue);
    if (further == 0) break;
    angle_ += static_cast<float>(further);
    restore_tiles(queue, feed);
  }
  if (feed.may_wait) seek_correction(queue);
  const Transforms& scratch = reconstructor_->transforms();
  mosaic_.enqueue(queue, scratch, burst_, burst_.tiles(), seeing_.typical(), model_.tables.log_gains, pictures);
  if (narrow_)
    narrow_mosaic_->enqueue(queue, scratch, *narrow_, burst_.tiles(), seeing_.typical(), model_.tables.log_gains,
                            {pictures.narrow_band});
}

void Channel::restore_tiles(Queue& queue, const Feed& feed) {
  const Slab narrow_slab{slab_.width, slab_.height, slab_.width, 0, slab_.height};
  for (int row = 0; row < tiling_.rows; row += band_tile_rows_) {
    const int top = std::clamp(tiling_.top(row) - options_.tile / 2, 0, slab_.height - band_rows_);
    slab_.first_row = top - Burst::fill_reach;
    slab_.follows = 1;
    if (!takes_whole()) feed.load(slab_, burst_.slots());
    const Detail& detail = burst_.take_detail(queue, feed.frames, slab_, top);
    const Detail* narrow = narrow_ ? &narrow_->take_detail(queue, narrow_frames_, narrow_slab, top) : nullptr;
    const int end = std::min(row + band_tile_rows_, tiling_.rows) * tiling_.columns;
    for (int first = row * tiling_.columns; first < end; first += reconstructor_->batch()) {
      const Batch batch{first, std::min(reconstructor_->batch(), end - first)};
      reconstructor_->enqueue(queue, detail, angle_, seeing_, burst_.tiles(), batch, mosaic_.restored());
      if (narrow)
        reconstructor_->enqueue_narrow(queue, *narrow, angle_, narrow_->tiles(), batch, mosaic_.restored(),
                                       narrow_mosaic_->restored());
      if (feed.pace) feed.pace(first);
    }
  }
  fit_seeing(queue);
}

void Channel::fit_seeing(Queue& queue) const {
  seeing_.fit(queue, model_, burst_.selection(), burst_.tiles(), options_.r0 ? *options_.diameter / *options_.r0 : 0);
}

double Channel::further_rotation(Queue& queue) const {
  using Point = std::complex<double>;
  std::vector<std::pair<Point, Point>> moves;
  Point middle, common;
  for (int i = 0; const Tile& tile : fetch_records<Tile>(queue, burst_.tiles())) {
    const auto [row, column] = std::div(i++, tiling_.columns);
    if (tile.fitted == 0) continue;
    moves.emplace_back(Point(tiling_.left(column), tiling_.top(row)), Point(tile.drift_x, tile.drift_y));
    middle += moves.back().first;
    common += moves.back().second;
  }
  const auto count = static_cast<double>(moves.size());
  if (count < 3) return 0;
  double turn = 0, arms = 0, drifts = 0;
  for (const auto& [place, drift] : moves) {
    turn += (std::conj(place - middle / count) * drift).imag();
    arms += std::norm(place - middle / count);
    drifts += std::norm(drift - common / count);
  }
  const double further = turn / arms - angle_;
  const double error = std::sqrt(std::max(drifts - turn * turn / arms, 0.0) / (2 * count - 3) / arms);
  return std::abs(further) > std::max(least_rotation, (angle_ == 0 ? 4 : 1) * error) ? further : 0;
}

/// Steps through the orders for as long as the misfit falls. Only one that fits well is believed.
void Channel::seek_correction(Queue& queue) {
  if (model_.guessed || model_.conditions.draws > 1 || options_.ao_modes > 0 || !options_.ao_efficiency.empty() ||
      options_.r0)
    return;
  const Seeing plain = seeing(queue);
  const double worst = worst_misfit(plain, selection(queue).used);
  if (plain.tiles == 0 || plain.misfit <= worst) return;
  double least = INFINITY;
  SeeingModel best;
  const auto improves = [&](int modes) {
    SpeckleOptions tried = options_;
    tried.ao_modes = modes;
    model_ = described_model(device_, aperture_, tried, tiling_, source().zoom());
    fit_seeing(queue);
    const double misfit = seeing(queue).misfit;
    if (misfit > clearly_better * least) return false;
    best = model_;
    least = misfit;
    return true;
  };
  const auto first = std::ranges::find(usual_ao_modes, first_ao_modes);
  improves(*first);
  if (least < std::max(worst, plain.misfit / 2.0) &&
      std::find_if_not(first + 1, usual_ao_modes.end(), improves) == first + 1)
    std::ignore = std::find_if_not(std::make_reverse_iterator(first), usual_ao_modes.rend(), improves);
  model_ = least < 0.6 * worst && least < plain.misfit / 2 ? best : described_;
  fit_seeing(queue);
}

Selection Channel::selection(Queue& queue) const { return fetch_records<Selection>(queue, burst_.selection())[0]; }
Seeing Channel::seeing(Queue& queue) const { return fetch_records<Seeing>(queue, seeing_.typical())[0]; }

std::vector<Slot> Channel::slots(Queue& queue) const {
  std::vector<Slot> slots = fetch_records<Slot>(queue, burst_.slots());
  slots.resize(selection(queue).used);
  return slots;
}

Report Channel::camera(Queue& queue) const {
  const std::vector<float> window = window_of(tiling_.side, tile_taper);
  const double sum = std::accumulate(window.begin(), window.end(), 0.0);
  const double energy = std::inner_product(window.begin(), window.end(), window.begin(), 0.0);
  const auto rms_of = [&](const Noise& noise) {
    return std::sqrt(noise.white / energy / energy + (noise.rows + noise.columns) / energy / sum / sum);
  };
  double fresh = 0, fixed = 0, level = 0;
  for (const Tile& tile : fetch_records<Tile>(queue, burst_.tiles())) {
    fresh += rms_of(tile.fresh);
    fixed += rms_of(tile.fixed);
    level += std::abs(tile.level);
  }
  const double scale = selection(queue).scale / level;
  return {{"noise", scale * fresh}, {"fixed_pattern", scale * fixed}};
}

bool Channel::fell_back(Queue& queue) const {
  double lead = 0;
  for (const Tile& tile : fetch_records<Tile>(queue, burst_.tiles())) lead += tile.masked_bins - tile.stacked_bins / 2;
  return options_.method == SpeckleMethod::masking && lead < 0;
}

std::optional<std::string> Channel::doubt_of_seeing(Queue& queue) const {
  const Seeing found = seeing(queue);
  if (!options_.r0 && found.tiles == 0) return "no tile has enough structure to measure r0; give `r0`";
  if (!options_.r0 && found.d_over_r0 > 0.95 * SeeingTables::most)
    return "the seeing is at or beyond the end of the model, so r0 is an upper bound";
  if (!options_.r0 && found.d_over_r0 < 1.05 * SeeingTables::least)
    return "the frames differ less than the model's best seeing allows, so r0 is a lower bound; adaptive optics or "
           "long "
           "exposures do that";
  if (found.tiles == 0 || found.misfit <= worst_misfit(found, selection(queue).used)) return {};
  return fmt::format("the spectral ratio does not fit the model, so r0 and the contrast are doubtful. {}",
                     options_.ao_modes > 0 || !options_.ao_efficiency.empty()
                         ? "Check what `ao-modes` and `ao-efficiency` say of the adaptive optics"
                         : "Adaptive optics are the likely cause; describe them with `ao-modes`");
}

std::vector<std::string> Channel::doubts(Queue& queue) const {
  const Selection chosen = selection(queue);
  if (chosen.used < fewest_frames) {
    refuse("{} of its {} frames are blank or cut off, which leaves {} in use; {} are needed", chosen.bad,
           source().frames(), chosen.used, fewest_frames);
  }
  std::vector<std::string> doubts;
  if (const auto lost = std::ranges::count_if(slots(queue), &Slot::lost); 20 * lost > chosen.used)
    doubts.push_back(
        fmt::format("{} frames have drifted further than can be followed; use a shorter part of the burst", lost));
  if (model_.guessed) return doubts;
  if (noise_.includes_signal)
    doubts.emplace_back(
        "the pixels are too coarse to leave a band of pure noise, so the noise is overestimated; a `flat` of 8 or more "
        "frames measures it");
  if (const auto doubt = doubt_of_seeing(queue)) doubts.push_back(*doubt);
  if (const auto share = seeing_.other_cutoff(queue))
    doubts.push_back(
        fmt::format("the data's cutoff is at about {:.1f} times the diffraction limit of these optics; check "
                    "`diameter`, `wavelength` and `pixel-scale`",
                    *share));
  if (const Interval values = mosaic_.extremes(queue); values.low < -0.08 * values.high && is_light(queue))
    doubts.push_back(fmt::format("the image overshoots, down to {:.0f} % of its peak; r0 may be too small",
                                 100 * values.low / values.high));
  return doubts;
}

/// Whether the frames themselves stay about zero or above.
bool Channel::is_light(Queue& queue) const {
  const HostArray mean = queue.fetch(burst_.mean());
  const auto [low, high] = std::ranges::minmax(mean.values<float>());
  return low > -0.02 * high;
}

}  // namespace opticl::speckle

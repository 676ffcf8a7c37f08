#include <fmt/format.h>

#include <opticl/fail.hpp>
#include <utility>

#include "algorithms/basic/records.hpp"
#include "algorithms/speckle/optics.hpp"
#include "algorithms/speckle/reconstructor.hpp"
#include "algorithms/speckle/telescope.hpp"

namespace opticl {
namespace {

using namespace speckle;

constexpr int fewest_frames = 10;
constexpr int most_frames = 8192;
constexpr double fewest_bins = 12;

Frames frames_of(const ArraySpec& burst, const SpeckleOptions& options) {
  const Frames frames(burst);
  if (frames.count < fewest_frames || frames.count > most_frames) {
    refuse("speckle imaging needs {} to {} frames, and works best with about 100; this has {}", fewest_frames,
           most_frames, frames.count);
  }
  if (options.keep * frames.count < fewest_frames - 0.5)
    refuse("`keep` {} leaves fewer than {} of the {} frames", options.keep, fewest_frames, frames.count);
  if (std::min(frames.width, frames.height) < 32)
    refuse("frames of {} x {} are too small: each side needs 32 pixels", frames.width, frames.height);
  return frames;
}

Aperture aperture_of(const SpeckleOptions& options) {
  std::vector<std::string> missing;
  if (!options.diameter) missing.emplace_back("`diameter` (m)");
  if (!options.wavelength) missing.emplace_back("`wavelength` (nm)");
  if (!options.pixel_scale) missing.emplace_back("`pixel-scale` (arcsec)");
  if (!missing.empty()) refuse("speckle needs {}, which no header gives", joined(missing));
  if (options.tile != 64 && options.tile != 128 && options.tile != 256)
    refuse("`tile` is 64, 128 or 256, not {}", options.tile);
  const double cutoff = cutoff_of(*options.diameter, *options.wavelength, *options.pixel_scale);
  if (cutoff * options.tile < fewest_bins || cutoff > 1.5) {
    refuse(
        "`diameter` {} m, `wavelength` {} nm and `pixel-scale` {} arcsec make lambda/D {:.3g} pixels, and it must be "
        "0.67 to {:.3g}; check their units{}",
        *options.diameter, *options.wavelength, *options.pixel_scale, 1 / cutoff, options.tile / fewest_bins,
        cutoff < 1 ? ", or bin the frames or raise `tile`" : "");
  }
  if (const double ratio = *options.diameter / options.r0.value_or(*options.diameter); ratio > SeeingTables::most) {
    refuse("`r0` {} m makes D/r0 {:.3g}, and the model ends at {}", *options.r0, ratio, SeeingTables::most);
  }
  return {options.tile, cutoff * options.tile, options.obscuration};
}

}  // namespace

const Declaration<SpeckleOptions>& Speckle::declaration() {
  static const Declaration<Options> declaration(
      {.name = "speckle",
       .summary = "Restore a diffraction-limited image from a burst of short exposures",
       .example = "burst.fits --diameter 1 --wavelength 706 --pixel-scale 0.051 -o sun.fits",
       .inputs = {frames_port("burst", "a cube (T, H, W), a video, or a folder or list of frames")},
       .outputs = {{"image", Kind::image, "(H, W) float32, in the input's scale"},
                   {"r0-map", Kind::map, "Fried's parameter over the field, in m"},
                   {"mean", Kind::image, "the mean of the frames, aligned tile by tile"},
                   {"best", Kind::image, "the sharpest frame"}},
       .takes_whole_series = true},
      {parameter(&Options::diameter, {"diameter", "of the telescope", "m", {0.01, 100}, as_text(diameter_m)}),
       parameter(&Options::wavelength,
                 {"wavelength", "otherwise from the header", "nm", {100, 30'000}, as_text(wavelength_nm)}),
       parameter(&Options::pixel_scale,
                 {"pixel-scale", "otherwise from the header", "arcsec", {1e-4, 100}, as_text(pixel_scale_arcsec)}),
       parameter(&Options::obscuration, {"obscuration", "the pupil's central hole", "of its diameter", {0, 0.7}}),
       parameter(&Options::r0, {"r0", "use this Fried parameter instead of measuring it", "m", {1e-3, 100}}),
       parameter(&Options::tile, {"tile", "64, 128 or 256; about the isoplanatic patch", "pixels", {64, 256}}),
       parameter(&Options::depth, {"depth", "the bispectrum links frequencies this far apart", "bins", {2, 10}}),
       parameter(&Options::keep, {"keep", "use only the sharpest frames", "share of all", {0.001, 1}}),
       calibration(&Options::dark, {"dark", "one dark frame, or several to average"}),
       calibration(&Options::flat, {"flat", "likewise; 8 or more also give the noise spectrum"}),
       fft_parameter(&Options::fft)},
      {{"r0-map", &Options::r0_map}, {"mean", &Options::mean}, {"best", &Options::best}});
  return declaration;
}

struct Speckle::Plan {
  Plan(const Device& device, const ArraySpec& spec, const Options& chosen)
      : options(chosen),
        frames(frames_of(spec, options)),
        aperture(aperture_of(options)),
        tiling(frames.width, frames.height, options.tile),
        burst{{},
              {frames.width, frames.height, 0, frames.height},
              device.put(correction_of(frames, options.dark, options.flat)),
              allocate_records<Selection>(device, 1),
              allocate_records<Slot>(device, frames.count)},
        source(burst_macros(spec.dtype, !burst.correction.empty())),
        tables(seeing_tables(device, aperture, options.fft)),
        seeing(device, aperture, aperture.band(options.depth), tables, noise_model(device, frames, aperture, options)),
        screen(device, frames, source, options.keep),
        mosaic(device, tiling, aperture.band(options.depth), tables, *options.diameter),
        tiles(allocate_records<Tile>(device, tiling.count())) {
    share_memory(device, spec.bytes() / frames.height);
  }

  /// The burst stays whole if that leaves room for a few tiles. A band needs margins for the frames' shifts.
  void share_memory(const Device& device, std::int64_t row_bytes) {
    const std::int64_t free = device.free_memory() - std::int64_t{16} * frames.pixels();
    const std::int64_t most_rows = std::min(free / 8 * 7, device.info().max_buffer_bytes) / row_bytes;
    const auto batch_beside = [&](int rows) {
      return TileReconstructor::most_tiles(device, aperture, frames.count, options.depth, free - rows * row_bytes);
    };
    if (most_rows < frames.height || batch_beside(frames.height) == 0) {
      band_tile_rows = std::max(
          static_cast<int>(std::min<std::int64_t>(most_rows, frames.height) * 3 / 4 - margin()) / (options.tile / 2),
          1);
      burst.slab.rows = std::min(band_tile_rows * options.tile / 2 + margin(), frames.height);
    }
    const int most = batch_beside(burst.slab.rows);
    if (most == 0)
      fail("{}: {} is too little memory for even one tile of this burst; lower `tile` or use fewer frames",
           device.info().name, format_bytes(device.info().memory_bytes));
    const int count = std::min(band_tile_rows, tiling.rows) * tiling.columns;
    reconstructor.emplace(device, source, tiling, aperture, frames.count, divide_up(count, divide_up(count, most)),
                          options);
  }

  int margin() const { return options.tile * 3 / 2 + 2 * fill_reach; }
  bool whole() const { return burst.slab.rows == frames.height; }

  /// `load` makes the burst hold the rows from the given one, and `pace` hears of each batch that has been queued.
  void enqueue(Queue& queue, const Named<DeviceArray>& outputs, const std::function<void(int row)>& load,
               const std::function<void(int tiles)>& pace) {
    const auto hold = [&](int row) {
      load(burst.slab.first_row = std::clamp(row, 0, frames.height - burst.slab.rows));
    };
    for (int row = 0; row < frames.height;
         row += whole() ? frames.height : burst.slab.rows / FrameScreen::block * FrameScreen::block) {
      hold(row);
      screen.measure(queue, burst);
    }
    screen.select(queue, burst, tiling, tiles);
    for (int row = 0; row < tiling.rows; row += band_tile_rows) {
      if (!whole()) hold(tiling.top(row) - options.tile / 2 - fill_reach);
      if (options.best) screen.copy_best(queue, burst, outputs["best"]);
      const int end = std::min(row + band_tile_rows, tiling.rows) * tiling.columns;
      for (int first = row * tiling.columns; first < end; first += reconstructor->batch()) {
        reconstructor->enqueue(queue, burst, seeing, tiles, first, std::min(reconstructor->batch(), end - first),
                               mosaic.restored());
        pace(first);
      }
    }
    seeing.settle(queue, tiles, options.r0 ? *options.diameter / *options.r0 : 0);
    mosaic.enqueue(queue, reconstructor->transforms(), tiles, outputs["image"], outputs["r0-map"], outputs["mean"]);
    has_run = true;
  }

  /// How far the kernels look to fill a hole.
  static constexpr int fill_reach = 24;

  Options options;
  Frames frames;
  Aperture aperture;
  Tiling tiling;
  Burst burst;
  Macros source;
  SeeingTables tables;
  SeeingMeter seeing;
  FrameScreen screen;
  Mosaic mosaic;
  DeviceArray tiles;
  int band_tile_rows = 1 << 20;
  std::optional<TileReconstructor> reconstructor;
  DeviceArray staged_burst;
  DeviceArrays staged_outputs;
  bool has_run = false;
};

Speckle::Speckle(const Device& device, const ArraySpec& burst, const Options& options)
    : Algorithm(device, declaration().info(), {burst}),
      plan_(std::make_unique<Plan>(device, burst, declaration().checked(options))) {
  const ArraySpec picture{DType::float32, {burst.shape[1], burst.shape[2]}};
  plan_outputs({{"image", picture},
                {"r0-map", if_wanted(options.r0_map, picture)},
                {"mean", if_wanted(options.mean, picture)},
                {"best", if_wanted(options.best, picture)}});
  if (plan_->seeing.overestimates_noise())
    warn(
        "the pixels are too coarse to leave a band of pure noise, so the noise is overestimated; a `flat` of 8 or more "
        "frames measures it");
}

Speckle::~Speckle() = default;

void Speckle::schedule(Queue& queue, const DeviceArrays& inputs, const DeviceArrays& outputs) {
  if (!plan_->whole()) fail("{} cannot hold this burst whole; run it from host arrays", device().info().name);
  plan_->burst.frames = inputs[0];
  plan_->enqueue(
      queue, named(outputs), [](int) {}, [](int) {});
  plan_->burst.frames = {};
}

void Speckle::stream(const HostArrays& inputs, const HostArrays& outputs) {
  Plan& plan = *plan_;
  Queue& queue = device().compute();
  if (plan.staged_burst.empty()) {
    plan.staged_burst =
        device().allocate(inputs[0].dtype(), {plan.frames.count, plan.burst.slab.rows, plan.frames.width});
    plan.staged_outputs = allocate_outputs();
  }
  plan.burst.frames = plan.staged_burst;
  const auto load = [&](int row) {
    plan.whole() ? queue.upload(inputs[0], plan.staged_burst)
                 : queue.upload(inputs[0], plan.staged_burst, {1, row, 0, plan.burst.slab.rows});
  };
  Event earlier;
  plan.enqueue(queue, named(plan.staged_outputs), load, [&](int tiles) {
    queue.wait(std::exchange(earlier, queue.mark()));
    device().progress("tiles", tiles, plan.tiling.count());
  });
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (!outputs[i].empty()) earlier = queue.download(plan.staged_outputs[i], outputs[i]);
  }
  queue.wait(earlier);
  device().progress("tiles", plan.tiling.count(), plan.tiling.count());
}

std::vector<std::string> Speckle::inspect() const {
  if (!plan_->has_run) return {};
  Queue& queue = device().compute();
  const Options& options = plan_->options;
  const Selection selection = fetch_records<Selection>(queue, plan_->burst.selection)[0];
  if (selection.used < fewest_frames) {
    refuse("{} of its {} frames are blank or cut off, which leaves {} in use; {} are needed", selection.bad,
           plan_->frames.count, selection.used, fewest_frames);
  }
  if (options.r0) return {};
  if (std::ranges::max(fetch_records<Tile>(queue, plan_->tiles), {}, &Tile::fitted).fitted == 0)
    return {"no tile has enough structure to measure r0; give `r0`"};
  if (plan_->seeing.typical(queue) > 0.95 * SeeingTables::most)
    return {"the seeing is at or beyond the end of the model, so r0 is an upper bound"};
  return {};
}

Report Speckle::report() const {
  if (!plan_->has_run) return {};
  inspect();
  Queue& queue = device().compute();
  const Options& options = plan_->options;
  const Selection selection = fetch_records<Selection>(queue, plan_->burst.selection)[0];
  if (selection.bad > 0) device().note(fmt::format("dropped {} blank or cut-off frame(s)", selection.bad));
  const double d_over_r0 = plan_->seeing.typical(queue);
  return {{"r0_m", *options.diameter / d_over_r0},
          {"d_over_r0", d_over_r0},
          {"diameter_m", *options.diameter},
          {"wavelength_nm", *options.wavelength},
          {"pixel_scale_arcsec", *options.pixel_scale},
          {"frames_used", std::int64_t{selection.used}},
          {"dropped_frames", plan_->screen.bad_frames(queue)},
          {"best_frame", std::int64_t{selection.best}},
          {"tiles", std::int64_t{plan_->tiling.count()}}};
}

Header Speckle::header(int output, const Header& input) const {
  const Options& options = plan_->options;
  Header header = input;
  std::ranges::copy(optics_cards(*options.diameter, *options.wavelength, *options.pixel_scale),
                    std::back_inserter(header));
  header.insert(
      header.end(),
      {{"R0", *options.diameter / plan_->seeing.typical(device().compute()),
        "[m] Fried parameter, median over the field"},
       {"OBSCURAT", options.obscuration, "central obscuration, share of the diameter"},
       {"SPKLTILE", std::int64_t{options.tile}, "[pixel] side of a tile"},
       {"SPKLDEPT", std::int64_t{options.depth}, "[bin] depth of the bispectrum"},
       {"NCOMBINE", std::int64_t{fetch_records<Selection>(device().compute(), plan_->burst.selection)[0].used},
        "frames used"},
       {"HISTORY", {}, "opticl speckle: " + declaration().info().outputs[output].name}});
  if (output_name(output) == "r0-map") header.push_back({"BUNIT", std::string("m")});
  return header;
}

}  // namespace opticl

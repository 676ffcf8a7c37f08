#include <fmt/format.h>

#include <numbers>
#include <utility>

#include "algorithms/common/records.hpp"
#include "algorithms/speckle/channel.hpp"
#include "algorithms/speckle/optics.hpp"
#include "algorithms/speckle/solarnet.hpp"
#include "algorithms/speckle/telescope.hpp"

namespace opticl {
namespace {

using namespace speckle;

constexpr int most_frames = 8192;
/// Of the red, green and blue filters of usual cameras, in nm.
constexpr std::array filter_wavelengths{610.0, 540.0, 465.0};
/// The furthest that the air may part two colours, in pixels.
constexpr int widest_dispersion = 16;

Frames frames_of(const ArraySpec& burst, const SpeckleOptions& options) {
  const bool colour = burst.rank() == 4 && burst.shape[3] == 3;
  const Frames frames(colour ? ArraySpec{burst.dtype, {burst.shape.begin(), burst.shape.end() - 1}} : burst);
  if (frames.count < Channel::fewest_frames || frames.count > most_frames) {
    refuse(
        "speckle imaging needs {} to {} frames, and works best with about 100; this has {}. `keep` picks from a longer "
        "file",
        Channel::fewest_frames, most_frames, frames.count);
  }
  if (options.keep * frames.count < Channel::fewest_frames - 0.5)
    refuse("`keep` {} leaves fewer than {} of the {} frames", options.keep, Channel::fewest_frames, frames.count);
  if (const int least = options.bayer && !colour && !options.grey ? 64 : 32;
      std::min(frames.width, frames.height) < least)
    refuse("frames of {} x {} are too small: each side needs {} pixels", frames.width, frames.height, least);
  if (!options.narrow_band.empty() && (options.narrow_band.shape() != burst.shape || colour || options.bayer))
    refuse("`narrow-band` is {}, and needs a grey burst of the same shape; this is {}",
           to_string(options.narrow_band.shape()), to_string(burst.shape));
  if (!options.frame_numbers.empty() && options.frame_numbers.spec().count() != frames.count)
    refuse("`frame-numbers` needs one for each frame");
  return frames;
}

std::vector<Source> sources_of(const Device& device, const ArraySpec& burst, const Frames& frames,
                               const SpeckleOptions& options) {
  const DeviceArray correction = device.put(correction_of(frames, options.dark, options.flat));
  if (burst.rank() == 4) return {{burst, 0, {}, correction}, {burst, 1, {}, correction}, {burst, 2, {}, correction}};
  if (!options.bayer || options.grey) return {{burst, 0, {}, correction}};
  // The patterns are in the order of their red sites.
  const auto red = static_cast<int>(*options.bayer);
  return {{burst, 0, {{red, red}}, correction},
          {burst, 0, {{red ^ 1, red ^ 2}}, correction},
          {burst, 0, {{red ^ 3, red ^ 3}}, correction}};
}

std::vector<std::string> missing_optics(const SpeckleOptions& options) {
  std::vector<std::string> missing;
  if (!options.diameter) missing.emplace_back("`diameter` (m)");
  if (!options.wavelength) missing.emplace_back("`wavelength` (nm)");
  if (!options.pixel_scale) missing.emplace_back("`pixel-scale` (arcsec)");
  return missing;
}

SpeckleOptions with_method(const Device& device, SpeckleOptions options, bool colour) {
  if (colour && !options.wavelength) options.wavelength = filter_wavelengths[1];
  if (options.wavelengths && options.wavelengths->size() != 3) refuse("`wavelengths` is RED,GREEN,BLUE");
  if (colour && options.wavelengths) options.wavelength = options.wavelengths->at(1);
  if (has_optics(options)) {
    options.method = options.method.value_or(SpeckleMethod::masking);
    return options;
  }
  const std::string missing = joined(missing_optics(options));
  if (options.method == SpeckleMethod::masking) refuse("masking needs {}, which no header gives", missing);
  if (options.r0 || options.r0_map || !efficiencies_of(options).empty())
    refuse("r0 and adaptive optics need {}, which no header gives", missing);
  if (!options.method) device.note(fmt::format("the frames are stacked, since masking needs {}", missing));
  options.method = SpeckleMethod::stack;
  return options;
}

FrameRanking plan_frame_ranking(const Device& device, const ArraySpec& frames) {
  const DeviceArray held = device.allocate(frames), scores = device.allocate(DType::float32, {frames.shape[0]});
  const Kernel kernel = program_of(device, "sharpness", {{"SOURCE", frames.dtype}}).kernel("measure_sharpness");
  const auto channels = frames.rank() == 4 ? frames.shape[3] : 1;
  return [=](const HostArray& some) {
    device.compute().upload(some, held);
    device.compute().launch(kernel,
                            kernel.groups({frames.shape[0]}, 30.0 * frames.shape[1] * frames.shape[2] * channels), held,
                            frames.shape[2], frames.shape[1], channels, scores);
    return device.compute().fetch(scores);
  };
}

Port burst_port() {
  Port port = frames_port("burst", "a cube (T, H, W[, 3]), a video, or a folder or list of frames");
  port.keeps_colour = true;
  port.ranking = plan_frame_ranking;
  port.check_shape = [](const ArraySpec& spec) {
    const Frames frames(spec.rank() == 4 ? ArraySpec{spec.dtype, {spec.shape.begin(), spec.shape.end() - 1}} : spec);
    if (frames.count > most_frames) frames_of(spec, {});
  };
  return port;
}

}  // namespace

const Declaration<SpeckleOptions>& Speckle::declaration() {
  static const Declaration<Options> declaration(
      {.name = "speckle",
       .summary = "Restore a diffraction-limited image from a burst of short exposures",
       .example = "burst.fits --diameter 1 --wavelength 706 --pixel-scale 0.051 -o sun.fits",
       .inputs = {burst_port()},
       .outputs =
           {{"image", Kind::image, "(H, W[, 3]) float32, in the input's scale"},
            {"r0-map", Kind::map, "Fried's parameter over the field, in m"},
            {"mean", Kind::image, "the mean of the frames, aligned tile by tile"},
            {"best", Kind::image, "the sharpest frame"},
            {.name = "narrow-band", .kind = Kind::image, .help = "the second channel's image", .on_request = true}},
       .takes_whole_series = true},
      with_adaptive_optics<Options>(
          {choice(
               &Options::method, {"masking", "stack"},
               {"method", "by default masking, or a stack of each place's sharpest frames where optics are missing"}),
           parameter(&Options::diameter, {"diameter", "of the telescope", "m", {0.01, 100}, as_text(diameter_m)}),
           parameter(&Options::wavelength, {"wavelength",
                                            "otherwise from the header; for colour, the green channel's",
                                            "nm",
                                            {100, 30'000},
                                            as_text(wavelength_nm)}),
           parameter(&Options::pixel_scale,
                     {"pixel-scale", "otherwise from the header", "arcsec", {1e-4, 100}, as_text(pixel_scale_arcsec)}),
           parameter(&Options::obscuration, {"obscuration", "the pupil's central hole", "of its diameter", {0, 0.7}}),
           parameter(&Options::r0, {"r0", "use this Fried parameter instead of measuring it", "m", {1e-3, 100}}),
           parameter(&Options::tile, {"tile", "64, 128 or 256; about the isoplanatic patch", "pixels", {64, 256}}),
           parameter(&Options::depth, {"depth", "the bispectrum links frequencies this far apart", "bins", {2, 10}}),
           with_role(Role::kept_share,
                     parameter(&Options::keep, {"keep", "use only the sharpest frames", "share of all", {1e-5, 1}})),
           calibration(&Options::dark, {"dark", "one dark frame, or several to average"}),
           calibration(&Options::flat, {"flat", "likewise; 8 or more also give the noise spectrum"}),
           calibration(&Options::narrow_band,
                       {"narrow-band", "a faint burst taken at the same moments, on the same pixels, to restore too"}),
           choice(&Options::bayer, {"rggb", "grbg", "gbrg", "bggr"},
                  {"bayer",
                   "the colours of a mosaic's top left 2 x 2 pixels; otherwise the header's BAYERPAT",
                   "",
                   {},
                   from_cards(bayer_pattern)}),
           parameter(&Options::wavelengths,
                     {"wavelengths", "RED,GREEN,BLUE; otherwise in the ratio 610:540:465", "nm", {100, 30'000}}),
           with_role(Role::grey,
                     parameter(&Options::grey, {"grey", "restore colour frames, or a mosaic, as one grey image"})),
           with_role(
               Role::frame_numbers,
               calibration(&Options::frame_numbers,
                           {"frame-numbers", "for the report, where the frames were picked from a longer recording"},
                           Kind::table)),
           fft_parameter(&Options::fft)}),
      {{"r0-map", &Options::r0_map},
       {"mean", &Options::mean},
       {"best", &Options::best},
       {"narrow-band", &Options::wants_narrow_band}});
  return declaration;
}

struct Speckle::Plan {
  Plan(const Device& device, const ArraySpec& spec, const Options& given) : frames(frames_of(spec, given)) {
    const std::vector<Source> sources = sources_of(device, spec, frames, given);
    const bool colour = sources.size() == 3;
    options = with_method(device, given, colour);
    // Each channel counts on room for the frames, which they share.
    const std::int64_t free = device.free_memory(), shared = spec.bytes() < free / 6 ? spec.bytes() : 0;
    for (std::size_t i = 0; i < sources.size(); ++i) {
      const double ratio = !colour               ? 1
                           : options.wavelengths ? options.wavelengths->at(i) / *options.wavelength
                                                 : filter_wavelengths[i] / filter_wavelengths[1];
      Options own = options;
      if (own.r0) *own.r0 *= std::pow(ratio, 1.2);
      channels.push_back(std::make_unique<Channel>(device, sources[i], own, ratio * options.wavelength.value_or(0),
                                                   (free - shared) / std::ssize(sources) + shared));
    }
    if (!colour) return;
    const Bin size{sources[0].width(), sources[0].height()};
    for (Pictures& each : planes) {
      for (DeviceArray* picture : {&each.image, &each.detail, &each.r0, &each.mean, &each.best})
        *picture = device.allocate(DType::float32, {size.y, size.x});
    }
    registrar.emplace(device, 1, size, Bin{widest_dispersion, widest_dispersion}, 1 << 16);
    place = device.program("speckle/colour.cl").kernel("place_channel", {32, 4});
  }

  bool is_colour() const { return channels.size() == 3; }
  /// The one that the report is of.
  const Channel& main() const { return *channels[channels.size() / 2]; }

  void enqueue(Queue& queue, const std::function<Feed(const Channel&)>& feed_for, const Named<DeviceArray>& outputs) {
    has_run = true;
    if (!is_colour())
      return channels[0]->enqueue(
          queue, feed_for(main()),
          {outputs["image"], outputs["r0-map"], outputs["mean"], outputs["best"], outputs["narrow-band"]});
    for (int i = 0; i < 3; ++i) channels[i]->enqueue(queue, feed_for(*channels[i]), planes[i]);
    const Source& source = main().source();
    const Bin size{source.width(), source.height()}, pixels{frames.width, frames.height};
    const float origin = static_cast<float>(source.zoom() - 1) / 2;
    for (int i = 0; i < 3; ++i) {
      const DeviceArray shift =
          i == 1 ? DeviceArray() : registrar->enqueue(queue, planes[i].detail, planes[1].detail, {});
      for (const auto& [name, plane] : {std::pair("image", planes[i].image),
                                        {"r0-map", planes[i].r0},
                                        {"mean", planes[i].mean},
                                        {"best", planes[i].best}}) {
        if (!outputs[name].empty())
          queue.launch(place, {pixels.x, pixels.y}, plane, size, source.zoom(), Complex(origin, origin), shift, i,
                       pixels, outputs[name]);
      }
    }
  }

  /// Each frame's own rows, where a slab follows their shifts.
  void upload_slab(Queue& queue, const HostArray& burst, const Source& source, const Slab& slab,
                   const DeviceArray& slots) const {
    const int zoom = source.zoom();
    std::vector<int> shifts(frames.count);
    for (const Slot& slot : slab.follows ? fetch_records<Slot>(queue, slots) : std::vector<Slot>())
      shifts[slot.frame] = slot.y;
    const HostArray rows = burst.reshaped({frames.count * frames.height, slab.pitch});
    for (int frame = 0; frame < frames.count; ++frame) {
      const int first = std::clamp(slab.first_row + shifts[frame], 0, slab.height - slab.rows);
      queue.upload(rows, staged_burst,
                   {0, frame * frames.height + zoom * first, frame * zoom * slab.rows, zoom * slab.rows});
    }
  }

  static Feed whole_feed(const Device& device, const Channel& channel, const DeviceArray& burst, bool may_wait) {
    if (!channel.takes_whole()) fail("{} cannot hold this burst whole; run it from host arrays", device.info().name);
    return {.frames = burst, .may_wait = may_wait};
  }

  /// What adaptive optics did, as the fit has it.
  Report correction(const Device& device) const {
    Numbers efficiencies = main().model().conditions.efficiencies;
    if (efficiencies.empty()) return {};
    const Lock lock = main().seeing(device.compute()).lock;
    const double zoom = main().source().zoom();
    const bool even = std::ranges::count(efficiencies, 1.0) == std::ssize(efficiencies);
    for (double& efficiency : efficiencies) efficiency *= 1 - lock.fade;
    Report report{{"ao_modes", std::int64_t{std::ssize(efficiencies)}},
                  {"ao_efficiency", even ? Figure(efficiencies[0]) : Figure(efficiencies)}};
    if (std::isfinite(lock.reach))
      report.insert(report.end(), {{"ao_fade", zoom * lock.reach}, {"ao_lock", Numbers{zoom * lock.x, zoom * lock.y}}});
    if (efficiencies_of(options).empty())
      device.note(
          fmt::format("the burst shows adaptive optics, which took {:.2f} of about {} modes; `ao-modes` states them",
                      efficiencies[0], efficiencies.size()));
    return report;
  }

  double number_of(int frame) const {
    return options.frame_numbers.empty() ? frame
                                         : options.frame_numbers.converted(DType::float64).values<double>()[frame];
  }

  Frames frames;
  Options options;
  std::vector<std::unique_ptr<Channel>> channels;
  /// For colour: each channel's own pictures.
  std::array<Pictures, 3> planes;
  std::optional<Registrar> registrar;
  Kernel place;
  DeviceArray staged_burst;
  DeviceArrays staged_outputs;
  bool has_run = false;
};

Speckle::Speckle(const Device& device, const ArraySpec& burst, const Options& options)
    : Algorithm(device, declaration().info(), {burst}),
      plan_(std::make_unique<Plan>(device, burst, declaration().checked(options))) {
  if (options.wants_narrow_band && options.narrow_band.empty()) refuse("that output needs the burst `narrow-band`");
  ArraySpec picture{DType::float32, {burst.shape[1], burst.shape[2]}};
  if (plan_->is_colour()) picture.shape.push_back(3);
  plan_outputs({{"image", picture},
                {"r0-map", if_wanted(options.r0_map, picture)},
                {"mean", if_wanted(options.mean, picture)},
                {"best", if_wanted(options.best, picture)},
                {"narrow-band", if_wanted(!options.narrow_band.empty(), picture)}});
}

Speckle::~Speckle() = default;

void Speckle::schedule(Queue& queue, const DeviceArrays& inputs, const DeviceArrays& outputs) {
  plan_->enqueue(
      queue, [&](const Channel& channel) { return Plan::whole_feed(device(), channel, inputs[0], false); },
      named(outputs));
}

void Speckle::complete(Queue& queue, const DeviceArrays& inputs, const DeviceArrays& outputs) {
  plan_->enqueue(
      queue, [&](const Channel& channel) { return Plan::whole_feed(device(), channel, inputs[0], true); },
      named(outputs));
}

void Speckle::stream(const HostArrays& inputs, const HostArrays& outputs) {
  Plan& plan = *plan_;
  Queue& queue = device().compute();
  const Source& source = plan.main().source();
  int rows = 0;
  for (const auto& channel : plan.channels) rows = std::max(rows, channel->held_rows());
  const bool all_whole = std::ranges::all_of(plan.channels, [](const auto& channel) { return channel->takes_whole(); });
  const bool is_even = rows * source.zoom() == plan.frames.height;
  const DeviceArray in_place = all_whole && is_even ? device().in_place(inputs[0]) : DeviceArray();
  if (plan.staged_burst.empty() && in_place.empty()) {
    plan.staged_burst =
        device().allocate(inputs[0].dtype(), {plan.frames.count * rows * source.zoom(), source.pitch()});
  }
  if (plan.staged_outputs.empty()) plan.staged_outputs = allocate_outputs();
  Event earlier;
  bool holds_whole = !in_place.empty();
  const int total = plan.main().tiles() * static_cast<int>(plan.channels.size());
  int begun = 0;
  plan.enqueue(
      queue,
      [&](const Channel& channel) {
        const auto load = [&](const Slab& slab, const DeviceArray& slots) {
          plan.upload_slab(queue, inputs[0], source, slab, slots);
        };
        if (channel.takes_whole() && !holds_whole && plan.staged_burst.spec().count() == inputs[0].spec().count()) {
          queue.upload(inputs[0], plan.staged_burst);
        } else if (channel.takes_whole() && !holds_whole) {
          load({source.width(), source.height(), source.pitch(), 0, source.height()}, {});
        }
        holds_whole = channel.takes_whole();
        return Feed{in_place.empty() ? plan.staged_burst : in_place, load,
                    [&, before = std::exchange(begun, begun + channel.tiles())](int tiles) {
                      queue.wait(std::exchange(earlier, queue.mark()));
                      device().progress("tiles", before + tiles, total);
                    }};
      },
      named(plan.staged_outputs));
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (!outputs[i].empty()) earlier = queue.download(plan.staged_outputs[i], outputs[i]);
  }
  queue.wait(earlier);
  device().progress("tiles", total, total);
}

std::vector<std::string> Speckle::inspect() const {
  std::vector<std::string> warnings;
  for (std::size_t i = 0; plan_->has_run && i < plan_->channels.size(); ++i) {
    for (const std::string& doubt : plan_->channels[i]->doubts(device().compute()))
      warnings.push_back(plan_->is_colour() ? fmt::format("in {}, {}", std::array{"red", "green", "blue"}[i], doubt)
                                            : doubt);
  }
  return warnings;
}

Report Speckle::report() const {
  if (!plan_->has_run) return {};
  Queue& queue = device().compute();
  const Options& options = plan_->options;
  const Channel& channel = plan_->main();
  const Selection selection = channel.selection(queue);
  if (selection.used < Channel::fewest_frames) inspect();
  if (selection.bad > 0) device().note(fmt::format("dropped {} blank or cut-off frame(s)", selection.bad));
  const Seeing seeing = channel.seeing(queue);
  Numbers dropped;
  for (const int frame : channel.bad_frames(queue)) dropped.push_back(plan_->number_of(frame));
  const bool fell_back = channel.fell_back(queue);
  if (fell_back) device().note("masking has too little signal, so the image is mostly a stack");
  Report report{{"method", std::string(fell_back || options.method == SpeckleMethod::stack ? "stack" : "masking")}};
  if (has_optics(options)) {
    report.insert(report.end(), {{"r0_m", *options.diameter / seeing.d_over_r0},
                                 {"d_over_r0", double{seeing.d_over_r0}},
                                 {"ratio_misfit", double{seeing.misfit}},
                                 {"diameter_m", *options.diameter},
                                 {"wavelength_nm", *options.wavelength},
                                 {"pixel_scale_arcsec", *options.pixel_scale}});
  }
  std::ranges::copy(channel.camera(queue), std::back_inserter(report));
  std::ranges::copy(plan_->correction(device()), std::back_inserter(report));
  report.insert(report.end(), {{"rotation_deg", channel.rotation() * 180 / std::numbers::pi},
                               {"independent_frames", double{seeing.independent}},
                               {"frames_used", std::int64_t{selection.used}},
                               {"dropped_frames", dropped},
                               {"best_frame", static_cast<std::int64_t>(plan_->number_of(selection.best))},
                               {"tiles", std::int64_t{channel.tiles()}}});
  return report;
}

Metadata Speckle::metadata(int output, const Metadata& input) const {
  const Options& options = plan_->options;
  Queue& queue = device().compute();
  Metadata result = input;
  result.last_axis = plan_->is_colour() ? std::optional(LastAxis::channels) : std::nullopt;
  result.times.clear();
  Header& header = result.cards;
  if (plan_->is_colour()) std::erase_if(header, [](const Card& card) { return card.key == "BAYERPAT"; });
  std::vector<int> used;
  for (const Slot& slot : plan_->main().slots(queue)) used.push_back(slot.frame);
  describe_sum(header, std::ssize(input.times) == plan_->frames.count ? input.times : Numbers(), used);
  if (has_optics(options)) {
    std::ranges::copy(optics_cards(*options.diameter, *options.wavelength, *options.pixel_scale),
                      std::back_inserter(header));
    header.insert(header.end(), {{"R0", *options.diameter / plan_->main().seeing(queue).d_over_r0,
                                  "[m] Fried parameter, median over the field"},
                                 {"OBSCURAT", options.obscuration, "central obscuration, share of the diameter"},
                                 {"SPKLMODE", std::int64_t{std::ssize(plan_->main().model().conditions.efficiencies)},
                                  "modes that adaptive optics corrected"}});
  }
  header.insert(header.end(), {{"SPKLTILE", std::int64_t{options.tile}, "[pixel] side of a tile"},
                               {"SPKLDEPT", std::int64_t{options.depth}, "[bin] depth of the bispectrum"},
                               {"NCOMBINE", std::int64_t{std::ssize(used)}, "frames used"},
                               {"HISTORY", {}, "opticl speckle: " + declaration().info().outputs[output].name}});
  if (output_name(output) != "r0-map") return result;
  header.push_back({"BUNIT", std::string("m")});
  result.bands.clear();
  return result;
}

}  // namespace opticl

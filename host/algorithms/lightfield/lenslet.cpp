#include <fmt/format.h>

#include <cmath>
#include <numbers>
#include <opticl/lightfield.hpp>

#include "algorithms/common/frames.hpp"
#include "algorithms/common/picture.hpp"
#include "algorithms/lightfield/lenslet_lattice.hpp"

namespace opticl {
namespace {

/// Columns and rows of places at the lattice indices first + x + y down.
struct Block {
  Point first, down;
  int columns = 1, rows = 1;
};

/// Grows from the middle for as long as its corners stay `margin` pixels inside the sensor.
Block largest_block(const Cells& cells, double margin) {
  const Lattice lattice = cells.lattice();
  const Point middle = lattice.indices_of({(cells.width - 1) / 2.0, (cells.height - 1) / 2.0});
  Block block{{std::round(middle.real()), std::round(middle.imag())},
              lattice.hexagonal ? lattice.indices_of(lattice.origin + lattice.a * Point(0, 1)) : Point(0, 1)};
  const auto fits = [&](const Block& tried) {
    return std::ranges::all_of(std::array{0, 1, 2, 3}, [&](int corner) {
      const Point place = lattice.at(tried.first + (corner & 1) * (tried.columns - 1.0) +
                                     (corner >> 1) * (tried.rows - 1.0) * tried.down);
      return std::min({place.real(), place.imag(), cells.width - 1 - place.real(), cells.height - 1 - place.imag()}) >=
             margin;
    });
  };
  for (int side = 0, stuck = 0; stuck < 4; side = (side + 1) % 4) {
    Block larger = block;
    ++(side % 2 ? larger.rows : larger.columns);
    if (side >= 2) larger.first -= side % 2 ? block.down : 1;
    stuck = fits(larger) ? 0 : stuck + 1;
    if (stuck == 0) block = larger;
  }
  if (!fits(block)) refuse("its {} x {} pixels hold no whole lenslet", cells.width, cells.height);
  return block;
}

Lattice stated_lattice(const LensletOptions& options) {
  const Numbers& pitch = *options.pitch;
  const Numbers origin = options.origin.value_or(Numbers{(pitch.front() - 1) / 2, (pitch.back() - 1) / 2});
  if (pitch.size() > 2 || origin.size() != 2) refuse("`pitch` is one number or x,y, and `origin` is x,y");
  return {{origin[0], origin[1]}, pitch.front(), {0, pitch.back()}};
}

/// The level that a twentieth of the pixels exceed.
float bright_level(const HostArray& white) {
  std::vector<float> sample;
  const auto values = white.values<float>();
  for (std::size_t i = 0; i < values.size(); i += values.size() >> 17 | 1) {
    if (std::isfinite(values[i])) sample.push_back(values[i]);
  }
  std::ranges::sort(sample);
  if (sample.empty() || sample[sample.size() * 19 / 20] <= 0) refuse("`white` is no brighter than the dark frame");
  return sample[sample.size() * 19 / 20];
}

LatticeFit fit_to_raw(const Device& device, const LensletOptions& options, const PictureShape& shape,
                      const DeviceArray& dark) try {
  const PictureShape like(options.like.spec());
  if (like.width != shape.width || like.height != shape.height)
    refuse("`like` is {} x {}, and the input {} x {}", like.width, like.height, shape.width, shape.height);
  const bool as_it_is = size_of(options.like.dtype()) <= 2;
  return fit_lenslet_lattice(device, device.put(as_it_is ? options.like : options.like.converted(DType::float32)), dark,
                             options.fft);
} catch (const InputError& error) {
  refuse("{}; give a `white` picture, or the `pitch`", error.message());
}

/// Beyond half a view step, or a hundredth of a pixel of pitch, the views at the sensor's edge mix with their
/// neighbours.
bool is_doubtful(const LatticeFit& fit) { return fit.scatter > 0.5 || fit.pitch_error > 0.005; }

}  // namespace

const Declaration<LensletOptions>& Lenslet::declaration() {
  static const Declaration<Options> declaration(
      {.name = "lenslet",
       .summary = "Turn a raw plenoptic picture into a light field",
       .example = "raw.png --white white.png --dark dark.png -o lightfield.npy",
       .inputs = {picture_port("raw", "the sensor's picture")},
       .outputs = {{.name = "views",
                    .kind = Kind::light_field,
                    .help = "(V, U, H, W[, C]) float32, in the input's scale",
                    .in_input_scale = true}}},
      {with_role(Role::stands_in_for_sample,
                 calibration(&Options::white,
                             {"white", "a picture of an even scene; it gives the lattice and the vignetting"})),
       calibration(&Options::dark, {"dark", "one dark frame, or several to average"}),
       with_role(Role::stands_in_for_sample,
                 parameter(&Options::pitch,
                           {"pitch", "of a lattice along the pixels, as one number or x,y", "pixels", {2, 256}})),
       parameter(&Options::origin, {"origin",
                                    "x,y of one lenslet's centre, with `pitch`; by default the first fills the corner",
                                    "pixels",
                                    {-32768, 32768}}),
       choice(&Options::bayer, {"rggb", "grbg", "gbrg", "bggr"},
              {"bayer", "demosaic; the colours of the top left 2 x 2 pixels"}),
       with_role(
           Role::sample,
           calibration(
               &Options::like,
               {"like", "a raw picture to find the lattice in, without `white` and `pitch`; by default the input"},
               Kind::image)),
       fft_parameter(&Options::fft)});
  return declaration;
}

struct Lenslet::Plan {
  DeviceArray dark, white;
  float peak = 0;
  std::optional<LatticeFit> fit;
  std::optional<Cells> cells;
  Block block;
  Kernel resample;
};

Lenslet::Lenslet(const Device& device, const ArraySpec& raw, const Options& options)
    : Algorithm(device, declaration().info(), {raw}), plan_(std::make_unique<Plan>()) {
  const PictureShape shape(raw);
  if (declaration().checked(options).white.empty() && !options.pitch && options.like.empty())
    refuse("lenslet needs `white` or `like` to find the lattice, or the `pitch` of one that lies along the pixels");
  if (options.origin && !options.pitch) refuse("`origin` needs `pitch`");
  if (options.bayer && shape.channels > 1)
    refuse("`bayer` is for a grey mosaic, and this has {} channels", shape.channels);
  const Frames frames({{}, {shape.height, shape.width}});
  const HostArray dark = master_frame(options.dark, frames, "`dark`"),
                  given = master_frame(options.white, frames, "`white`");
  const int channels = options.bayer ? 3 : shape.channels;
  Plan& plan = *plan_;
  plan.dark = device.put(dark);
  DeviceArray lit;
  if (!given.empty()) {
    const HostArray white(given.spec());
    const auto values = white.values<float>();
    std::ranges::copy(given.values<float>(), values.begin());
    if (!dark.empty()) std::ranges::transform(values, dark.values<float>(), values.begin(), std::minus());
    plan.peak = bright_level(white);
    lit = device.put(white), plan.white = device.allocate(white.spec());
  }
  if (!options.pitch) {
    plan.fit = given.empty() ? fit_to_raw(device, options, shape, plan.dark)
                             : concerning("`white`", [&] { return fit_lenslet_lattice(device, lit, {}, options.fft); });
    if (is_doubtful(*plan.fit))
      warn(
          fmt::format("the lattice fits poorly: parts of the picture lie {:.2f} pixels off it, and its pitch is "
                      "uncertain by {:.3f}; "
                      "give as `white` a picture of an even scene",
                      plan.fit->scatter, 2 * plan.fit->pitch_error));
  }
  const Lattice lattice = plan.fit ? plan.fit->lattice : stated_lattice(options);
  const Program program = device.program(
      "lightfield/lenslet.cl", {{"SOURCE", raw.dtype},
                                {"CHANNELS", channels},
                                {"BAYER", options.bayer ? static_cast<int>(*options.bayer) : -1},
                                {"DARK", !dark.empty()},
                                {"WHITE", !given.empty()},
                                {"MAY_LACK_VALUES", !is_integer(raw.dtype) || !dark.empty() || !given.empty()},
                                {"CORNERS", lattice.hexagonal ? 3 : 1}});
  if (!given.empty())
    device.compute().launch(program.kernel("mark_dead", {32, 4}), {shape.width, shape.height}, lit, shape.width,
                            shape.height, plan.peak, plan.white);
  const int views = static_cast<int>(std::min(std::abs(lattice.a), std::abs(lattice.b)) + 0.1);
  // A step more all round, so that rounding loses no lenslet at the edge.
  const Cells covering = Cells::covering(lattice, shape.width, shape.height);
  Lattice wider = covering.lattice();
  wider.origin = wider.at({-1, -1});
  plan.cells.emplace(wider, covering.columns + 2, covering.rows + 2, shape.width, shape.height);
  plan.block = largest_block(*plan.cells, (views - 2) / 2.0 + (lattice.hexagonal ? lattice.pitch() / 2 : 0));
  ArraySpec field{DType::float32, {views, views, plan.block.rows, plan.block.columns}};
  if (channels > 1) field.shape.push_back(channels);
  set_outputs({field});
  plan.resample = program.kernel("resample_views", {32, 4});
}

Lenslet::~Lenslet() = default;

void Lenslet::schedule(Queue& queue, const DeviceArrays& inputs, const DeviceArrays& outputs) {
  const Plan& plan = *plan_;
  const int views = outputs[0].shape()[0];
  queue.launch(plan.resample, costing(4000.0 * views, {plan.block.columns, plan.block.rows, views}), inputs[0],
               plan.dark, plan.white, plan.peak, *plan.cells, Complex(plan.block.first), Complex(plan.block.down),
               views, plan.block.columns, plan.block.rows, outputs[0]);
}

Report Lenslet::report() const {
  const Lattice lattice = plan_->cells->lattice();
  const Point corner = lattice.at(plan_->block.first);
  Report report{{"pitch_px", Numbers{std::abs(lattice.a), std::abs(lattice.b)}},
                {"rotation_deg", std::arg(lattice.a) * 180 / std::numbers::pi},
                {"lattice", lattice.hexagonal ? "hexagonal" : "square"},
                {"origin_px", Numbers{corner.real(), corner.imag()}}};
  if (plan_->fit) report.emplace_back("fit_residual_px", plan_->fit->scatter);
  return report;
}

}  // namespace opticl

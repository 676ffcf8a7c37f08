#include <cmath>
#include <numbers>

#include "algorithms/lightfield/light_field.hpp"
#include "algorithms/lightfield/patches.hpp"

namespace opticl {
namespace {

/// Grows from the middle for as long as its corners stay `margin` pixels inside the sensor.
LensletBlock largest_block(const Cells& cells, double margin, bool staggered) {
  const Lattice lattice = cells.lattice();
  const Point middle = lattice.indices_of({(cells.width - 1) / 2.0, (cells.height - 1) / 2.0});
  LensletBlock block{{std::round(middle.real()), std::round(middle.imag())},
                     staggered           ? Point(-0.5, 1)
                     : lattice.hexagonal ? lattice.indices_of(lattice.origin + lattice.a * Point(0, 1))
                                         : Point(0, 1)};
  const auto fits = [&](const LensletBlock& tried) {
    return std::ranges::all_of(std::array{0, 1, 2, 3}, [&](int corner) {
      const Point place = lattice.at(tried.first + (corner & 1) * (tried.columns - 1.0) +
                                     (corner >> 1) * (tried.rows - 1.0) * tried.down);
      return std::min({place.real(), place.imag(), cells.width - 1 - place.real(), cells.height - 1 - place.imag()}) >=
             margin;
    });
  };
  for (int side = 0, stuck = 0; stuck < 4; side = (side + 1) % 4) {
    LensletBlock larger = block;
    // The first of staggered rows must stay on a lenslet.
    const int added = staggered && side == 3 ? 2 : 1;
    (side % 2 ? larger.rows : larger.columns) += added;
    if (side >= 2) larger.first -= side % 2 ? 1.0 * added * block.down : 1;
    stuck = fits(larger) ? 0 : stuck + 1;
    if (stuck == 0) block = larger;
  }
  if (!fits(block)) refuse("its {} x {} pixels hold no whole lenslet", cells.width, cells.height);
  return block;
}

/// A step more all round, so that rounding loses no lenslet at the edge.
Cells cells_of(const Sensor& sensor) {
  const Cells covering = Cells::covering(sensor.lattice, sensor.shape.width, sensor.shape.height);
  Lattice wider = covering.lattice();
  wider.origin = wider.at({-1, -1});
  return {wider, covering.columns + 2, covering.rows + 2, sensor.shape.width, sensor.shape.height};
}

Parameter<LensletOptions> white_parameter() {
  auto white = calibration(
      &LensletOptions::white,
      {.name = "white",
       .help = "a picture of an even scene, or the folder of a Lytro's; it gives the lattice and the vignetting",
       .role = Role::stands_in_for_sample,
       .takes_library = true});
  white.assign = [one = white.assign](LensletOptions& options, const Setting& setting) {
    const auto* library = std::get_if<PictureLibrary>(&setting);
    if (!library) return one(options, setting);
    options.whites = *library;
  };
  return white;
}

const LensletOptions& consistent(const LensletOptions& options, const PictureShape& shape) {
  if (options.white.empty() && options.whites.pictures.empty() && !options.pitch && options.like.empty() &&
      !options.nominal_array)
    refuse("lenslet needs `white` or `like` to find the lattice, or the `pitch` of one that lies along the pixels");
  if (options.origin && !options.pitch) refuse("`origin` needs `pitch`");
  if (options.bayer && shape.channels > 1)
    refuse("`bayer` is for a grey mosaic, and this has {} channels", shape.channels);
  if (options.focused && options.keep_lattice) refuse("a `focused` camera's views have no lattice to keep");
  if (options.white_balance.value_or(Numbers(3)).size() != 3 || options.colour_matrix.value_or(Numbers(9)).size() != 9)
    refuse("`white-balance` has 3 numbers, and `colour-matrix` 9");
  if ((options.white_balance || options.colour_matrix || options.gamma != 1) && !options.white_level)
    refuse("developing colours needs the sensor's `white-level`");
  if (options.white_level && !options.linear && !options.bayer && shape.channels != 3)
    refuse("developing colours needs `bayer`, or three channels");
  if (options.white_level && *options.white_level <= options.black_level.value_or(0))
    refuse("`white-level` is not above `black-level`");
  if (const PictureShape like = options.like.empty() ? shape : PictureShape(options.like.spec());
      like.width != shape.width || like.height != shape.height)
    refuse("`like` is {} x {}, and the input {} x {}", like.width, like.height, shape.width, shape.height);
  return options;
}

/// From a sensor's colours to a screen's.
struct Development {
  Development(const Device& device, const Sensor& sensor, const LensletOptions& options)
      : matrix(device.put(HostArray::of(options.colour_matrix.value_or(Numbers{1, 0, 0, 0, 1, 0, 0, 0, 1}))
                              .converted(DType::float32))),
        gamma(static_cast<float>(options.gamma)),
        white(static_cast<float>(options.white_level.value())) {
    // Without gains of its own, a white picture balances the colours.
    for (int colour = 0; colour < 3; ++colour) {
      const double gain = options.white_balance ? (*options.white_balance)[colour] * sensor.white_colour[colour] : 1;
      balance[colour] = static_cast<float>(gain / (white - options.black_level.value_or(0)));
    }
  }

  DeviceArray matrix;
  std::array<float, 4> balance{};
  float gamma, white;
};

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
      {white_parameter(), calibration(&Options::dark, {"dark", "one dark frame, or several to average"}),
       with_role(Role::stands_in_for_sample,
                 parameter(&Options::pitch,
                           {"pitch", "of a lattice along the pixels, as one number or x,y", "pixels", {2, 256}})),
       parameter(&Options::origin, {"origin",
                                    "x,y of one lenslet's centre, with `pitch`; by default the first fills the corner",
                                    "pixels",
                                    {-32768, 32768}}),
       choice(&Options::bayer, {"rggb", "grbg", "gbrg", "bggr"},
              {"bayer", "demosaic; the colours of the top left 2 x 2 pixels", "", {}, stated_text("LFBAYER")}),
       with_role(
           Role::sample,
           calibration(
               &Options::like,
               {"like", "a raw picture to find the lattice in, without `white` and `pitch`; by default the input"},
               Kind::image)),
       with_role(Role::needs_sample,
                 parameter(&Options::focused,
                           {"focused", "a focused plenoptic camera: render the views from the lenslets' patches"})),
       parameter(&Options::keep_lattice,
                 {"keep-lattice", "one pixel to each lenslet of a hexagonal lattice, for deconvolve"}),
       parameter(&Options::black_level,
                 {"black-level", "taken off where there is no `dark`", "", {-1e9, 1e9}, stated_number("LFBLACK")}),
       parameter(&Options::white_level, {"white-level",
                                         "at which the sensor saturates; with it, colours are developed for a screen",
                                         "",
                                         {1e-9},
                                         stated_number("LFWHITE")}),
       parameter(&Options::white_balance,
                 {"white-balance", "gains of red, green and blue", "", {0, 1000}, stated_text("LFGAINS")}),
       parameter(
           &Options::colour_matrix,
           {"colour-matrix", "from the balanced colours to sRGB's, by rows", "", {-100, 100}, stated_text("LFCCM")}),
       parameter(&Options::gamma,
                 {"gamma", "the power that developed values are raised to", "", {0.01, 10}, stated_number("LFGAMMA")}),
       parameter(&Options::linear, {"linear", "keep the sensor's own values and colours"}),
       parameter(&Options::lens_steps, {"lens-steps",
                                        "zoom,focus, to choose among a folder of white pictures",
                                        "",
                                        {-1e9, 1e9},
                                        stated_text("LFSTEPS")}),
       parameter(&Options::nominal_array,
                 {"nominal-array",
                  "a hexagonal array's pitch x,y, its rotation in radians and its offset x,y, as a first guess",
                  "pixels",
                  {-1e4, 1e4},
                  stated_text("LFARRAY")}),
       fft_parameter(&Options::fft)});
  return declaration;
}

struct Lenslet::Plan {
  Plan(const Device& device, const ArraySpec& raw, const Options& options)
      : sensor(device, raw, consistent(options, PictureShape(raw))),
        cells(cells_of(sensor)),
        staggered(options.keep_lattice && sensor.lattice.hexagonal),
        views(static_cast<int>(std::min(std::abs(sensor.lattice.a), std::abs(sensor.lattice.b)) + 0.1)),
        block(largest_block(cells, (views - 2) / 2.0 + (sensor.lattice.hexagonal ? sensor.lattice.pitch() / 2 : 0),
                            staggered)),
        program(device.program("lightfield/lenslet.cl", sensor.macros(raw.dtype))),
        resample(program.kernel("resample_views", {32, 4})) {
    if (options.focused) patches.emplace(device, sensor, cells, block, raw.dtype, options.like);
    if (options.white_level && !options.linear) development.emplace(device, sensor, options);
  }

  Sensor sensor;
  Cells cells;
  bool staggered;
  int views;
  LensletBlock block;
  Program program;
  Kernel resample;
  std::optional<Patches> patches;
  std::optional<Development> development;
};

Lenslet::Lenslet(const Device& device, const ArraySpec& raw, const Options& options)
    : Algorithm(device, declaration().info(), {raw}),
      plan_(std::make_unique<Plan>(device, raw, declaration().checked(options))) {
  const Plan& plan = *plan_;
  for (const std::string& warning : plan.sensor.warnings) warn(warning);
  ArraySpec field{DType::float32, plan.patches ? plan.patches->shape()
                                               : Shape{plan.views, plan.views, plan.block.rows, plan.block.columns}};
  if (plan.sensor.channels > 1) field.shape.push_back(plan.sensor.channels);
  set_outputs({field});
}

Lenslet::~Lenslet() = default;

void Lenslet::schedule(Queue& queue, const DeviceArrays& inputs, const DeviceArrays& outputs) {
  const Plan& plan = *plan_;
  if (plan.patches) {
    plan.patches->enqueue(queue, inputs[0], outputs[0]);
  } else {
    queue.launch(plan.resample, costing(4000.0 * plan.views, {plan.block.columns, plan.block.rows, plan.views}),
                 inputs[0], plan.sensor.dark, plan.sensor.white, plan.sensor.peak, plan.cells,
                 Complex(plan.block.first), Complex(plan.block.down), int{plan.staggered}, plan.views,
                 plan.block.columns, plan.block.rows, outputs[0]);
  }
  if (const auto& how = plan.development) {
    const std::int64_t pixels = outputs[0].spec().count() / 3;
    queue.launch(plan.program.kernel("develop_views", {256}), costing(300, {pixels}), outputs[0], pixels, how->balance,
                 how->matrix, how->gamma, how->white);
  }
}

Report Lenslet::report() const {
  const Lattice lattice = plan_->cells.lattice();
  const Point corner = lattice.at(plan_->block.first);
  Report report{{"pitch_px", Numbers{std::abs(lattice.a), std::abs(lattice.b)}},
                {"rotation_deg", std::arg(lattice.a) * 180 / std::numbers::pi},
                {"lattice", lattice.hexagonal ? "hexagonal" : "square"},
                {"origin_px", Numbers{corner.real(), corner.imag()}}};
  if (plan_->sensor.fit) report.emplace_back("fit_residual_px", plan_->sensor.fit->scatter);
  if (!plan_->sensor.white_name.empty()) report.emplace_back("white", plan_->sensor.white_name);
  if (plan_->patches) report.emplace_back("patch_px", plan_->patches->usual());
  return report;
}

Metadata Lenslet::metadata(int /*output*/, const Metadata& input) const {
  const Lattice& lattice = plan_->sensor.lattice;
  const std::string layout = plan_->staggered ? "staggered" : lattice.hexagonal ? "resampled" : "square";
  return {
      .white = input.white,
      .cards = {{"LFPITCH", lattice.pitch(), "sensor pixels to a lenslet"},
                {"LFLAYOUT", layout, "of the lenslets in a view"},
                {"LFFLAT", std::string(plan_->sensor.white.empty() ? "false" : "true"), "divided by a white picture"}}};
}

}  // namespace opticl

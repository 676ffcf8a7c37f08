#include "algorithms/common/picture.hpp"
#include "algorithms/common/records.hpp"
#include "algorithms/lightfield/light_field.hpp"

namespace opticl {
namespace {

/// In steps: from the leftmost view of a display to its rightmost, and between two eyes.
constexpr double usual_span = 8, usual_base = 4;
constexpr std::int64_t most_display_values = std::int64_t{1} << 31;

bool is_for_two_eyes(DisplayLayout layout) {
  return layout == DisplayLayout::side_by_side || layout == DisplayLayout::anaglyph;
}

/// As the views are tiled.
GridSize tiles_of(const SynthesizeOptions& options) {
  if (!is_for_two_eyes(options.layout))
    return options.grid.value_or(options.layout == DisplayLayout::views ? GridSize{9, 9} : GridSize{6, 8});
  if (options.grid) refuse("side-by-side and anaglyph have two views, and take no `grid`");
  return {1, 2};
}

}  // namespace

const Declaration<SynthesizeOptions>& Synthesize::declaration() {
  static const Declaration<Options> declaration = [] {
    Port picture = picture_port("picture", "the view from the middle");
    picture.fed_by = "all-in-focus";
    return Declaration<Options>(
        {.name = "synthesize",
         .summary = "Make new views from a picture and its disparity, for a 3D display",
         .example = "sharp.png disparity.pfm --layout anaglyph -o anaglyph.png",
         .inputs = {picture, {"disparity", Kind::map, "in pixels per step; larger is nearer", {DType::float32}}},
         .outputs =
             {{.name = "display", .kind = Kind::image, .help = "the views on one picture", .in_input_scale = true},
              {.name = "views",
               .kind = Kind::light_field,
               .help = "(V, U, H, W[, C]) float32",
               .in_input_scale = true}}},
        {choice(&Options::layout, {"views", "quilt", "lenticular", "side-by-side", "anaglyph"},
                {"layout",
                 "views is a grid, seen from above and below too; a quilt has one row of them, tiled from the bottom "
                 "left"}),
         parameter(&Options::grid, {"grid",
                                    "rows and columns of views or tiles; by default 9x9 for a grid, and otherwise 6x8",
                                    "",
                                    {1, 256}}),
         parameter(&Options::step,
                   {"step",
                    "between neighbouring views; by default 1 in a grid, 4 for two eyes, and otherwise 8 in all",
                    "steps of the disparity",
                    {-1024, 1024}}),
         parameter(&Options::convergence,
                   {"convergence", "the disparity that lies in the screen", "pixels per step", {-32768, 32768}}),
         parameter(&Options::screen,
                   {"screen", "lenticular: its rows and columns; by default the picture's", "pixels", {1, 32768}}),
         parameter(&Options::lens_pitch,
                   {"lens-pitch", "lenticular: along a row of the screen", "pixels", {0.5, 1024}}),
         parameter(
             &Options::slant,
             {"slant", "lenticular: how far the lenses move right from one row to the next", "pixels", {-16, 16}}),
         parameter(&Options::phase,
                   {"phase", "lenticular: where the first lens begins, as a share of the pitch", "", {-1, 1}})},
        {{"views", &Options::views}});
  }();
  return declaration;
}

struct Synthesize::Plan {
  Options options;
  PictureShape shape;
  GridSize tiles;
  Program program;
  double step = 0;
  DeviceArray placed, disparity, keys, rendered;

  int count() const { return tiles.rows * tiles.columns; }

  void show(Queue& queue, const DeviceArray& views, const DeviceArray& picture) const {
    const std::array size{shape.width, shape.height};
    const Extent pixels{picture.shape()[1], picture.shape()[0]};
    if (options.layout == DisplayLayout::anaglyph) {
      queue.launch(program.kernel("mix_anaglyph", {256}), {shape.pixels()}, views, shape.pixels(), picture);
    } else if (options.layout == DisplayLayout::lenticular) {
      const std::array lens{static_cast<float>(options.lens_pitch.value()), static_cast<float>(options.slant),
                            static_cast<float>(options.phase), 0.0F};
      queue.launch(program.kernel("interlace_views", {32, 4}), costing(600, pixels), views, size, count(),
                   std::array{picture.shape()[1], picture.shape()[0]}, lens, picture);
    } else {
      queue.launch(program.kernel("tile_views", {32, 4}), costing(200, pixels), views, size,
                   std::array{tiles.columns, tiles.rows}, int{options.layout == DisplayLayout::quilt}, picture);
    }
  }
};

Synthesize::Synthesize(const Device& device, const std::vector<ArraySpec>& inputs, const Options& options)
    : Algorithm(device, declaration().info(), inputs),
      plan_(std::make_unique<Plan>(
          Plan{declaration().checked(options), PictureShape(inputs[0]), tiles_of(options),
               device.program("lightfield/synthesize.cl",
                              {{"SOURCE", inputs[0].dtype}, {"CHANNELS", PictureShape(inputs[0]).channels}})})) {
  Plan& plan = *plan_;
  const PictureShape& shape = plan.shape;
  const Shape& map = inputs[1].shape;
  if (map.size() != 2 || shape.height % map[0] != 0 || shape.height / map[0] * map[1] != shape.width)
    refuse("the picture is {} x {}, and the disparity has the shape {}", shape.width, shape.height, to_string(map));
  const bool lenticular = options.layout == DisplayLayout::lenticular;
  if (lenticular != options.lens_pitch.has_value() || (options.screen && !lenticular))
    refuse("`layout` lenticular needs a `lens-pitch`, and no other takes that or a `screen`");

  const GridSize grid = options.layout == DisplayLayout::views ? plan.tiles : GridSize{1, plan.count()};
  plan.step = options.step.value_or(options.layout == DisplayLayout::views ? 1
                                    : is_for_two_eyes(options.layout)      ? usual_base
                                                                      : usual_span / std::max(plan.count() - 1, 1));
  ArraySpec views{DType::float32, {grid.rows, grid.columns}}, picture{DType::float32, inputs[0].shape};
  views.shape.insert(views.shape.end(), inputs[0].shape.begin(), inputs[0].shape.end());
  if (views.count() > most_display_values)
    refuse("{} views of this picture exceed the limit of 2^31 values; lower `grid`", plan.count());
  const GridSize size = lenticular ? options.screen.value_or(GridSize{shape.height, shape.width})
                                   : GridSize{plan.tiles.rows * shape.height, plan.tiles.columns * shape.width};
  picture.shape[0] = size.rows;
  picture.shape[1] = size.columns;
  if (options.layout == DisplayLayout::anaglyph) picture.shape = {shape.height, shape.width, 3};
  plan_outputs({{"display", picture}, {"views", if_wanted(options.views, views)}});

  std::vector<PlacedView> placed;
  for (int view = 0; view < plan.count(); ++view) {
    const auto [row, column] = std::div(view, grid.columns);
    placed.push_back({view, static_cast<float>((column - (grid.columns - 1) / 2.0) * plan.step),
                      static_cast<float>((row - (grid.rows - 1) / 2.0) * plan.step)});
  }
  plan.placed = put_records(device, placed);
  plan.disparity = device.allocate(DType::float32, {shape.height, shape.width});
  plan.keys = device.allocate(DType::uint32, {plan.count(), shape.height, shape.width});
  plan.rendered = device.allocate(if_wanted(!options.views, views));
}

Synthesize::~Synthesize() = default;

void Synthesize::schedule(Queue& queue, const DeviceArrays& inputs, const DeviceArrays& outputs) {
  const Plan& plan = *plan_;
  const std::array size{plan.shape.width, plan.shape.height};
  const Extent all{size[0], size[1], plan.count()};
  const DeviceArray& views = plan.options.views ? named(outputs)["views"] : plan.rendered;
  queue.launch(plan.program.kernel("prepare_disparity", {32, 4}), costing(2000, {size[0], size[1]}), inputs[1],
               size[1] / inputs[1].shape()[0], size, static_cast<float>(plan.options.convergence), plan.disparity);
  queue.fill(plan.keys);
  queue.launch(plan.program.kernel("splat_disparity", {32, 4}), all, plan.disparity, size, plan.placed, plan.keys);
  queue.launch(plan.program.kernel("render_views", {32, 4}), costing(3000, all), inputs[0], plan.disparity, size,
               plan.placed, plan.keys, views);
  plan.show(queue, views, outputs[0]);
}

Report Synthesize::report() const { return {{"views", std::int64_t{plan_->count()}}, {"step", plan_->step}}; }

}  // namespace opticl

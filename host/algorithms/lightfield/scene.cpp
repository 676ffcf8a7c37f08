#include <opticl/fail.hpp>
#include <opticl/lightfield.hpp>
#include <random>

#include "algorithms/common/records.hpp"
#include "algorithms/lightfield/light_field.hpp"

namespace opticl {
namespace {

// These two mirror the kernel's.
enum class Outline { backdrop, disc, ring, card, fence };
struct Layer {
  Outline outline;
  float x, y, radius, angle;
  float disparity, slant_x, slant_y;
  float red, green, blue;
  std::uint32_t seed;
};

/// Nearest first, each in its own band of disparity so that none passes through another.
std::vector<Layer> layers_of(const LightFieldSceneOptions& options) {
  // Places are in halves of the picture, and disparities in parts of the largest.
  std::vector<Layer> layers{{Outline::fence, 0.52F, 0.3F, 0.36F, 0.2F, 1, 0, 0, 1, 0.95F, 0.85F},
                            {Outline::ring, -0.42F, 0.42F, 0.4F, 0, 0.625F, 0, 0, 1, 0.75F, 0.2F},
                            {Outline::disc, 0.12F, 0, 0.42F, 0, 0.25F, 0, 0, 0.95F, 0.3F, 0.25F},
                            {Outline::card, -0.35F, -0.38F, 0.52F, -0.25F, -0.2F, 0.3F, 0, 0.35F, 0.8F, 0.4F},
                            {Outline::backdrop, 0, 0, 1, 0, -0.8F, 0, 0.19F, 0.35F, 0.55F, 0.95F}};
  const float half_width = static_cast<float>(options.size.columns) / 2;
  const float half_height = static_cast<float>(options.size.rows) / 2;
  const auto largest = static_cast<float>(options.max_disparity);
  std::mt19937 random(options.seed);
  const auto jitter = [&] { return (static_cast<float>(random()) * 0x1p-32F - 0.5F) / 5; };
  for (Layer& layer : layers) {
    if (layer.outline != Outline::backdrop) {
      layer.x = (layer.x + jitter()) * half_width;
      layer.y = (layer.y + jitter()) * half_height;
      layer.angle += jitter();
    }
    layer.radius *= std::min(half_width, half_height);
    layer.disparity *= largest;
    layer.slant_x *= largest / half_width;
    layer.slant_y *= largest / half_height;
    layer.seed = random();
  }
  return layers;
}

}  // namespace

const Declaration<LightFieldSceneOptions>& LightFieldScene::declaration() {
  static const Declaration<Options> declaration(
      {.name = "lightfield",
       .summary = "A light field of layers that hide each other, with its true disparity",
       .example = "--views 9x9 -o views/ --save disparity=truth.pfm",
       .outputs = {{"views", Kind::light_field, "(V, U, H, W[, 3]) uint8"},
                   {"disparity", Kind::map, "(H, W) at the middle of the grid, in pixels per view step"},
                   {"raw", Kind::image, "the same views as a lenslet sensor records them, with vignetting"},
                   {"white", Kind::image, "that sensor's picture of an even scene"}}},
      {parameter(&Options::views, {"views", "rows and columns of views", "", {1, 256}}),
       parameter(&Options::size, {"size", "height and width of a view", "pixels", {8, 16384}}),
       parameter(&Options::max_disparity,
                 {"max-disparity", "the scene reaches from minus this to this", "pixels per view step", {0, 64}}),
       parameter(&Options::noise, {"noise", "standard deviation of added noise", "grey levels", {0, 255}}),
       parameter(&Options::grey, {"grey", "one channel instead of RGB"}),
       parameter(&Options::seed, {"seed", "chooses the layout, textures and noise", "", {0}})},
      {{"raw", &Options::raw}, {"white", &Options::white}});
  return declaration;
}

LightFieldScene::LightFieldScene(const Device& device, const Options& options)
    : Algorithm(device, declaration().info(), {}), options_(declaration().checked(options)) {
  const auto [height, width] = options.size;
  ArraySpec views{DType::uint8, {options.views.rows, options.views.columns, height, width}};
  if (!options.grey) views.shape.push_back(3);
  check_fits_host(views);
  // Beyond this the outer views would look at the slanted layers from behind.
  const double parallax = options.max_disparity * (std::max(options.views.rows, options.views.columns) - 1) / 2;
  if (parallax > std::min(height, width)) {
    refuse("the outer views would move by {} pixels, more than their size; lower `max-disparity`", parallax);
  }
  const ArraySpec white{DType::uint8, {height * options.views.rows, width * options.views.columns}};
  ArraySpec raw = white;
  if (!options.grey) raw.shape.push_back(3);
  plan_outputs({{"views", views},
                {"disparity", {DType::float32, {height, width}}},
                {"raw", if_wanted(options.raw, raw)},
                {"white", if_wanted(options.white, white)}});
  layers_ = put_records(device, layers_of(options));
  const Program program = device.program("lightfield/simulate.cl");
  render_views_ = program.kernel("render_views", {32, 4});
  render_sensor_ = program.kernel("render_sensor", {32, 4});
  render_disparity_ = program.kernel("render_disparity", {32, 4});
}

void LightFieldScene::schedule(Queue& queue, const DeviceArrays& /*inputs*/, const DeviceArrays& outputs) {
  const LightField field(named(outputs)["views"].spec());
  const int layers = layers_.shape()[0];
  for (int v = 0; v < field.grid_rows; ++v) {
    queue.launch(render_views_, costing(6000, {field.width, field.height, field.grid_columns}), layers_, layers,
                 named(outputs)["views"], v, field.grid_rows, field.grid_columns, field.height, field.width,
                 field.channels, static_cast<float>(options_.noise), options_.seed);
  }
  queue.launch(render_disparity_, {field.width, field.height}, layers_, layers, named(outputs)["disparity"],
               field.height, field.width);
  if (!options_.raw && !options_.white) return;
  queue.launch(render_sensor_,
               {std::int64_t{field.width} * field.grid_columns, std::int64_t{field.height} * field.grid_rows},
               named(outputs)["views"], field.grid_rows, field.grid_columns, field.height, field.width, field.channels,
               named(outputs)["raw"], named(outputs)["white"]);
}

}  // namespace opticl

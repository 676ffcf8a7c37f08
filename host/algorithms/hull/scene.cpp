#include <opticl/hull.hpp>

namespace opticl {

const Declaration<LandSceneOptions>& LandScene::declaration() {
  static const Declaration<Options> declaration(
      {.name = "land",
       .summary = "A multispectral raster of a lake, woods, fields and a town",
       .example = "-o scene.tif --save training=labels.tif",
       .outputs = {{"raster", Kind::image, "red, green, blue, then infrared"},
                   {"classes", Kind::map, "1 to 4"},
                   {"training", Kind::map, "those in small squares, and 0 elsewhere"}}},
      {parameter(&Options::size, {"size", "height and width", "pixels", {8, 65535}}),
       parameter(&Options::bands, {"bands", "how many", "", {1, 6}}),
       parameter(&Options::seed, {"seed", "chooses the shapes and the noise", "", {0}})});
  return declaration;
}

LandScene::LandScene(const Device& device, const Options& options)
    : Algorithm(device, declaration().info(), {}),
      options_(declaration().checked(options)),
      render_(device.program("hull/simulate.cl").kernel("render_land", {32, 4})) {
  const ArraySpec labels{DType::uint8, {options.size.rows, options.size.columns}};
  plan_outputs({{"raster", {DType::uint8, {options.size.rows, options.size.columns, options.bands}}},
                {"classes", labels},
                {"training", labels}});
}

Metadata LandScene::metadata(int /*output*/, const Metadata& /*input*/) const {
  return {.place = Georeference{{290'000, 30, 0, 9'120'000, 0, -30}, "EPSG:32725"}};
}

void LandScene::schedule(Queue& queue, const DeviceArrays& /*inputs*/, const DeviceArrays& outputs) {
  const auto [rows, columns] = options_.size;
  queue.launch(render_, {columns, rows}, columns, rows, options_.bands, options_.seed * 4U, named(outputs)["raster"],
               named(outputs)["classes"], named(outputs)["training"]);
}

}  // namespace opticl

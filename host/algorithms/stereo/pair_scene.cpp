#include <opticl/stereo.hpp>

namespace opticl {

const Declaration<StereoSceneOptions>& StereoScene::declaration() {
  static const Declaration<Options> declaration(
      {.name = "stereo",
       .summary = "A stereo pair with its true disparity",
       .example = "-o left.png --save right=right.png --save disparity=truth.pfm",
       .outputs = {{"left", Kind::image, "(H, W) uint8"},
                   {"right", Kind::image, "the same, with another exposure"},
                   {"disparity", Kind::map, "NaN where the right picture does not see the point"}}},
      {parameter(&Options::size, {"size", "height and width", "pixels", {16, 32768}}),
       parameter(&Options::disparities, {"disparities", "hold the scene", "pixels", {-4096, 4096}}),
       parameter(&Options::smooth, {"smooth", "leave out the discs in front of the ground"}),
       parameter(&Options::road, {"road", "a marked road with thin poles, as a car sees it"}),
       parameter(&Options::rise,
                 {"rise", "vertical parallax, as of a pair that is not rectified", "pixels", {-1000, 1000}}),
       parameter(&Options::noise, {"noise", "rms", "grey levels", {0, 100}}),
       parameter(&Options::seed, {"seed", "chooses the ground and its texture", "", {0}})});
  return declaration;
}

StereoScene::StereoScene(const Device& device, const Options& options)
    : Algorithm(device, declaration().info(), {}),
      options_(declaration().checked(options)),
      render_(device.program("stereo/simulate.cl").kernel(options.road ? "render_road" : "render_pair", {32, 4})) {
  const Shape shape{options.size.rows, options.size.columns};
  plan_outputs(
      {{"left", {DType::uint8, shape}}, {"right", {DType::uint8, shape}}, {"disparity", {DType::float32, shape}}});
}

void StereoScene::schedule(Queue& queue, const DeviceArrays& /*inputs*/, const DeviceArrays& outputs) {
  const auto [rows, columns] = options_.size;
  const std::array range{static_cast<float>(options_.disparities.low), static_cast<float>(options_.disparities.high)};
  queue.launch(render_, costing(options_.road ? 150'000 : 20'000, {columns, rows}), columns, rows, range,
               options_.smooth ? 0 : static_cast<float>(std::max(rows, columns)) / 4, static_cast<float>(options_.rise),
               static_cast<float>(options_.noise), options_.seed * 32U, named(outputs)["left"], named(outputs)["right"],
               named(outputs)["disparity"]);
}

}  // namespace opticl

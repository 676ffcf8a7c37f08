#include <opticl/saliency.hpp>
#include <random>

namespace opticl {
namespace {

int pitch_of(GridSize size) { return std::min({size.rows, size.columns, 480}) / 6; }

}  // namespace

const Declaration<PopOutSceneOptions>& PopOutScene::declaration() {
  static const Declaration<Options> declaration(
      {.name = "pop-out",
       .summary = "An array of bars, one of which differs from the rest",
       .example = "--feature colour -o bars.png",
       .outputs = {{"picture", Kind::image, "(H, W, 3) uint8"}}},
      {choice(&Options::feature, {"colour", "intensity", "orientation"}, {"feature", "in which the odd one differs"}),
       parameter(&Options::size, {"size", "height and width", "pixels", {96, 16384}}),
       parameter(&Options::seed, {"seed", "chooses the odd one and the bars' slant", "", {0}})});
  return declaration;
}

PopOutScene::PopOutScene(const Device& device, const Options& options)
    : Algorithm(device, declaration().info(), {}),
      options_(declaration().checked(options)),
      render_(device.program("saliency/simulate.cl").kernel("render_bars", {32, 4})) {
  std::mt19937 random(options.seed);
  const auto inner_cell = [&](int length) {
    return 1 + static_cast<int>(random() % (length / pitch_of(options.size) - 2));
  };
  target_ = {inner_cell(options.size.columns), inner_cell(options.size.rows)};
  set_outputs({{DType::uint8, {options.size.rows, options.size.columns, 3}}});
}

Report PopOutScene::report() const {
  return {
      {"target", Numbers{(target_[0] + 0.5) * pitch_of(options_.size), (target_[1] + 0.5) * pitch_of(options_.size)}}};
}

void PopOutScene::schedule(Queue& queue, const DeviceArrays& /*inputs*/, const DeviceArrays& outputs) {
  const auto [rows, columns] = options_.size;
  queue.launch(render_, {columns, rows}, columns, rows, pitch_of(options_.size), target_, options_.feature,
               options_.seed, outputs[0]);
}

}  // namespace opticl

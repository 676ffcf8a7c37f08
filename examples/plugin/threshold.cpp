#include <opticl/plugin.hpp>

#include "farbfeld.hpp"

using namespace opticl;

class Threshold : public Algorithm {
 public:
  struct Options {
    double level = 127;
  };

  // The flags, the help, the pipeline syntax and the range checks all come from this.
  static const Declaration<Options>& declaration() {
    static const Declaration<Options> declaration(
        {.name = "threshold",
         .summary = "Mark the values above a level",
         .example = "photo.png --level 200 -o mask.png",
         .inputs = {{"picture", Kind::pictures, "any picture", {DType::uint8, DType::float32}}},
         .outputs = {{"mask", Kind::pictures, "255 above the level, and 0 elsewhere"}}},
        {parameter(&Options::level, {"level", "to exceed", "", {-1e30, 1e30}})});
    return declaration;
  }

  // Planning: compile and allocate here, once for a shape.
  Threshold(const Device& device, const ArraySpec& picture, const Options& options)
      : Algorithm(device, declaration().info(), {picture}),
        level_(static_cast<float>(options.level)),
        kernel_(device.program("example/threshold.cl", {{"SOURCE", picture.dtype}}).kernel("threshold")) {
    if (picture.dtype == DType::uint8 && options.level >= 255)
      refuse("`level` is {}, which no 8-bit value exceeds", options.level);
    plan_outputs({{"mask", {DType::uint8, picture.shape}}});
  }

 private:
  // Running: only queue work.
  void schedule(Queue& queue, const DeviceArrays& inputs, const DeviceArrays& outputs) override {
    const std::int64_t count = inputs[0].spec().count();
    queue.launch(kernel_, {count}, inputs[0], count, level_, named(outputs)["mask"]);
  }

  float level_;
  Kernel kernel_;
};

OPTICL_PLUGIN(registry) {
  registry.add<Threshold>();
  io::add_format(farbfeld_format());
}

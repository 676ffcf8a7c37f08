#include "algorithms/saliency/faces.hpp"

#include <cmath>

#include "algorithms/saliency/model.hpp"
#include "platform/libraries.hpp"

namespace opticl::saliency {
namespace {

constexpr int longest_searched_side = 1280, pixels_per_point = 4;
/// Of a face's blob, as a share of its width.
constexpr double blob_sigma = 0.4;

HostArray stretched_to_bytes(const HostArray& grey) {
  float low = INFINITY, high = -INFINITY;
  for (const float value : grey.values<float>()) {
    low = std::fmin(low, value);
    high = std::fmax(high, value);
  }
  HostArray bytes(DType::uint8, grey.shape());
  std::ranges::transform(grey.values<float>(), bytes.values<std::uint8_t>().begin(), [&](float value) {
    return value > low ? static_cast<std::uint8_t>(255 * ((value - low) / (high - low))) : 0;
  });
  return bytes;
}

class Faces : public Model {
 public:
  Faces(const Device& device, const Frames& frames)
      : detector_(static_cast<const FacesModule*>(platform::load_module("faces"))),
        picture_(frames.size),
        scale_(std::max(1.0, 1.0 * std::max(picture_.width, picture_.height) / longest_searched_side)),
        size_{static_cast<int>(std::ceil(picture_.width / scale_)),
              static_cast<int>(std::ceil(picture_.height / scale_))},
        points_{divide_up(size_.width, pixels_per_point), divide_up(size_.height, pixels_per_point)},
        greys_(device.allocate(DType::float32, {frames.count, size_.height, size_.width})),
        map_(frames.floats(device, points_.count(), 1)),
        shrink_(frames.program(device, "saliency/motion.cl", "motion.group").kernel("shrink_grey")) {}

  Grid grid() const override {
    const auto step = static_cast<float>(pixels_per_point * scale_);
    return {points_, {0, 0}, {step, step}};
  }

  const DeviceArray& enqueue(Queue& queue, const DeviceArray& pictures, bool /*follows*/) override {
    queue.launch(shrink_, costing(160 * scale_ * scale_, {size_.count(), greys_.shape()[0]}), pictures, picture_, size_,
                 greys_);
    const HostArray greys = queue.fetch(greys_), maps(map_.spec());
    for (int frame = 0; frame < greys.shape()[0]; ++frame) {
      for (const Face& face : detector_->find(stretched_to_bytes(greys.slice(frame))))
        draw(face, maps.slice(frame).values<float>());
    }
    queue.wait(queue.upload(maps, map_));
    return map_;
  }

 private:
  void draw(const Face& face, std::span<float> map) const {
    const double sigma = blob_sigma * face.width;
    for (int i = 0; float& value : map) {
      const auto [y, x] = std::div(i++, points_.width);
      const double squared =
          (std::pow(pixels_per_point * x - face.x, 2) + std::pow(pixels_per_point * y - face.y, 2)) / sigma / sigma;
      if (squared < 16) value = std::max(value, static_cast<float>(std::exp(-squared / 2)));
    }
  }

  const FacesModule* detector_;
  Size picture_;
  double scale_;
  Size size_, points_;
  DeviceArray greys_, map_;
  Kernel shrink_;
};

}  // namespace

std::unique_ptr<Model> plan_faces(const Device& device, const Frames& frames) {
  return std::make_unique<Faces>(device, frames);
}

}  // namespace opticl::saliency

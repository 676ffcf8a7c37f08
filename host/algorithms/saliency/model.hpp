#pragma once

#include <opticl/integers.hpp>
#include <opticl/saliency.hpp>

#include "algorithms/common/picture.hpp"

namespace opticl::saliency {

struct Size {
  Size at(int level) const { return {divide_up(width, 1 << level), divide_up(height, 1 << level)}; }
  int count() const { return width * height; }
  int width, height;
};

/// Point (i, j) lies at pixel origin + (i, j) step of the picture.
struct Grid {
  Size size;
  std::array<float, 2> origin, step;
};

/// A picture, or a clip of them.
struct Frames {
  explicit Frames(const ArraySpec& spec);

  /// Compiles a file for such pictures, with the group size of a tuning key.
  Program program(const Device& device, const char* file, const char* group, Macros macros = {}) const;
  DeviceArray floats(const Device& device, int points, int each) const {
    return device.allocate(DType::float32, {count, points, each});
  }

  DType dtype;
  Size size{};
  int count, channels = 1;
};

/// Works out how much each place of a picture stands out.
class Model {
 public:
  virtual ~Model() = default;
  virtual Grid grid() const = 0;
  /// Gives the maps that attend.cl reads. With `follows`, the first frame comes after the last of the run before.
  virtual const DeviceArray& enqueue(Queue& queue, const DeviceArray& pictures, bool follows) = 0;
  /// A map on the same grid to add after that, or none.
  virtual DeviceArray rarity() const { return {}; }
};

std::unique_ptr<Model> plan_itti(const Device& device, const Frames& frames, const SaliencyOptions& options);
std::unique_ptr<Model> plan_boolean_maps(const Device& device, const Frames& frames, const SaliencyOptions& options);
/// Its one map runs from 0 to 1, and is high where few other places move alike.
std::unique_ptr<Model> plan_motion(const Device& device, const Frames& frames);

/// Its one map is 1 on each face. It waits for the device, since OpenCV's detector runs on the host.
std::unique_ptr<Model> plan_faces(const Device& device, const Frames& frames);

/// A reduced picture of four floats a pixel: three of colour, without holes, and the change since the frame before.
class Reduced {
 public:
  /// `brightness` weighs the three. It is all zero where no change is wanted. `room` is the least pixels to allocate.
  Reduced(const Device& device, const Frames& frames, Size size, std::array<float, 4> brightness, int room = 0);

  /// Where a kernel writes the colours, with NaN for holes.
  const DeviceArray& colours() const { return holed_.empty() ? pixels_ : holed_; }
  const DeviceArray& complete(Queue& queue, bool follows) const;

 private:
  Size size_;
  int frames_;
  std::array<float, 4> brightness_;
  DeviceArray holed_, pixels_, previous_;
  Kernel close_, flicker_;
};

}  // namespace opticl::saliency

#pragma once

#include <opticl/algorithm.hpp>

/// Small stages to join others with. They take (..., H, W[, C]), where a last axis of up to four is channels
/// unless `last_axis` says otherwise.
namespace opticl {

/// An algorithm that is a few launches, fixed when it is planned.
class SimpleStage : public Algorithm {
 public:
  Metadata metadata(int /*output*/, const Metadata& input) const override;

 protected:
  using Algorithm::Algorithm;

  std::function<void(Queue&, const DeviceArray& input, const DeviceArray& output)> work_;
  /// The output's pixel (x, y) has its corner at the input's (origin + step x, origin + step y).
  std::array<double, 2> origin_{}, step_{1, 1};
  /// The axis of the rows in the input.
  int rows_ = 0;

 private:
  void schedule(Queue& queue, const DeviceArrays& inputs, const DeviceArrays& outputs) override {
    work_(queue, inputs[0], outputs[0]);
  }
};

struct Crop : SimpleStage {
  struct Options {
    int x = 0, y = 0;
    std::optional<int> width, height;
    std::optional<LastAxis> last_axis;
  };
  static const Declaration<Options>& declaration();
  Crop(const Device& device, const ArraySpec& pictures, const Options& options);
};

struct Scale : SimpleStage {
  struct Options {
    std::optional<double> factor;
    std::optional<GridSize> size;
    std::optional<LastAxis> last_axis;
  };
  static const Declaration<Options>& declaration();
  Scale(const Device& device, const ArraySpec& pictures, const Options& options);
};

struct Grey : SimpleStage {
  struct Options {
    std::optional<LastAxis> last_axis;
  };
  static const Declaration<Options>& declaration();
  Grey(const Device& device, const ArraySpec& pictures, const Options& options);
  Metadata metadata(int output, const Metadata& input) const override;
};

struct Blur : SimpleStage {
  struct Options {
    double sigma = 1;
    std::optional<LastAxis> last_axis;
  };
  static const Declaration<Options>& declaration();
  Blur(const Device& device, const ArraySpec& pictures, const Options& options);
};

struct Calibrate : SimpleStage {
  struct Options {
    HostArray dark, flat;
  };
  static const Declaration<Options>& declaration();
  Calibrate(const Device& device, const ArraySpec& frames, const Options& options);
};

struct Pick : SimpleStage {
  struct Options {
    std::optional<int> plane;
    std::optional<LastAxis> last_axis;
  };
  static const Declaration<Options>& declaration();
  Pick(const Device& device, const ArraySpec& planes, const Options& options);
  Metadata metadata(int output, const Metadata& input) const override;

 private:
  int plane_ = 0;
};

}  // namespace opticl

#pragma once

#include <opticl/algorithm.hpp>

namespace opticl {

enum class Normalisation { iterative, peaks };
/// Itti and Koch's, the Boolean maps of Zhang and Sclaroff, and those with a channel for the odd one out.
enum class SaliencyModel { itti, bms, bms_rarity };

struct SaliencyOptions {
  /// Of intensity, colour and orientation.
  Numbers weights{1, 1, 1};
  /// By default 0.5 for `bms_rarity`, and otherwise 0.
  std::optional<double> centre_bias;
  int fixations = 1;
  /// The weight of change since the frame before.
  double flicker = 0;
  /// These three are for `itti`: by default iterative, 3 and 0.08.
  std::optional<Normalisation> normalisation;
  std::optional<int> iterations;
  std::optional<double> border;
  bool intensity = false;
  bool colour = false;
  bool orientation = false;
  bool overlay = false;
  bool scan_path = false;
  /// By default `bms_rarity`, unless an option or output that only `itti` has is asked for.
  std::optional<SaliencyModel> model;
  /// The weight of moving against the rest, where the still picture's map has 1.
  double motion = 0;
  /// (H, W[, C]) of any size, stretched over the picture.
  HostArray prior;
  double prior_weight = 1;
  /// The weight of faces. With any, `enqueue` waits for the device.
  double faces = 0;
};

/// The saliency map, from 0 to 1, of a picture (H, W[, C]) or of each frame of a clip (T, H, W, C).
/// Run it frame after frame for video; a Conveyor overlaps the frames' transfers.
class Saliency : public Algorithm {
 public:
  using Options = SaliencyOptions;
  static const Declaration<Options>& declaration();

  Saliency(const Device& device, const ArraySpec& picture, const Options& options = {});
  ~Saliency() override;

  /// The fixations of the last frame.
  Report report() const override;
  std::vector<std::string> labels(int output) const override;
  Metadata metadata(int output, const Metadata& input) const override;
  std::optional<Interval> range(int output) const override;
  void restart() override;

 private:
  void schedule(Queue& queue, const DeviceArrays& inputs, const DeviceArrays& outputs) override;
  void stream(const HostArrays& inputs, const HostArrays& outputs) override;

  struct Plan;
  std::unique_ptr<Plan> plan_;
};

enum class PopOut { colour, intensity, orientation };

struct PopOutSceneOptions {
  PopOut feature = PopOut::orientation;
  GridSize size{480, 640};
  int seed = 1;
};

/// A search array (H, W, 3) of bars, one of which differs from the rest.
class PopOutScene : public Algorithm {
 public:
  using Options = PopOutSceneOptions;
  static const Declaration<Options>& declaration();

  explicit PopOutScene(const Device& device, const Options& options = {});

  Report report() const override;

 private:
  void schedule(Queue& queue, const DeviceArrays& inputs, const DeviceArrays& outputs) override;

  Options options_;
  std::array<int, 2> target_{};
  Kernel render_;
};

}  // namespace opticl

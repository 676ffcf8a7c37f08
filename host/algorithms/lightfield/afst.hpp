#pragma once

#include "algorithms/lightfield/light_field.hpp"

namespace opticl {

/// The approximate focal stack transform. Each stage merges blocks of views into larger ones with more slopes,
/// keeping the sums in the narrowest type that holds them exactly.
class Afst final : public Refocuser {
 public:
  Afst(const Device& device, const LightField& field);
  void enqueue(Queue& queue, const DeviceArray& views, const DeviceArray& stack) const override;

  static std::vector<double> disparities(int views_across);
  static int halo(const LightField& field) { return field.grid_rows / 2; }
  static std::vector<std::int64_t> scratch_bytes(const Device& device, const LightField& field);

  /// Queues one stage from its source to its target.
  using Launch = std::function<void(Queue&, const DeviceArray&, const DeviceArray&)>;

 private:
  struct Stage {
    Launch launch;
    DeviceArray target;  ///< empty for the last stage
  };

  std::vector<Stage> stages_;
};

}  // namespace opticl

#pragma once

#include <deque>

#include "algorithms/stereo/geometry.hpp"
#include "algorithms/stereo/matcher.hpp"

namespace opticl::stereo {

/// The operations that projecting a point and sampling its photograph take.
constexpr double sample_cost = 600;

struct Pair {
  const View *left, *right;
  Epipolar epipolar;
  /// Of the ground that a coarse match showed.
  Interval heights;
  double typical_height;

  std::string name() const { return left->name + "-" + right->name; }
  /// The ground that one pixel spans, and the height that one pixel of disparity stands for.
  double ground_pixel() const { return (left->camera.position[2] - typical_height) / epipolar.focal_length(); }
  double height_pixel() const { return ground_pixel() * (left->camera.position[2] - typical_height) / epipolar.base(); }
};

/// A survey's photographs, and the pairs of them that are worth matching. Refuses one that has none.
class Block {
 public:
  Block(Device device, const DemOptions& options);
  Block(const Block&) = delete;
  Block& operator=(const Block&) = delete;

  const std::vector<View>& views() const { return views_; }
  const std::vector<Pair>& pairs() const { return pairs_; }
  const std::vector<std::string>& warnings() const { return warnings_; }
  Xy origin() const { return origin_; }

  /// Rectifies a pair and matches it. It waits for the device.
  Matches match(const View& left, const View& right, const Epipolar& epipolar, const MatcherOptions& options,
                MatchJob job) const;
  /// The latest photographs stay there, in up to a sixteenth of the device's memory.
  DeviceArray on_device(const View& view) const;
  /// The kernels that read photographs like this one.
  Program program_for(const View& view) const;

 private:
  /// Empty if a coarse match shows nothing in common.
  const std::optional<Pair>& examined(int left, int right);
  double ground_height();
  std::vector<std::pair<int, int>> overlapping(double height) const;

  Device device_;
  const DemOptions& options_;
  std::vector<View> views_;
  Xy origin_{};
  std::map<std::pair<int, int>, std::optional<Pair>> examined_;
  std::vector<Pair> pairs_;
  std::vector<std::string> warnings_;
  using Upload = std::pair<const View*, DeviceArray>;
  mutable std::deque<Upload> uploaded_;
};

/// The keys that `--pairs` names; empty without it.
std::vector<std::pair<int, int>> chosen_pairs(const DemOptions& options);
/// Reads the photographs in those pairs, or all, and completes their cameras from the options.
std::vector<View> load_views(const DemOptions& options, const std::vector<std::pair<int, int>>& pairs);

}  // namespace opticl::stereo

#pragma once

#include "algorithms/terrain/rectified.hpp"
#include "algorithms/terrain/views.hpp"

namespace opticl::stereo {

struct Pair {
  /// Coarse, with the parallax that showed at that scale.
  Epipolar epipolar;
  /// Of the ground that a coarse match showed.
  Interval heights;
  double typical_height;
  /// On the map, all that both may see.
  Box ground;
  /// There: the length that one pixel spans, and the height that one pixel of disparity stands for.
  double ground_pixel, height_pixel;
  /// The pixels that the photographs share.
  double shared_pixels;

  const View& view(int side) const { return epipolar.view(side); }
  std::string name() const { return view(0).name() + "-" + view(1).name(); }
};

/// A survey's photographs, and the pairs of them that are worth matching. Refuses one that has none.
class Block {
 public:
  Block(const Device& device, const DemOptions& options);
  Block(const Block&) = delete;
  Block& operator=(const Block&) = delete;

  const Ground& ground() const { return ground_; }
  const std::vector<View>& views() const { return views_; }
  const std::vector<Pair>& pairs() const { return pairs_; }
  const std::vector<std::string>& warnings() const { return warnings_; }
  PictureCache& cache() const { return cache_; }

 private:
  using Indices = std::pair<int, int>;

  /// Empty if a coarse match shows nothing in common.
  const std::optional<Pair>& examined(Workspace& workspace, Indices indices);
  std::optional<Pair> described(const Epipolar& coarse, const std::vector<Tie>& matches) const;
  double ground_height(Workspace& workspace);
  std::vector<Indices> frame_pairs(double height) const;
  std::vector<Indices> satellite_pairs() const;

  const DemOptions& options_;
  std::vector<Indices> chosen_;
  std::vector<View> views_;
  Ground ground_;
  mutable PictureCache cache_;
  std::map<Indices, std::optional<Pair>> examined_;
  std::vector<Pair> pairs_;
  std::vector<std::string> warnings_;
};

}  // namespace opticl::stereo

#pragma once

#include "algorithms/terrain/initial_dem.hpp"
#include "algorithms/terrain/pair.hpp"
#include "algorithms/terrain/views.hpp"

namespace opticl::stereo {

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
  /// Where a pair's ground may lie in a part of the map, by the tie points of all pairs there and by the options.
  Interval heights_within(const Box& part, const Pair& pair) const;

 private:
  using Indices = std::pair<int, int>;

  /// Empty if a coarse match shows nothing in common.
  const std::optional<Pair>& examined(Workspace& workspace, Indices indices);
  std::optional<Interval> allowed_heights(const Box& part) const;
  void read_ahead(std::span<const Indices> pairs) const;
  void drop_strays();
  double ground_height(Workspace& workspace);
  std::vector<Indices> frame_pairs(double height) const;
  std::vector<Indices> satellite_pairs() const;

  const DemOptions& options_;
  std::vector<Indices> chosen_;
  std::vector<View> views_;
  Ground ground_;
  std::optional<InitialDem> initial_dem_;
  mutable PictureCache cache_;
  std::map<Indices, std::optional<Pair>> examined_;
  std::vector<Pair> pairs_;
  std::vector<std::string> warnings_;
};

}  // namespace opticl::stereo

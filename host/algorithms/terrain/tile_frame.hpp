#pragma once

#include "algorithms/terrain/terrain.hpp"

namespace opticl::stereo {

/// What all steps on one tile work with.
struct TileFrame {
  TileFrame(const Block& survey, const Terrain& whole, const DemOptions& chosen, Workspace& lent, int index);

  Extent cells() const { return {grid.columns, grid.rows}; }
  ArraySpec map() const { return {DType::float32, {grid.rows, grid.columns}}; }
  /// Fetches a map without its margin.
  HostArray core_of(const DeviceArray& values) const;
  Vector3d point_at(Xy cell, double height) const;
  /// From a rectified left pixel and its disparity to a place in the grid, and a height.
  Sampled points_of(const Epipolar& epipolar) const;

  const Block& block;
  const Ground& ground;
  const Terrain& terrain;
  const DemOptions& options;
  Workspace& workspace;
  const Device& device;
  Queue& queue;
  /// In rows and columns, without the margin.
  std::array<int, 2> corner, size;
  /// For filling holes, and for what hides the ground.
  int margin;
  /// With the margin. The grid's places count from the box's north-west corner.
  Grid grid{};
  Box box;
};

/// From a tile's cells and their heights to the photographs' pixels.
class Projections {
 public:
  /// `like` is one of the pairs that see it.
  Projections(const TileFrame& tile, const Pair& like, Interval heights)
      : tile_(tile), like_(like), heights_(heights) {}

  const Sampled& of(const View& view);
  Sight sight_of(const View& view) const;
  const Pair& like() const { return like_; }
  Interval heights() const { return heights_; }

 private:
  const TileFrame& tile_;
  const Pair& like_;
  Interval heights_;
  std::map<const View*, Sampled> sampled_;
};

}  // namespace opticl::stereo

#pragma once

#include "algorithms/terrain/terrain.hpp"

namespace opticl::stereo {

/// The ground under a surface's houses and trees. It needs the whole surface, on the ground filter's cells.
class BareEarth {
 public:
  /// `surface` is NaN where nothing is seen, and infinite in holes. `widest_object` is in m.
  BareEarth(const Device& device, const Terrain& terrain, const Ground& ground, const HostArray& surface,
            double widest_object);

  /// On the terrain's own cells.
  HostArray tile(int index) const;
  /// LAS's classes of points about the map's origin.
  HostArray classes_of(const std::vector<float>& points) const;

 private:
  /// Erodes and then dilates by an octagon.
  DeviceArray opened(const DeviceArray& surface, int radius) const;
  DeviceArray without_objects(const DeviceArray& surface, double widest_object) const;
  DeviceArray without_skirts(const DeviceArray& surface, const DeviceArray& bare) const;
  /// Closes all holes.
  DeviceArray plate_through(const DeviceArray& ground, double cell_metres) const;

  Device device_;
  const Terrain& terrain_;
  const Ground& ground_;
  Program program_;
  std::array<int, 2> size_;
  /// A cell's side in m, and how far the ground strays from the plate in the heights' unit.
  double cell_metres_, roughness_;
  DeviceArray extent_, plate_;
};

}  // namespace opticl::stereo

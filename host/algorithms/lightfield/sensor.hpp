#pragma once

#include <opticl/lightfield.hpp>

#include "algorithms/common/picture.hpp"
#include "algorithms/lightfield/lenslet_lattice.hpp"

namespace opticl {

/// A plenoptic camera's sensor as it was calibrated: its dark and white pictures, and its lattice.
struct Sensor {
  Sensor(const Device& device, const ArraySpec& raw, const LensletOptions& options);

  /// What lightfield/sensor.cl needs, for raw pictures of this type.
  Macros macros(DType dtype) const;

  PictureShape shape;
  std::optional<Bayer> bayer;
  int channels;
  /// Either may be empty. `peak` is the white picture's bright level.
  DeviceArray dark, white;
  float peak = 0;
  /// Of a mosaic's white picture: each colour's mean over `peak`, which dividing by it takes out.
  std::array<double, 3> white_colour{1, 1, 1};
  /// If it was chosen among several.
  std::string white_name;
  /// Unless it was stated.
  std::optional<LatticeFit> fit;
  Lattice lattice;
  std::vector<std::string> warnings;
};

}  // namespace opticl

#pragma once

#include <opticl/text.hpp>
#include <optional>
#include <span>

#include "algorithms/wavefront/records.hpp"

namespace opticl::wavefront {

struct Outline {
  Circle circle;
  bool is_round;
};

/// Which cells of a grid are lit.
struct Pupil {
  std::span<const std::uint8_t> lit;
  int width = 0, height = 0;

  bool has(int x, int y) const { return x >= 0 && y >= 0 && x < width && y < height && lit[y * width + x]; }
  /// The cells of each part that touches no other.
  std::vector<std::vector<int>> parts() const;
  /// The circle in its bounding box, unless its outline follows another, as that of a partly hidden pupil does.
  /// Isolated cells do not count.
  Circle circle() const { return outline().circle; }
  Outline outline() const;
  /// Whether it is a telescope's, within the wider light of a lamp.
  bool lies_within(const Pupil& reference) const;
};

/// What the user says of Zernike's circle goes before what the pupil does.
struct CircleChoice {
  std::optional<Numbers> centre;
  std::optional<double> radius;
  /// From the grid's axes to the terms'.
  double degrees = 0;
  /// Where it is known and fits the pupil's outline, it is the circle.
  Aperture aperture{};

  Circle over(const Pupil& pupil) const;
};

/// How many terms to bridge the gaps of a pupil with, when none were asked for.
inline int bridging_terms(std::int64_t lit_cells) { return lit_cells >= 60 ? 15 : lit_cells >= 20 ? 6 : 3; }

}  // namespace opticl::wavefront

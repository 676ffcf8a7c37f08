#pragma once

#include <array>
#include <vector>

namespace opticl::classify {

constexpr int most_bands = 6;
using Spectrum = std::array<float, most_bands>;

/// A point p lies `offset - normal . (p - centre)` inside it.
struct Facet {
  Spectrum normal;
  float offset;
};

struct Polytope {
  Spectrum centre{};
  std::vector<Facet> facets;
};

/// The hull of the points' first `bands` values, without the share `trim` that lie furthest out by Mahalanobis
/// distance. It is wider by a rounding error, so that it holds them all in single precision. Points that span fewer
/// dimensions, down to one point, give a hull as flat as they are.
Polytope enclose(std::vector<Spectrum> points, int bands, double trim);

}  // namespace opticl::classify

#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace opticl::reference {

/// Hirschmueller's recurrence, summed over the first `paths` directions. Volumes are (H, W, D).
/// `step(dy, rise)` is the penalty for a step of one level.
template <class Step, class Jump>
std::vector<int> semi_global(const std::vector<int>& costs, int width, int height, int levels, int paths, Step step,
                             Jump jump) {
  constexpr int directions[8][2]{{1, 0}, {-1, 0}, {0, 1}, {0, -1}, {1, 1}, {-1, -1}, {1, -1}, {-1, 1}};
  std::vector<int> sums(costs.size()), along(costs.size());
  for (int path = 0; path < paths; ++path) {
    const int dx = directions[path][0], dy = directions[path][1];
    for (int i = 0; i < width * height; ++i) {
      const int x = dx < 0 ? width - 1 - i % width : i % width, y = dy < 0 ? height - 1 - i / width : i / width;
      const int here = y * width + x, before = here - dy * width - dx;
      const bool starts = x - dx < 0 || x - dx >= width || y - dy < 0 || y - dy >= height;
      const int* old = starts ? nullptr : &along[static_cast<std::size_t>(before) * levels];
      const int least = starts ? 0 : *std::min_element(old, old + levels);
      for (int d = 0; d < levels; ++d) {
        const int best = starts
                             ? 0
                             : std::min({old[d], old[std::max(d - 1, 0)] + step(dy, 1),
                                         old[std::min(d + 1, levels - 1)] + step(dy, -1), least + jump(here, before)});
        sums[here * levels + d] += along[here * levels + d] = costs[here * levels + d] + best - least;
      }
    }
  }
  return sums;
}

}  // namespace opticl::reference

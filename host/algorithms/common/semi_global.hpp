#pragma once

#include <opticl/integers.hpp>

#include "algorithms/common/cost_volumes.hpp"

namespace opticl {

struct Rect {
  int x, y, width, height;
};

/// A cost and the larger penalty must add up to at most 255.
struct Penalties {
  int small_step, jump;
  /// The step in the guide that halves the penalty for a jump.
  int edge;
  /// Steps are cheap where the level rises towards the bottom of the picture, and dear along a row.
  bool upright = false;
};

/// Aggregates a cost volume along 4 or 8 paths, in overlapping tiles where the device cannot hold it whole.
class SemiGlobal {
 public:
  /// Only the core's results are kept: paths have settled by the time that they reach it.
  struct Tile {
    Rect whole, core;
  };

  /// As common/window.cl describes them: the levels in a window, and the pixels of a row that share one.
  static constexpr int window_levels = 128, window_pixels = 8;

  /// Takes what memory is left, so make it last. With a table of `windows`, `levels` is a window's.
  SemiGlobal(const Device& device, int width, int height, int levels, int paths, SharedVolumes* shared = nullptr,
             DeviceArray windows = {});

  /// What common/volume.cl needs, and GROUP.
  const Macros& macros() const { return macros_; }
  int group() const { return group_; }
  int lanes() const { return lanes_; }
  /// The work-items that so many pixels of a row take.
  std::int64_t items_for(int pixels) const { return std::int64_t{divide_up(pixels, group_ / lanes_)} * group_; }
  /// The runs of 16 levels that a pixel has, which may be more than were asked for.
  int chunks() const { return chunks_; }
  /// What it takes to add up one pixel's paths, and to search the sums.
  double search_cost() const { return 50.0 * (path_count_ + 4) * chunks_; }
  const std::vector<Tile>& tiles() const { return tiles_; }
  const CostVolumes& volumes() const { return volumes_; }
  const DeviceArray& costs() const { return volumes_.costs; }

  /// From `costs` to one volume for each path. `guide` is (H, pitch) bytes.
  const PathVolumes& enqueue(Queue& queue, const Rect& tile, const DeviceArray& guide, Penalties penalties) const;

 private:
  int path_count_, lanes_, chunks_, group_;
  /// How many paths each takes.
  std::vector<int> launches_;
  Macros macros_;
  std::vector<Tile> tiles_;
  CostVolumes volumes_;
  DeviceArray windows_;
  Kernel aggregate_;
};

}  // namespace opticl

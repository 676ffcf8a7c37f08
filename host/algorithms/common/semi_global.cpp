#include "algorithms/common/semi_global.hpp"

#include <bit>
#include <opticl/fail.hpp>
#include <opticl/integers.hpp>
#include <opticl/text.hpp>

#include "runtime/fast_paths.hpp"

namespace opticl {
namespace {

constexpr int margin = 48;
/// Ranges share one program up to so many lanes on a GPU, and so many runs on a CPU. Beyond, each doubling has its own.
constexpr unsigned usual_lanes = 8;
constexpr unsigned usual_runs = 16;

int longest_part(int length, int parts) { return std::min(divide_up(length, parts) + 2 * margin, length); }

/// Tiles start where windows do.
int column_start(int width, int column, int columns) {
  return column == columns ? width : column * width / columns / SemiGlobal::window_pixels * SemiGlobal::window_pixels;
}

/// The cut into columns and rows that repeats the least work, with at most `pixels` in a tile; empty if there is none.
std::vector<SemiGlobal::Tile> cut(int width, int height, std::int64_t pixels) {
  int columns = 0, rows = 0;
  double least = std::numeric_limits<double>::infinity();
  for (int across = 1; across <= divide_up(width, margin - SemiGlobal::window_pixels); ++across) {
    const std::int64_t tall = pixels / std::min(longest_part(width, across) + SemiGlobal::window_pixels, width);
    if (tall < std::min(height, 3 * margin)) continue;
    const int down = tall >= height ? 1 : divide_up(height, static_cast<int>(tall) - 2 * margin);
    const double work = 1.0 * across * longest_part(width, across) * down * longest_part(height, down);
    if (work < least) least = work, columns = across, rows = down;
  }
  std::vector<SemiGlobal::Tile> tiles;
  for (int i = 0; i < columns * rows; ++i) {
    const int left = column_start(width, i % columns, columns), right = column_start(width, i % columns + 1, columns);
    const int top = i / columns * height / rows, bottom = (i / columns + 1) * height / rows;
    const int x = std::max(left - margin, 0), y = std::max(top - margin, 0);
    tiles.push_back({{x, y, std::min(right + margin, width) - x, std::min(bottom + margin, height) - y},
                     {left, top, right - left, bottom - top}});
  }
  return tiles;
}

}  // namespace

SemiGlobal::SemiGlobal(const Device& device, int width, int height, int levels, int paths, SharedVolumes* shared,
                       DeviceArray windows)
    : path_count_(paths), windows_(std::move(windows)) {
  // A CPU does best with one work-item to a path, and narrow vectors.
  const int most_lanes = device.group_size("sgm.lanes", 32);
  const int runs = std::max(divide_up(levels, 16), std::min(most_lanes, 2));
  const int each = divide_up(runs, most_lanes);
  lanes_ = divide_up(runs, each);
  chunks_ = lanes_ * each;
  group_ = std::max(device.group_size("sgm.group", 128), most_lanes);
  macros_ = {{"MOST_LANES", most_lanes == 1 ? 1 : std::max(std::bit_ceil<unsigned>(lanes_), usual_lanes)},
             {"CHUNKS", most_lanes == 1 ? std::max(std::bit_ceil<unsigned>(each), usual_runs) : each},
             {"GROUP", group_},
             {"PATHS", paths},
             {"WINDOWED", !windows_.empty()},
             {"LEVEL", most_lanes == 1 ? "short" : "int"}};

  const SharedVolumes none, &budget = shared ? *shared : none;
  tiles_ = cut(width, height, budget.most_pixels(device, 16 * chunks_, paths));
  if (tiles_.empty())
    fail(
        "{}: the {} of memory that are left are too little for {} disparities; raise `memory`, or choose a larger "
        "device",
        device.info().name, format_bytes(budget.memory(device)), levels);
  int pixels = 0;
  for (const Tile& tile : tiles_) pixels = std::max(pixels, tile.whole.width * tile.whole.height);
  volumes_ = shared ? shared->lend(device, pixels, 16 * chunks_, paths)
                    : CostVolumes::allocate(device, pixels, 16 * chunks_, paths);
  // One path's sums fit in bytes, though those of all paths do not.
  Macros one_path = macros_;
  const bool paired = device.tuned("sgm.levels_per_word", gains_from_pairs(device) ? 2 : 1) == 2;
  // Paths that run at the same time stay in step, and share their costs in the cache. So a launch has no more of them
  // than the device holds: all, four and four, or those down, along and up. Loading further ahead takes registers,
  // which a fuller device cannot spare. The bounds are measured ones, in work-items to a compute unit.
  const int crowd = tiles_[0].whole.width * lanes_ / device.info().compute_units, room = device.tuned("sgm.crowd", 640);
  launches_ = paths == 4 || 8 * crowd <= room ? std::vector{paths}
              : 4 * crowd <= room             ? std::vector{4, 4}
                                              : std::vector{3, 2, 3};
  const int running = crowd * launches_[0];
  // Ranges that share their volumes are many, and each depth would be a program to compile.
  const int most_ahead = shared ? 4 : launches_.size() == 1 && running <= 640 ? 16 : running <= 750 ? 4 : 2;
  one_path.emplace("PAIRED", int{paired});
  one_path.emplace("AHEAD", std::min(device.tuned("sgm.ahead", 8), most_ahead));
  if (most_lanes == 1) one_path.at("LEVEL") = "uchar";
  aggregate_ = device.program("basic/semi_global.cl", one_path).kernel("aggregate");
}

const PathVolumes& SemiGlobal::enqueue(Queue& queue, const Rect& tile, const DeviceArray& guide,
                                       Penalties penalties) const {
  const int longest = std::max(tile.width, tile.height);
  int first = 0;
  for (const int paths : launches_) {
    launch_on_paths(queue, aggregate_,
                    costing(longest * (100 + 3 * lanes_ + 120.0 * chunks_ / lanes_), {items_for(longest), paths}),
                    volumes_.paths, volumes_.costs, chunks_, tile, guide, guide.shape()[1], penalties.small_step,
                    penalties.jump, penalties.edge, int{penalties.upright}, first, windows_);
    first += paths;
  }
  return volumes_.paths;
}

}  // namespace opticl

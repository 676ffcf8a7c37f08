// Semi-global aggregation: the cost of the best sequence of levels along each straight path to a pixel.
#include "basic/path_step.cl"
#include "common/reduce.cl"

// Those that go down the picture together come together, so that they find each other's costs in the cache. Every
// second one is along an axis.
constant int2 directions[8] = {(int2)(1, 1),   (int2)(1, 0),  (int2)(-1, 1), (int2)(0, 1),
                               (int2)(-1, -1), (int2)(-1, 0), (int2)(1, -1), (int2)(0, -1)};

// A place on a path: its column, and its index in the tile and in the guide.
typedef struct {
  int x;
  uint pixel, guide_pixel;
  bool afresh;
} Place;

// What a step needs, which is loaded AHEAD steps before it is taken. With restrict, compilers would put that off.
typedef struct {
  uint4 cost;
  uint pixel, grey;
  bool afresh;
} Step;

// Diagonal paths wrap around the sides and start afresh there, so that all are equally long.
INLINE Place next_place(Place place, int2 direction, int width, int pitch) {
  place.afresh = (uint)(place.x + direction.x) >= (uint)width;
  const int across = place.afresh ? direction.x * (1 - width) : direction.x;
  place.x += across, place.pixel += across + direction.y * width, place.guide_pixel += across + direction.y * pitch;
  return place;
}

// Beyond a path's end it loads the tile's last pixel.
INLINE Step step_at(Place place, global const uint4* costs, global const uchar* guide, Rect tile, int pitch) {
  Step step;
  step.pixel = min(place.pixel, (uint)(tile.width * tile.height - 1)), step.afresh = place.afresh;
  step.cost = costs[(size_t)step.pixel * PIXEL_CHUNKS];
  step.grey = guide[min(place.guide_pixel, (uint)((tile.height - 1) * pitch + tile.width - 1))];
  return step;
}

// The penalty for a jump falls across an edge of `guide`, to half at `edge` grey levels.
GROUP_KERNEL void aggregate(global const uint4* costs, Rect tile, global const uchar* guide, int pitch, int p1, int p2,
                            int edge, int upright, int first_path, global uint4* paths) {
  local int shared[2][GROUP] __attribute__((aligned(16))), jumps[256];
  FOR_GROUP (change, 256) jumps[change] = p1 + (p2 - p1) * edge / (edge + change);
  barrier(CLK_LOCAL_MEM_FENCE);
  const int self = get_local_id(0), lane = self % LANES, first = group_index(0) * GROUP_PIXELS;
  const int which = first_path + group_index(1);
  const int2 direction = directions[PATHS == 4 ? 2 * which + 1 : which];
  const int count = direction.y ? tile.width : tile.height, length = direction.y ? tile.height : tile.width;
  const int steps = first < count ? length : 0, kept_steps = first + self / LANES < count ? length : 0;
  const int path = min(first + self / LANES, count - 1);
  const int x = direction.y       ? path
                : direction.x > 0 ? 0
                                  : tile.width - 1,
            y = direction.y > 0   ? 0
                : direction.y < 0 ? tile.height - 1
                                  : path;
  // An upright camera sees the ground come nearer row by row, and hardly at all along a row.
  const int2 downwards = (int2)(p1 / 16, p1);
  const int2 penalty = min(!upright           ? (int2)p1
                           : direction.y == 0 ? (int2)(3 * p1)
                           : direction.y > 0  ? downwards
                                              : downwards.yx,
                           (int2)p2);
  costs += lane * CHUNKS;
  paths += (size_t)which * tile.width * tile.height * PIXEL_CHUNKS + lane * CHUNKS;
  guide += tile.y * pitch + tile.x;
  // A lane shares a word of its last, first and least sums. The outermost levels stand in for those beyond them.
  const int byte_below = lane > 0 ? 4 * self - 4 : 4 * self + 1,
            byte_above = lane < LANES - 1 ? 4 * self + 5 : 4 * self;

  Place place = {x, y * tile.width + x, y * pitch + x, false};
  Step coming[AHEAD];
  UNROLL
  for (int k = 0; k < AHEAD; ++k)
    coming[k] = step_at(place, costs, guide, tile, pitch), place = next_place(place, direction, tile.width, pitch);
  Run sums[CHUNKS];
  for (int i = 0; i < CHUNKS; ++i) sums[i] = 0;
  int low = 0;
  uint grey = 0;
  for (int start = 0; start < steps; start += AHEAD) {
    UNROLL
    for (int k = 0; k < AHEAD; ++k) {
      const Step step = coming[k];
      coming[k] = step_at(place, costs, guide, tile, pitch), place = next_place(place, direction, tile.width, pitch);
      const size_t here = (size_t)step.pixel * PIXEL_CHUNKS;
      local int* words = shared[(AHEAD % 2 ? start + k : k) & 1];
      const int least = least_of_lanes(low << 16 | first_of(sums[0]) << 8 | last_of(sums[CHUNKS - 1]), words) >> 16;
      int below = LANES > 1 ? ((local const uchar*)words)[byte_below] : 255;
      const int beyond = LANES > 1 ? ((local const uchar*)words)[byte_above] : 255;
      const int jump = step.afresh ? 0 : jumps[abs_diff(step.grey, grey)];
      Run lows = 0;
#pragma unroll 8
      for (int i = 0; i < CHUNKS; ++i) {
        const Run old = sums[i];
        const int above = i + 1 < CHUNKS ? first_of(sums[min(i + 1, CHUNKS - 1)]) : beyond;
        sums[i] = advanced(old, below, above, i == 0 ? step.cost : costs[here + i], penalty, least, jump);
        below = last_of(old);
        lows = i == 0 ? sums[i] : lesser(lows, sums[i]);
        if (start + k < kept_steps) paths[here + i] = bytes_of(sums[i]);
      }
      low = least_of(lows), grey = step.grey;
    }
  }
}

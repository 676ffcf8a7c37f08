// Semi-global aggregation: the cost of the best sequence of levels along each straight path to a pixel.
#include "common/reduce.cl"
#include "common/volume.cl"

constant int2 directions[8] = {(int2)(1, 0), (int2)(-1, 0),  (int2)(0, 1),  (int2)(0, -1),
                               (int2)(1, 1), (int2)(-1, -1), (int2)(1, -1), (int2)(-1, 1)};

// Diagonal paths wrap around the sides and start afresh there, so that all are equally long. The penalty for a jump
// falls across an edge of `guide`, to half at `edge` grey levels.
GROUP_KERNEL void aggregate(global const uint4* restrict costs, Rect tile, global const uchar* restrict guide,
                            int pitch, int p1, int p2, int edge, global uint4* restrict paths) {
  local int shared[2][GROUP] __attribute__((aligned(16))), jumps[256];
  FOR_GROUP (change, 256) jumps[change] = p1 + (p2 - p1) * edge / (edge + change);
  barrier(CLK_LOCAL_MEM_FENCE);
  const int self = get_local_id(0), lane = self % LANES, first = group_index(0) * GROUP_PIXELS;
  const int2 direction = directions[group_index(1)];
  const int count = direction.y ? tile.width : tile.height, steps = first >= count ? 0
                                                                    : direction.y  ? tile.height
                                                                                   : tile.width;
  const bool active = first + self / LANES < count;
  const int path = min(first + self / LANES, count - 1), entry = direction.x > 0   ? 0
                                                                 : direction.x < 0 ? tile.width - 1
                                                                                   : -1;
  int x = direction.y ? path : entry, y = direction.y > 0 ? 0 : direction.y < 0 ? tile.height - 1 : path;
  costs += lane * CHUNKS;
  paths += (size_t)group_index(1) * tile.width * tile.height * PIXEL_CHUNKS + lane * CHUNKS;
  guide += tile.y * pitch + tile.x;

  Levels sums[CHUNKS];
  for (int i = 0; i < CHUNKS; ++i) sums[i] = 0;
  int low = 0, grey = 0, next_grey = guide[y * pitch + x];
  uint4 next_cost = costs[(size_t)(y * tile.width + x) * PIXEL_CHUNKS];
  for (int step = 0; step < steps; ++step) {
    const size_t here = (size_t)(y * tile.width + x) * PIXEL_CHUNKS;
    const int jump = x == entry ? 0 : jumps[abs(next_grey - grey)];
    uint4 cost = next_cost;
    grey = next_grey;
    // The next step's loads are under way during this one.
    x += direction.x;
    x = x < 0 ? tile.width - 1 : x == tile.width ? 0 : x;
    y = clamp(y + direction.y, 0, tile.height - 1);
    next_cost = costs[(size_t)(y * tile.width + x) * PIXEL_CHUNKS];
    next_grey = guide[y * pitch + x];

    local int* words = shared[step & 1];
    const LEVEL least = least_of_lanes(low << 16 | sums[0].s0 << 8 | sums[CHUNKS - 1].sf, words) >> 16;
    LEVEL below = lane > 0 ? words[self - 1] & 255 : 255;
    const LEVEL beyond = lane < LANES - 1 ? words[self + 1] >> 8 & 255 : 255;
    Levels lows = 255;
#pragma unroll 8
    for (int i = 0; i < CHUNKS; ++i) {
      if (i > 0) cost = costs[here + i];
      const Levels old = sums[i];
      const LEVEL above = i + 1 < CHUNKS ? sums[min(i + 1, CHUNKS - 1)].s0 : beyond;
      const Levels near = min((Levels)(below, old.s0123, old.s4567, old.s89ab, old.scde),
                              (Levels)(old.s123, old.s4567, old.s89ab, old.scdef, above));
      // Sums in bytes must not wrap round.
      const Levels stepped = (sizeof(LEVEL) == 1 ? min(near, (Levels)(255 - p1)) : near) + (Levels)p1;
      sums[i] = unpacked(cost) + min(min(old, stepped), (Levels)(least + jump)) - (Levels)least;
      below = old.sf;
      lows = min(lows, sums[i]);
      if (active) paths[here + i] = as_uint4(convert_uchar16(sums[i]));
    }
    low = least_level(lows);
  }
}

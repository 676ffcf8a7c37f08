// Semi-global aggregation: the cost of the best sequence of levels along each straight path to a pixel.
#include "basic/path_step.cl"
#include "common/reduce.cl"

constant int2 directions[8] = {(int2)(1, 0), (int2)(-1, 0),  (int2)(0, 1),  (int2)(0, -1),
                               (int2)(1, 1), (int2)(-1, -1), (int2)(1, -1), (int2)(-1, 1)};

// Diagonal paths wrap around the sides and start afresh there, so that all are equally long. The penalty for a jump
// falls across an edge of `guide`, to half at `edge` grey levels.
GROUP_KERNEL void aggregate(global const uint4* restrict costs, Rect tile, global const uchar* restrict guide,
                            int pitch, int p1, int p2, int edge, int upright, global uint4* restrict paths) {
  local int shared[2][GROUP] __attribute__((aligned(16))), jumps[256];
  FOR_GROUP (change, 256) jumps[change] = p1 + (p2 - p1) * edge / (edge + change);
  barrier(CLK_LOCAL_MEM_FENCE);
  const int self = get_local_id(0), lane = self % LANES, first = group_index(0) * GROUP_PIXELS;
  const int2 direction = directions[group_index(1)];
  const int count = direction.y ? tile.width : tile.height, length = direction.y ? tile.height : tile.width;
  const int steps = first < count ? length : 0;
  const bool active = first + self / LANES < count;
  const int path = min(first + self / LANES, count - 1);
  const int entry = direction.x > 0 ? 0 : direction.x < 0 ? tile.width - 1 : -1;
  int x = direction.y ? path : entry, y = direction.y > 0 ? 0 : direction.y < 0 ? tile.height - 1 : path;
  // An upright camera sees the ground come nearer row by row, and hardly at all along a row.
  const int2 downwards = (int2)(p1 / 16, p1);
  const int2 penalty = min(!upright           ? (int2)p1
                           : direction.y == 0 ? (int2)(3 * p1)
                           : direction.y > 0  ? downwards
                                              : downwards.yx,
                           (int2)p2);
  costs += lane * CHUNKS;
  paths += (size_t)group_index(1) * tile.width * tile.height * PIXEL_CHUNKS + lane * CHUNKS;
  guide += tile.y * pitch + tile.x;

  Run sums[CHUNKS];
  for (int i = 0; i < CHUNKS; ++i) sums[i] = 0;
  int low = 0, grey = 0;
  // The loads of AHEAD steps go out together, so that a path waits for memory once in so many steps.
  for (int start = 0; start < steps; start += AHEAD) {
    int pixels[AHEAD], greys[AHEAD];
    uint4 fetched[AHEAD];
    uint afresh = 0;
    UNROLL
    for (int k = 0; k < AHEAD; ++k) {
      pixels[k] = y * tile.width + x, greys[k] = guide[y * pitch + x], afresh |= (uint)(x == entry) << k;
      fetched[k] = costs[(size_t)pixels[k] * PIXEL_CHUNKS];
      x += direction.x;
      x = x < 0 ? tile.width - 1 : x == tile.width ? 0 : x;
      y = clamp(y + direction.y, 0, tile.height - 1);
    }
    UNROLL
    for (int k = 0; k < AHEAD; ++k) {
      const size_t here = (size_t)pixels[k] * PIXEL_CHUNKS;
      local int* words = shared[(start + k) & 1];
      const int least = least_of_lanes(low << 16 | first_of(sums[0]) << 8 | last_of(sums[CHUNKS - 1]), words) >> 16;
      int below = lane > 0 ? words[self - 1] & 255 : 255;
      const int beyond = lane < LANES - 1 ? words[self + 1] >> 8 & 255 : 255;
      const int jump = afresh >> k & 1 ? 0 : jumps[abs(greys[k] - grey)];
      Run lows = 0;
#pragma unroll 8
      for (int i = 0; i < CHUNKS; ++i) {
        const Run old = sums[i];
        const int above = i + 1 < CHUNKS ? first_of(sums[min(i + 1, CHUNKS - 1)]) : beyond;
        sums[i] = advanced(old, below, above, i == 0 ? fetched[k] : costs[here + i], penalty, least, jump);
        below = last_of(old);
        lows = i == 0 ? sums[i] : lesser(lows, sums[i]);
        if (active && start + k < steps) paths[here + i] = bytes_of(sums[i]);
      }
      low = least_of(lows), grey = greys[k];
    }
  }
}

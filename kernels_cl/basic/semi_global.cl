// Semi-global aggregation: the cost of the best sequence of levels along each straight path to a pixel.
#include "basic/path_step.cl"
#include "common/window.cl"

// The three that go down the picture come together, as do those that go up, so that they find each other's costs in the
// cache. The middle four are along the axes.
constant int2 directions[8] = {(int2)(1, 1),  (int2)(-1, 1), (int2)(0, 1),   (int2)(1, 0),
                               (int2)(-1, 0), (int2)(0, -1), (int2)(-1, -1), (int2)(1, -1)};

// A place on a path is its column, its index in the tile and in the guide, and whether the path starts afresh there.
// Diagonal paths wrap around the sides and do that, so that all are equally long.
INLINE int4 next_place(int4 place, int2 direction, int width, int pitch) {
  const bool wraps = (uint)(place.x + direction.x) >= (uint)width;
  const int across = wraps ? direction.x * (1 - width) : direction.x;
  return (int4)(place.xyz + across + direction.y * (int3)(0, width, pitch), wraps);
}

// What a step needs is loaded AHEAD steps before it is taken; with restrict, compilers would put that off. Beyond a
// path's end it is that of the tile's last pixel.
#define LOAD_STEP(k)                                                                      \
  pixels[k] = min((uint)place.y, last_pixel) * runs, afresh[k] = place.w;                 \
  fetched[k] = costs[pixels[k]];                                                          \
  greys[k] = guide[min((uint)place.z, last_grey)];                                        \
  if (WINDOWED) next_windows[k] = windows[min((uint)place.z, last_grey) / WINDOW_PIXELS]; \
  place = next_place(place, direction, tile.width, pitch);

// Where the window has changed since the last pixel, a slot may hold the sums of other levels than this run's.
INLINE bool held(ulong last_window, int slot, int run) { return !WINDOWED || run_in(last_window, slot) == run; }

// The penalty for a jump falls across an edge of `guide`, to half at `edge` grey levels.
GROUP_KERNEL void aggregate(PATH_VOLUMES(global uint4*), global const uint4* costs, int runs, Rect tile,
                            global const uchar* guide, int pitch, int p1, int p2, int edge, int upright, int first_path,
                            global const ulong* windows) {
  local int shared[2][LANE_WORDS] __attribute__((aligned(16))), jumps[256];
  FOR_GROUP (change, 256) jumps[change] = p1 + (p2 - p1) * edge / (edge + change);
  if (WINDOWED) runs = WINDOW_RUNS;
  const Seat seat = take_seat(runs, shared);
  const int first = group_index(0) * seat.group_pixels;
  const int which = first_path + group_index(1);
  const int2 direction = directions[PATHS == 4 ? which + 2 : which];
  const int count = direction.y ? tile.width : tile.height, length = direction.y ? tile.height : tile.width;
  const int steps = first < count ? length : 0;
  const int kept_steps = seat.pixel < min(count - first, seat.group_pixels) ? length : 0;
  const int path = min(first + seat.pixel, count - 1);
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
  costs += seat.lane * CHUNKS;
  global uint4* const volumes[] = PATH_LIST;
  global uint4* paths = path0;
  UNROLL
  for (int i = 1; i < PATHS; ++i) paths = which == i ? volumes[i] : paths;
  paths += seat.lane * CHUNKS;
  guide += tile.y * pitch + tile.x;
  if (WINDOWED) windows += (tile.y * pitch + tile.x) / WINDOW_PIXELS;
  // A lane shares a word of its last, first and least sums. The outermost levels stand in for those beyond them, but
  // a window's slots form a ring.
  const int own_byte = 4 * (seat.first_word + seat.lane);
  const int round_ring = 4 * (seat.lanes - 1);
  const int byte_below = own_byte + (seat.lane > 0 ? -4 : WINDOWED ? round_ring : 1);
  const int byte_above = own_byte + (seat.lane < seat.lanes - 1 ? 5 : WINDOWED ? 1 - round_ring : 0);

  const uint last_pixel = tile.width * tile.height - 1, last_grey = (tile.height - 1) * pitch + tile.width - 1;
  int4 place = (int4)(x, y * tile.width + x, y * pitch + x, 0);
  uint4 fetched[AHEAD];
  uint pixels[AHEAD], greys[AHEAD], afresh[AHEAD];
  ulong next_windows[AHEAD];
  UNROLL
  for (int k = 0; k < AHEAD; ++k) {
    LOAD_STEP(k)
  }
  Run sums[CHUNKS];
  for (int i = 0; i < CHUNKS; ++i) sums[i] = 0;
  int low = 0;
  int last = 0;
  uint grey = 0;
  ulong window = 0;
  for (int start = 0; start < steps; start += AHEAD) {
    UNROLL
    for (int k = 0; k < AHEAD; ++k) {
      const uint4 cost = fetched[k];
      const size_t here = pixels[k];
      const int jump = afresh[k] ? 0 : jumps[abs((int)(greys[k] - grey))];
      grey = greys[k];
      const ulong last_window = window;
      if (WINDOWED) window = next_windows[k];
      LOAD_STEP(k)
      local int* words = shared[(AHEAD % 2 ? start + k : k) & 1];
      const int least = least_of_lanes(low << 16 | first_of(sums[0]) << 8 | last, seat, words) >> 16;
      int below = !ONE_LANE ? ((local const uchar*)words)[byte_below] : WINDOWED ? last : 255;
      const int beyond = !ONE_LANE ? ((local const uchar*)words)[byte_above] : WINDOWED ? first_of(sums[0]) : 255;
      Run lows = 0;
#pragma unroll 16
      for (int i = 0; i < CHUNKS; ++i) {
        if (i == seat.chunks) break;
        const Run old = sums[i];
        const int above = i + 1 < seat.chunks ? first_of(sums[min(i + 1, CHUNKS - 1)]) : beyond;
        const int slot = seat.lane * CHUNKS + i;
        const int run = run_in(window, slot);
        sums[i] = advanced(held(last_window, slot, run) ? old : run_of((uint4)UINT_MAX),
                           held(last_window, slot + WINDOW_RUNS - 1, run - 1) ? below : 255,
                           held(last_window, slot + 1, run + 1) ? above : 255, i == 0 ? cost : costs[here + i], penalty,
                           least, jump);
        below = last_of(old);
        last = last_of(sums[i]);
        lows = i == 0 ? sums[i] : lesser(lows, sums[i]);
        if (start + k < kept_steps) store_streaming(paths + here + i, bytes_of(sums[i]));
      }
      low = least_of(lows);
    }
  }
}

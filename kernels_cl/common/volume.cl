// Cost volumes (H, W, 16 * runs) of bytes. Several lanes share a pixel, each with CHUNKS of its runs of 16 levels.
// Where MOST_LANES is 1, a work-item has all of them, which are at most CHUNKS.
#include "common/reduce.cl"

#define ONE_LANE (MOST_LANES == 1)
#define Levels JOIN(LEVEL, 16)
#define IOTA ((int16)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15))

// As parameters, and as an array of them that only constants index.
#define PATH_VOLUMES(type) \
  type path0, type path1, type path2, type path3, type path4, type path5, type path6, type path7
#define PATH_LIST \
  { path0, path1, path2, path3, path4, path5, path6, path7 }
typedef global const uint4* PathSums;

typedef struct {
  int x, y, width, height;
} Rect;

// A work-item's place in its group. Those beyond the last whole pixel only keep step.
typedef struct {
  int lanes, chunks, group_pixels;
  int pixel, lane;
  // Where its pixel's words start in local memory. They are padded to MOST_LANES, a multiple of 8.
  int first_word;
} Seat;

// A pixel has two lanes or more, and more than half of MOST_LANES if that is above 8.
#define LANE_WORDS (ONE_LANE ? 1 : MOST_LANES * (GROUP / (MOST_LANES > 8 ? MOST_LANES / 2 + 1 : 2) + 1))

// All must call. It pads both sets of `shared`.
INLINE Seat take_seat(int runs, local int (*shared)[LANE_WORDS]) {
  const int lanes = ONE_LANE ? 1 : runs / CHUNKS;
  const int pixel = (int)get_local_id(0) / lanes;
  const int lane = (int)get_local_id(0) % lanes;
  const Seat seat = {lanes, ONE_LANE ? runs : CHUNKS, GROUP / lanes, pixel, lane, pixel * MOST_LANES};
  FOR_GROUP (i, LANE_WORDS) shared[0][i] = shared[1][i] = INT_MAX;
  barrier(CLK_LOCAL_MEM_FENCE);
  return seat;
}

INLINE Levels unpacked(uint4 chunk) { return JOIN(convert_, Levels)(as_uchar16(chunk)); }

#define DEFINE_LEAST(name, type)                           \
  INLINE type name(JOIN(type, 16) values) {                \
    const JOIN(type, 8) eight = min(values.lo, values.hi); \
    const JOIN(type, 4) four = min(eight.lo, eight.hi);    \
    return min(min(four.x, four.y), min(four.z, four.w));  \
  }
DEFINE_LEAST(least_level, LEVEL)
DEFINE_LEAST(least_int, int)

// A chunk's sum over the paths, above its 16 levels' numbers, so that the least key names the best level.
INLINE int16 keys_of(const PathSums* paths, size_t pixel, int runs, int chunk) {
  Levels sum = 0;
  UNROLL
  for (int path = 0; path < PATHS; ++path) sum += unpacked(paths[path][pixel * runs + chunk]);
  return convert_int16(sum) << 16 | (IOTA + 16 * chunk);
}

// The least value among a pixel's lanes. All must call, and use another `shared` before they use this one again.
INLINE int least_of_lanes(int value, Seat seat, local int* shared) {
#if !ONE_LANE
  shared[seat.first_word + seat.lane] = value;
  barrier(CLK_LOCAL_MEM_FENCE);
  UNROLL
  for (int i = 0; i < MOST_LANES / 4; ++i) {
    const int4 four = ((local const int4*)(shared + seat.first_word))[i];
    value = min(min(value, min(four.x, four.y)), min(four.z, four.w));
  }
#endif
  return value;
}

// The least sum among a pixel's levels that are further than `apart` from `level`. Its lanes call, as above.
INLINE int rival_sum(const int16* keys, int level, int apart, Seat seat, local int* shared) {
  int16 lows = INT_MAX;
  for (int i = 0; i < seat.chunks; ++i)
    lows = min(lows, abs((keys[i] & 0xffff) - level) > apart ? keys[i] : (int16)INT_MAX);
  return least_of_lanes(least_int(lows), seat, shared) >> 16;
}

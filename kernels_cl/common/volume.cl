// Cost volumes (H, W, LEVELS) of bytes. LANES work-items share a pixel, each with CHUNKS runs of 16 levels.
#include "common/base.cl"

#define LEVELS (16 * CHUNKS * LANES)
#define PIXEL_CHUNKS (CHUNKS * LANES)
#define GROUP_PIXELS (GROUP / LANES)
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
INLINE int16 keys_of(const PathSums* paths, size_t pixel, int chunk) {
  Levels sum = 0;
  UNROLL
  for (int path = 0; path < PATHS; ++path) sum += unpacked(paths[path][pixel * PIXEL_CHUNKS + chunk]);
  return convert_int16(sum) << 16 | (IOTA + 16 * chunk);
}

// The least value among a pixel's lanes. All must call, and use another `shared` before they use this one again.
INLINE int least_of_lanes(int value, local int* shared) {
#if LANES > 1
  shared[get_local_id(0)] = value;
  barrier(CLK_LOCAL_MEM_FENCE);
  local const int* lanes = shared + get_local_id(0) / LANES * LANES;
  UNROLL
  for (int lane = 0; lane < LANES; ++lane) value = min(value, lanes[lane]);
#endif
  return value;
}

// The least sum among a pixel's levels that are further than `apart` from `level`. Its lanes call, as above.
INLINE int rival_sum(const int16* keys, int level, int apart, local int* shared) {
  int16 lows = INT_MAX;
  for (int i = 0; i < CHUNKS; ++i) lows = min(lows, abs((keys[i] & 0xffff) - level) > apart ? keys[i] : (int16)INT_MAX);
  return least_of_lanes(least_int(lows), shared) >> 16;
}

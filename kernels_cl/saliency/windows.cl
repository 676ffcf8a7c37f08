// From level 2 to level 4 in one launch. A group has a square TILE of level 4, and keeps in local memory the window of
// each level that it needs. Beyond a level's edge, its window repeats the nearest pixel.
#include "common/reduce.cl"
#include "saliency/layout.cl"

#define MARGIN_AT(level) ((32 >> (level)) - 2)
#define SIDE_AT(level) (((TILE + 3) << (4 - (level))) - 3)
#define WINDOWS (SIDE_AT(2) * SIDE_AT(2) + SIDE_AT(3) * SIDE_AT(3))

// Level 4 takes the place of level 2.
INLINE local float4* window_of(local float4* windows, int level) {
  return level == 3 ? windows + SIDE_AT(2) * SIDE_AT(2) : windows;
}

INLINE int2 corner_at(int level) {
  return (int2)(group_index(0), group_index(1)) * (TILE << (4 - level)) - MARGIN_AT(level);
}
INLINE int2 place_in_window(int level, int i) { return (int2)(i % SIDE_AT(level), i / SIDE_AT(level)); }
INLINE int2 place_in_level(Size picture, int level, int i) {
  return clamp(corner_at(level) + place_in_window(level, i), (int2)0, size_at(picture, level) - 1);
}

// Whether a window's pixel is inside the level, and under the group's tile.
INLINE bool is_own(Size picture, int level, int i) {
  const int2 at = place_in_window(level, i);
  return all(at >= MARGIN_AT(level) & at < MARGIN_AT(level) + (TILE << (4 - level)) &
             corner_at(level) + at < size_at(picture, level));
}

// Pixel `at` of a level, from the window of the one before.
INLINE float4 reduced_window(local float4* windows, int level, int2 at) {
  const int2 first = 2 * (at - corner_at(level));
  local const float4* finer = window_of(windows, level - 1) + first.y * SIDE_AT(level - 1) + first.x;
  float4 sum = 0;
  UNROLL
  for (int k = 0; k < 25; ++k) sum += tap(k % 5 - 2) * tap(k / 5 - 2) * finer[k / 5 * SIDE_AT(level - 1) + k % 5];
  return sum;
}

// A transform of 64 x 64 that a group of 256 holds in local memory, as two steps of 8 along each axis.
#include "common/reduce.cl"
#include "speckle/layout.cl"

#define HELD 64

// Each work-item starts with two sets of 8 values from one column.
INLINE int own_line(void) { return get_local_id(0) % HELD; }
INLINE int own_set(int set) { return get_local_id(0) / HELD + 4 * set; }
INLINE int2 own_point(int set, int index) { return (int2)(own_line(), 8 * index + own_set(set)); }

// Neighbours along a row, down a column and in frequency all fall into different banks.
INLINE int held_index(int x, int y) { return y * HELD + (x ^ (y & 15) ^ (x >> 3 & 6)); }

// The steps leave the two octal digits of a frequency exchanged.
INLINE float2 held_bin(local const float2* held, int2 k) {
  const int2 place = (k & 7) << 3 | (k >> 3 & 7);
  return held[held_index(place.x, place.y)];
}

INLINE void transform_four(float2* v) {
  const float2 even_sum = v[0] + v[4];
  const float2 even_difference = v[0] - v[4];
  const float2 odd_sum = v[2] + v[6];
  const float2 odd_difference = times_i(v[2] - v[6]);
  v[0] = even_sum + odd_sum;
  v[2] = even_difference - odd_difference;
  v[4] = even_sum - odd_sum;
  v[6] = even_difference + odd_difference;
}

INLINE void transform_eight(float2* v) {
  transform_four(v);
  transform_four(v + 1);
  const float2 even[4] = {v[0], v[2], v[4], v[6]};
  const float2 odd[4] = {v[1], M_SQRT1_2_F * (v[3] - times_i(v[3])), -times_i(v[5]),
                         -M_SQRT1_2_F * (v[7] + times_i(v[7]))};
  UNROLL
  for (int k = 0; k < 4; ++k) {
    v[k] = even[k] + odd[k];
    v[k + 4] = even[k] - odd[k];
  }
}

INLINE void first_step(float2* v, int set, global const float2* restrict turns) {
  transform_eight(v);
  UNROLL
  for (int k = 1; k < 8; ++k) v[k] = times(v[k], conjugate(turns[TURNS / HELD * own_set(set) * k]));
}

INLINE void later_step(local float2* held, bool along_rows, bool is_first, global const float2* restrict turns) {
  barrier(CLK_LOCAL_MEM_FENCE);
  UNROLL
  for (int set = 0; set < 2; ++set) {
    float2 v[8];
    int places[8];
    UNROLL
    for (int i = 0; i < 8; ++i) {
      const int along = is_first ? 8 * i + own_set(set) : 8 * own_set(set) + i;
      places[i] = along_rows ? held_index(along, own_line()) : held_index(own_line(), along);
      v[i] = held[places[i]];
    }
    is_first ? first_step(v, set, turns) : transform_eight(v);
    UNROLL
    for (int i = 0; i < 8; ++i) held[places[i]] = v[i];
  }
}

// From each work-item's values at its own points. All must call.
INLINE void transform_held(float2 values[2][8], local float2* held, global const float2* restrict turns) {
  UNROLL
  for (int set = 0; set < 2; ++set) {
    first_step(values[set], set, turns);
    UNROLL
    for (int i = 0; i < 8; ++i) held[held_index(own_point(set, i).x, own_point(set, i).y)] = values[set][i];
  }
  later_step(held, false, false, turns);
  later_step(held, true, true, turns);
  later_step(held, true, false, turns);
  barrier(CLK_LOCAL_MEM_FENCE);
}

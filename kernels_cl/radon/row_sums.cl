// A work-item sums EACH offsets of a row, LANES apart, so that neighbouring work-items read neighbouring values.
#include "common/base.cl"

#define SPAN ((EACH - 1) * LANES)

INLINE int first_offset(void) { return get_global_id(0) / LANES * LANES * EACH + get_global_id(0) % LANES; }

// Adds the row's values from `at` on. It holds values in [written, offsets), and those below `lowest` are zero.
INLINE void add_row(float* sums, global const float* restrict row, int at, int written, int lowest, int offsets) {
  if (at >= lowest && at + SPAN < offsets) {
    UNROLL
    for (int i = 0; i < EACH; ++i) sums[i] += row[at + i * LANES];
  } else if (at + SPAN >= lowest && at < offsets) {
    UNROLL
    for (int i = 0; i < EACH; ++i)
      sums[i] += (uint)(at + i * LANES - written) < offsets - written ? row[at + i * LANES] : 0;
  }
}

INLINE void store_row(const float* sums, global float* restrict row, int first, int offsets) {
  UNROLL
  for (int i = 0; i < EACH; ++i) {
    if (first + i * LANES < offsets) row[first + i * LANES] = sums[i];
  }
}

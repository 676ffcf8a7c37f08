// The aFST of N x N views in one stage, for a prime N, whose lines share no pieces. A group makes part of one row of
// the planes of one sign. For each column of views it sums along all slopes in registers, loading each row once, and
// hands those sums sideways through local memory. The host writes the loads and additions out as ADD_COLUMN.
#include "common/base.cl"

// A work-item sums LANES neighbouring values, and the group keeps those that are REACH from its ends.
#define SPAN (GROUP * LANES)
#define KEPT (SPAN - 2 * REACH)

constant int shifts[N * N] = SHIFTS;
typedef JOIN(u, INDEX) Index;

#if LANES == 4
// Even and odd bytes, in 16-bit fields.
typedef uint2 Term;
typedef ushort Part;

// Of the bytes from `at` on, those that `mask` keeps. Only the last views can reach past `last`.
INLINE Term term_at(global const SOURCE* views, Index at, bool near_end, Index last, uint mask) {
  global const uint* words = (global const uint*)views + (at >> 2);
  const uint low = words[0], high = ALIGNED ? 0 : words[!near_end || at >> 2 < last >> 2],
             bytes = (ALIGNED ? low : (uint)(upsample(high, low) >> (8 * (uint)at & 31))) & mask;
  return (uint2)(bytes, bytes >> 8) & 0x00ff00ffu;
}
#define PARTS(term) as_ushort4(term).xzyw
typedef ushort4 Parts;
#else
typedef SUM Term;
typedef SUM Part;
typedef SUM Parts;
#define PARTS(term) term

INLINE Term term_at(global const SOURCE* views, Index at, bool near_end, Index last, uint mask) {
  return mask ? views[at] : 0;
}
#endif

#define LOAD(v, dy)                                                                           \
  term = term_at(views, (v)*N * view_size + first + starts[N / 2 + (dy)], (v) == N - 1, last, \
                 column_mask & row_masks[N / 2 + (dy)]);
#define ADD(slope) terms[slope] += term;

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void sum_lines(global const SOURCE* restrict views,
                                                                         int height, int row_values, int channels,
                                                                         global const float* restrict seen_along_x,
                                                                         global const float* restrict seen_along_y,
                                                                         global float* restrict stack) {
  // The work-items that keep nothing read past the last slope.
  local Parts shared[(N + 1) * GROUP];
  const int self = get_local_id(0), left = group_index(0) * KEPT - REACH, y = get_global_id(1) / 2,
            sign = get_global_id(1) % 2 ? -1 : 1;
  const Index view_size = height * row_values, last = N * N * view_size - 1;
  const int column = left + self * LANES, inside = column < 0 ? 0 : clamp(row_values - column, 0, LANES);
  const uint column_mask = inside ? 0xffffffffu >> (32 - 8 * inside) : 0;
  // For each vertical shift, where the work-item's values start in a view, and whether that row lies inside it. The
  // whole group shares the second, which saves the registers that Intel's GPUs would spill.
  uint starts[N], row_masks[N];
  UNROLL
  for (int i = 0; i < N; ++i) {
    const int row = y - sign * (i - N / 2);
    starts[i] = clamp(row, 0, height - 1) * row_values + (inside ? column : 0);
    row_masks[i] = (uint)row < (uint)height ? 0xffffffffu : 0;
  }
  SUM sums[N][LANES] = {{0}};
#pragma unroll 1
  for (int u = 0; u < N; ++u) {
    const Index first = u * view_size;
    Term terms[N] = {0}, term;
    ADD_COLUMN
    barrier(CLK_LOCAL_MEM_FENCE);
    UNROLL
    for (int slope = 0; slope < N; ++slope) shared[slope * GROUP + self] = PARTS(terms[slope]);
    barrier(CLK_LOCAL_MEM_FENCE);
    UNROLL
    for (int slope = 0; slope < N; ++slope) {
      const int from = REACH + self - sign * shifts[slope * N + u] * channels;
      UNROLL
      for (int k = 0; k < LANES; ++k) sums[slope][k] += ((local const Part*)shared)[slope * SPAN + from + k * GROUP];
    }
  }
  UNROLL
  for (int slope = 0; slope < N; ++slope) {
    const int plane = N - 1 + sign * slope, row = plane * height + y;
    UNROLL
    for (int k = 0; k < LANES; ++k) {
      const int x = left + REACH + self + k * GROUP;
      if (self + k * GROUP < KEPT && x < row_values && (slope > 0 || sign > 0))
        stack[(size_t)row * row_values + x] =
            sums[slope][k] / (seen_along_x[plane * row_values + x] * seen_along_y[row]);
    }
  }
}

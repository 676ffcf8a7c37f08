// The aFST of N x N views in one stage, for a prime N, whose lines share no pieces. A group makes part of one row of
// the planes of one sign. For each column of views it sums along all slopes in registers, loading each row once, and
// hands those sums sideways through local memory. The host writes the loads and additions out as ADD_COLUMN.
#include "common/base.cl"

// A work-item sums LANES neighbouring values, and the group keeps those that are REACH from its ends.
#define SPAN (GROUP * LANES)
#define KEPT (SPAN - 2 * REACH)

constant int shifts[N * N] = SHIFTS;

#if LANES == 4
// Even and odd bytes, in 16-bit fields.
typedef uint2 Term;
typedef ushort Part;

INLINE Term term_at(global const SOURCE* views, INDEX at, INDEX last) {
  global const uint* words = (global const uint*)views;
  const uint low = words[clamp(at >> 2, (INDEX)0, last >> 2)],
             high = ALIGNED ? 0 : words[clamp((at >> 2) + 1, (INDEX)0, last >> 2)],
             bytes = ALIGNED ? low : upsample(high, low) >> (at & 3) * 8;
  return (uint2)(bytes, bytes >> 8) & 0x00ff00ffu;
}
#define PARTS(term) as_ushort4(term).xzyw
typedef ushort4 Parts;
#else
typedef SUM Term;
typedef SUM Part;
typedef SUM Parts;
#define PARTS(term) term

INLINE Term term_at(global const SOURCE* views, INDEX at, INDEX last) { return views[clamp(at, (INDEX)0, last)]; }
#endif

#define LOAD(v, dy)                                                                     \
  term = (uint)(y - sign * (dy)) < (uint)height                                         \
             ? term_at(views, first + (v)*N * view_size - sign * (dy)*row_values, last) \
             : (Term)0;
#define ADD(slope) terms[slope] += term;

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void sum_lines(global const SOURCE* restrict views,
                                                                         int height, int row_values, int channels,
                                                                         global const float* restrict seen_along_x,
                                                                         global const float* restrict seen_along_y,
                                                                         global float* restrict stack) {
  local Parts shared[N * GROUP];
  const int self = get_local_id(0), left = group_index(0) * KEPT - REACH, y = get_global_id(1) / 2,
            sign = get_global_id(1) % 2 ? -1 : 1;
  const INDEX view_size = height * row_values, last = N * N * view_size - 1;
  SUM sums[N][LANES] = {{0}};
#pragma unroll 1
  for (int u = 0; u < N; ++u) {
    const INDEX first = u * view_size + y * row_values + left + self * LANES;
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
      for (int k = 0; k < LANES; ++k) {
        if (self + k * GROUP < KEPT && (uint)(left + from + k * GROUP) < (uint)row_values)
          sums[slope][k] += ((local const Part*)shared)[slope * SPAN + from + k * GROUP];
      }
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

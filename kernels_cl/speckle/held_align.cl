// What cross_spectra, a transform and find_peaks do, in one kernel.
#include "speckle/correlation.cl"
#include "speckle/held_transform.cl"

// In an order that whole numbers keep, for the positive values that count as peaks.
INLINE int2 rank_of(float2 values) { return max(as_int2(values), (int2)0); }

INLINE float own_part(local const float2* held, int2 lag, int part) {
  const float2 both = held_bin(held, lag);
  return part ? both.y : both.x;
}

GROUP_KERNEL void align_pairs(global const float2* restrict spectra, global const float4* restrict moments,
                              global const Selection* restrict selection, Band band, float radius, int pairs,
                              global const float2* restrict turns, global float2* restrict shifts) {
  local float2 held[HELD * HELD];
  const int pair = group_index(0);
  const int self = get_local_id(0);
  float2 values[2][8];
  UNROLL
  for (int i = 0; i < 16; ++i) {
    values[i / 8][i % 8] = cross_spectrum(own_point(i / 8, i % 8), spectra + (size_t)2 * pair * band_size(band),
                                          moments + pair / pairs * band_size(band), band, selection->used, radius);
  }
  transform_held(values, held, turns);
  // Local memory is full, but this row holds the lag of half the grid, which is not searched.
  local int* tops = (local int*)(held + 4 * HELD);
  local int* places = tops + 2;
  if (self < 4) tops[self] = 0;
  int2 top = 0;
  int2 where = 0;
  FOR_GROUP (i, LAGS) {
    const int2 rank = rank_of(held_bin(held, lag_of(i)));
    where = rank > top ? (int2)i : where;
    top = max(top, rank);
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  atomic_max(tops, top.x);
  atomic_max(tops + 1, top.y);
  barrier(CLK_LOCAL_MEM_FENCE);
  if (top.x == tops[0]) atomic_max(places, where.x);
  if (top.y == tops[1]) atomic_max(places + 1, where.y);
  barrier(CLK_LOCAL_MEM_FENCE);
  if (self >= 2) return;
  const int2 lag = lag_of(places[self]);
  const float2 before = (float2)(own_part(held, lag - (int2)(1, 0), self), own_part(held, lag - (int2)(0, 1), self));
  const float2 after = (float2)(own_part(held, lag + (int2)(1, 0), self), own_part(held, lag + (int2)(0, 1), self));
  shifts[2 * pair + self] += shift_of_peak(lag, own_part(held, lag, self), before, after, radius, selection->used);
}

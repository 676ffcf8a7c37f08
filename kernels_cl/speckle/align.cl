// Cross-correlation on a grid of N x N, half the tile's size. Two frames share each transform.
#include "common/reduce.cl"
#include "speckle/layout.cl"

// A frame is left out of its own reference, where its noise would match itself. The product is conjugated, so that a
// forward transform serves.
kernel void cross_spectra(global const float2* restrict spectra, global const float4* restrict moments,
                          global const Selection* restrict selection, Band band, float radius, int pairs,
                          global float2* restrict packed) {
  const int member = get_global_id(2), pair = member * pairs + get_global_id(1), size = band_size(band);
  if (get_global_id(0) >= N * N / 4) return;
  UNROLL
  for (int quarter = 0; quarter < 4; ++quarter) {
    const int i = get_global_id(0) + quarter * N * N / 4;
    const int2 k = (int2)(signed_bin(i % N, N), signed_bin(i / N, N));
    float2 both = 0;
    if (squared(k) < radius * radius) {
      const int at = band_index(band, is_upper(k) ? k : -k);
      const float2 sum = moments[member * size + at].xy * selection->used, sign = (float2)(1, is_upper(k) ? 1 : -1);
      const float2 first = spectra[(size_t)2 * pair * size + at], second = spectra[(size_t)(2 * pair + 1) * size + at];
      both = sqrt((float)squared(k)) *
             (sign * times(conjugate(first), sum - first) + times_i(sign * times(conjugate(second), sum - second)));
    }
    packed[(size_t)pair * N * N + i] = both;
  }
}

INLINE int2 lag_of(int i) { return (int2)(i % (N / 2), i / (N / 2)) - N / 4; }

// A parabola restores the whole pixels that the grid skips.
INLINE int2 peak_at(global const float* correlation, int2 lag) {
  const float top = correlation[2 * wrapped_index(lag, N)];
  const float2 before = (float2)(correlation[2 * wrapped_index(lag - (int2)(1, 0), N)],
                                 correlation[2 * wrapped_index(lag - (int2)(0, 1), N)]);
  const float2 after = (float2)(correlation[2 * wrapped_index(lag + (int2)(1, 0), N)],
                                correlation[2 * wrapped_index(lag + (int2)(0, 1), N)]);
  return top > 0 ? 2 * lag + convert_int2_rte(clamp((after - before) / fmax(2 * top - before - after, FLT_MIN),
                                                    (float2)-1, (float2)1))
                 : 0;
}

// One group searches both frames of a pair, within a quarter of the tile.
GROUP_KERNEL void find_peaks(global const float2* correlations, global int2* shifts) {
  local float4 scratch[GROUP];
  correlations += (size_t)group_index(0) * N * N;
  float2 top = -INFINITY, where = 0;
  FOR_GROUP (i, N * N / 4) {
    const float2 value = correlations[wrapped_index(lag_of(i), N)];
    where = value > top ? (float2)i : where;
    top = fmax(top, value);
  }
  const float2 best = group_max(top.xyxy, scratch).xy;
  where = top == best ? where : (float2)0;
  where = group_max(where.xyxy, scratch).xy;
  FOR_GROUP (part, 2) {
    shifts[2 * group_index(0) + part] +=
        peak_at((global const float*)correlations + part, lag_of((int)(part ? where.y : where.x)));
  }
}

// No shift exceeds half the tile.
GROUP_KERNEL void centre_shifts(global const Selection* selection, int slots, global int2* shifts, global Tile* tiles,
                                int first_tile) {
  local float4 scratch[GROUP];
  shifts += group_index(0) * slots;
  float4 sum = 0;
  FOR_GROUP (i, selection->used) sum.xy += convert_float2(shifts[i]);
  const float2 mean = group_sum(sum, scratch).xy / max(selection->used, 1);
  FOR_GROUP (i, selection->used) shifts[i] = clamp(shifts[i] - convert_int2_rte(mean), (int2)-N, (int2)N);
  if (tiles && get_local_id(0) == 0) {
    tiles[first_tile + group_index(0)].shift_x = mean.x - rint(mean.x);
    tiles[first_tile + group_index(0)].shift_y = mean.y - rint(mean.y);
  }
}

// Cross-correlation on a grid of N x N, half the tile's size. Two frames share each transform.
#include "common/reduce.cl"
#include "speckle/layout.cl"

// The last bin of row `y` within a squared radius, or -1.
INLINE int half_chord(int squared_radius, int y) {
  return y * y > squared_radius ? -1 : (int)sqrt(squared_radius - y * y + 0.5f);
}

// Gives each bin a weight that undoes the scene's own fall of power, so that alignment and seeing come out the same for
// any scene, and so the same as the tables'. It is that of its ring, except in an edge's few strong bins. A bin's own
// power would not do, since that holds the chance of its coherent part.
GROUP_KERNEL void weigh_bins(global float4* moments, Band band) {
  local float typical[N];
  moments += group_index(0) * band_size(band);
  FOR_GROUP (ring, 2 * band.reach) {
    float2 sums = 0;
    for (int y = max(-ring, -band.below); y <= min(ring, band.reach); ++y) {
      const int outer = min(half_chord(ring * (ring + 1), y), band.reach),
                inner = ring > 0 ? half_chord(ring * (ring - 1), y) : -1;
      for (int x = -outer; x <= outer; ++x) {
        if (x >= -inner && x <= inner) x = inner + 1;
        if (x <= outer) sums += (float2)(log(fmax(moments[band_index(band, (int2)(x, y))].z, FLT_MIN)), 1);
      }
    }
    typical[ring] = exp(sums.x / fmax(sums.y, 1.0f));
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  FOR_GROUP (i, band_size(band)) {
    const float rho = sqrt((float)squared(band_bin(band, i))),
                usual = mix(typical[(int)rho], typical[(int)rho + 1], rho - floor(rho));
    ((global float*)(moments + i))[3] = 1 / fmax(fmax(usual, moments[i].z / 8), FLT_MIN);
  }
}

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
    if (squared(k) > 2 && squared(k) < radius * radius) {
      const int at = band_index(band, is_upper(k) ? k : -k);
      const float2 sum = moments[member * size + at].xy * selection->used, sign = (float2)(1, is_upper(k) ? 1 : -1);
      const float2 first = spectra[(size_t)2 * pair * size + at], second = spectra[(size_t)(2 * pair + 1) * size + at];
      both = exp(-16 * squared(k) / (radius * radius)) * moments[member * size + at].w *
             (sign * times(conjugate(first), sum - first) + times_i(sign * times(conjugate(second), sum - second)));
    }
    packed[(size_t)pair * N * N + i] = both;
  }
}

INLINE int2 lag_of(int i) { return (int2)(i % (N / 2), i / (N / 2)) - N / 4; }

// In pixels, by a parabola. A peak under `least` may be noise.
INLINE float2 peak_at(global const float* correlation, int2 lag, float least) {
  const float top = correlation[2 * wrapped_index(lag, N)];
  const float2 before = (float2)(correlation[2 * wrapped_index(lag - (int2)(1, 0), N)],
                                 correlation[2 * wrapped_index(lag - (int2)(0, 1), N)]);
  const float2 after = (float2)(correlation[2 * wrapped_index(lag + (int2)(1, 0), N)],
                                correlation[2 * wrapped_index(lag + (int2)(0, 1), N)]);
  return top > least ? 2 * convert_float2(lag) +
                           clamp((after - before) / fmax(2 * top - before - after, FLT_MIN), (float2)-1, (float2)1)
                     : 0;
}

// One group searches both frames of a pair, within a quarter of the tile.
GROUP_KERNEL void find_peaks(global const float2* correlations, global const Selection* selection, float radius,
                             global float2* shifts) {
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
  // Noise alone has a standard deviation of about 0.4 radii times the root of the frames.
  const float least = 1.5f * radius * sqrt(max(selection->used, 1) - 1.0f);
  FOR_GROUP (part, 2) {
    shifts[2 * group_index(0) + part] +=
        peak_at((global const float*)correlations + part, lag_of((int)(part ? where.y : where.x)), least);
  }
}

// No shift exceeds half the tile.
GROUP_KERNEL void centre_shifts(global const Selection* selection, int slots, global float2* shifts, global Tile* tiles,
                                int first_tile) {
  local float4 scratch[GROUP];
  shifts += group_index(0) * slots;
  float4 sum = 0, spread = 0, rounded = 0;
  FOR_GROUP (i, selection->used) sum.xy += shifts[i];
  const float2 mean = group_sum(sum, scratch).xy / max(selection->used, 1);
  FOR_GROUP (i, selection->used) {
    const float2 shift = shifts[i] = clamp(shifts[i] - mean, (float2)-N, (float2)N);
    spread.xyz += shift.xyx * shift.xyy, rounded.xy += rint(shift);
  }
  spread = group_sum(spread, scratch) / max(selection->used, 1),
  rounded = group_sum(rounded, scratch) / max(selection->used, 1);
  if (!tiles || get_local_id(0) != 0) return;
  global Tile* tile = tiles + first_tile + group_index(0);
  tile->shift_x = rounded.x, tile->shift_y = rounded.y, tile->xx = spread.x, tile->yy = spread.y, tile->xy = spread.z;
}

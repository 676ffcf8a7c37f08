// Aligns each tile's frames, and rates them.
#include "common/reduce.cl"
#include "speckle/correlation.cl"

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

kernel void cross_spectra(global const float2* restrict spectra, global const float4* restrict moments,
                          global const Selection* restrict selection, Band band, float radius, int pairs,
                          global float2* restrict packed) {
  const int member = get_global_id(2), pair = member * pairs + get_global_id(1), size = band_size(band);
  if (get_global_id(0) >= N * N / 4) return;
  UNROLL
  for (int quarter = 0; quarter < 4; ++quarter) {
    const int i = get_global_id(0) + quarter * N * N / 4;
    packed[(size_t)pair * N * N + i] = cross_spectrum((int2)(i % N, i / N), spectra + (size_t)2 * pair * size,
                                                      moments + member * size, band, selection->used, radius);
  }
}

// One group searches both frames of a pair.
GROUP_KERNEL void find_peaks(global const float2* correlations, global const Selection* selection, float radius,
                             global float2* shifts) {
  local float4 scratch[GROUP];
  correlations += (size_t)group_index(0) * N * N;
  float2 top = -INFINITY, where = 0;
  FOR_GROUP (i, LAGS) {
    const float2 value = correlations[wrapped_index(lag_of(i), N)];
    where = value > top ? (float2)i : where;
    top = fmax(top, value);
  }
  const float2 best = group_max(top.xyxy, scratch).xy;
  where = top == best ? where : (float2)0;
  where = group_max(where.xyxy, scratch).xy;
  FOR_GROUP (part, 2) {
    global const float* own = (global const float*)correlations + part;
    const int2 lag = lag_of((int)(part ? where.y : where.x));
    const float2 before =
        (float2)(own[2 * wrapped_index(lag - (int2)(1, 0), N)], own[2 * wrapped_index(lag - (int2)(0, 1), N)]);
    const float2 after =
        (float2)(own[2 * wrapped_index(lag + (int2)(1, 0), N)], own[2 * wrapped_index(lag + (int2)(0, 1), N)]);
    shifts[2 * group_index(0) + part] +=
        shift_of_peak(lag, own[2 * wrapped_index(lag, N)], before, after, radius, selection->used);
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

// A group has one frame of one tile.
GROUP_KERNEL void sum_sharpness(global const float2* spectra, global const float4* moments, Band band, float radius,
                                global const Selection* selection, int slots, global float2* ratings) {
  local float4 scratch[GROUP];
  const int size = band_size(band);
  const size_t slot = group_index(1) * slots + group_index(0);
  spectra += slot * size;
  moments += group_index(1) * size;
  float sharpness = 0;
  FOR_GROUP (i, group_index(0) < selection->used ? size : 0) {
    const int2 k = band_bin(band, i);
    if (is_upper(k) && squared(k) > 2 && squared(k) < radius * radius)
      sharpness += dot(spectra[i], spectra[i]) * moments[i].w * rsqrt((float)squared(k));
  }
  sharpness = group_sum(sharpness, scratch).x;
  if (get_local_id(0) == 0) ratings[slot] = (float2)(sharpness, 0);
}

// Turns each frame's sharpness into standard deviations, and adds its weight in the stack. The weights of the burst's
// early half sum to 1, and those of the late half to -1.
GROUP_KERNEL void rate_frames(global const Selection* selection, int slots, global float2* ratings) {
  local float4 scratch[GROUP];
  const int frames = selection->used;
  ratings += group_index(0) * slots;
  float4 sums = 0;
  FOR_GROUP (slot, frames) sums.xy += ratings[slot].x * (float2)(1, ratings[slot].x);
  sums = group_sum(sums, scratch) / max(frames, 1);
  const float spread = sqrt(fmax(sums.y - sums.x * sums.x, 1e-5f * sums.y + FLT_MIN));
  float4 total = 0;
  FOR_GROUP (slot, frames) {
    const float score = (ratings[slot].x - sums.x) / spread, weight = clamp(score + 0.5f, 0.0f, 2.0f);
    ratings[slot] = (float2)(score, weight);
    total.x += weight;
  }
  total = group_sum(total, scratch);
  barrier(CLK_GLOBAL_MEM_FENCE);
  if (get_local_id(0) != 0) return;
  float early = 0;
  int middle = 0;
  while (middle < frames && early + ratings[middle].y / 2 < total.x / 2) early += ratings[middle++].y;
  for (int slot = 0; slot < frames; ++slot)
    ratings[slot].y /= slot < middle ? fmax(early, FLT_MIN) : fmin(early - total.x, -FLT_MIN);
}

// What the spectral ratio is made of, for each bin: the coherent power and the whole power, and the same once all that
// follows the frames' sharpness is taken out. Frames close in time are alike, so the coherent power is judged by
// quarters of the burst that are not neighbours.
kernel void measure_coherence(global const float2* restrict spectra, global const float2* restrict ratings, Band band,
                              global const Selection* restrict selection, int slots, global float4* restrict powers) {
  const int i = get_global_id(0), member = get_global_id(1), size = band_size(band), frames = max(selection->used, 4);
  if (i >= size) return;
  spectra += (size_t)member * slots * size + i;
  ratings += member * slots;
  float2 means[4];
  float scores[4];
  float2 slope = 0, mean = 0;
  float within = 0, varied = 0;
  UNROLL
  for (int part = 0; part < 4; ++part) {
    const int first = part * frames / 4, count = (part + 1) * frames / 4 - first;
    // About the first frame, since the lowest bins vary by less than single precision keeps of their power.
    const float2 base = spectra[(size_t)first * size];
    float4 sums = 0;
    for (int slot = first; slot < first + count; ++slot) {
      const float2 value = spectra[(size_t)slot * size] - base;
      sums += (float4)(value, dot(value, value), ratings[slot].x);
      slope += ratings[slot].x * (value + base - spectra[0]) / frames;
    }
    means[part] = base + sums.xy / count;
    scores[part] = sums.w / count;
    mean += means[part] * count / frames;
    within += (sums.z - dot(sums.xy, sums.xy) / count) / frames;
    varied += count * scores[part] * scores[part] / frames;
  }
  float2 both[2];
  UNROLL
  for (int plain = 0; plain < 2; ++plain) {
    const float2 follows = plain ? 0 : slope;
    float between = 0;
    UNROLL
    for (int pair = 0; pair < 3; ++pair) {
      const int early = pair / 2, late = pair ? 3 : 2;
      const float2 step = means[late] - means[early] - follows * (scores[late] - scores[early]);
      between += dot(step, step) / 6;
    }
    const float variance =
        (within + between - dot(follows, follows) * (1 - varied)) * (frames - 1) / (frames - 2 + plain);
    both[plain] = dot(mean, mean) - between / 4 + (float2)(0, variance);
  }
  powers[member * size + i] = (float4)(both[1], both[0]);
}

// Sampling between pixels smooths noise, so that views would differ least where all fall halfway. Noise that has been
// smoothed already is the same at any fraction, so a view is smoothed wherever it is no rougher than its noise.
// Noise is what the views agree on at no disparity. It grows with the light, and is measured in four bands of greys.
#include "lightfield/sweep_views.cl"

#define COMPARED_VIEWS 24
// The share of a patch's detail that the views must have in common, for it to be texture. In an even grid all views can
// fall halfway at once, so noise misleads more.
#define LEAST_COHERENCE (EVEN_GRID ? 0.4f : 0.2f)
// A band is noisy if this share of its patches is, by more than the grey levels that rounding explains.
#define NOISY_SHARE 0.2f
#define LEAST_NOISE 0.7f
// Up to so many times the usual roughness of noise is noise too.
#define NOISE_MARGIN 5.0f

// From the second differences in three rows of three values. For white noise it is the variance.
INLINE float roughness_of(const float* values) {
  float sum = 0;
  UNROLL
  for (int k = 0; k < 3; ++k) {
    const float2 bends = (float2)(values[3 * k] - 2 * values[3 * k + 1] + values[3 * k + 2],
                                  values[k] - 2 * values[k + 3] + values[k + 6]);
    sum += dot(bends, bends);
  }
  return sum / 36;
}

// In steps of 10 bits, or NaN.
INLINE float3 scaled_colour(global const SOURCE* view, int2 size, int2 at, float2 scaling) {
  at = clamp(at, (int2)0, size - 1);
  const int pixel = at.y * size.x + at.x;
  return has_data(view, pixel) ? (COLOUR_AT(view, pixel, CHANNELS) - scaling.x) * scaling.y : NAN;
}

// A pixel's roughness, and its share of each band.
INLINE float roughness_at(global const SOURCE* view, int2 size, int2 at, float2 scaling, float4* shares) {
  float greys[9];
  float mean = 0;
  UNROLL
  for (int k = 0; k < 9; ++k) {
    greys[k] = dot(scaled_colour(view, size, at + (int2)(k % 3, k / 3) - 1, scaling), 1.0f / 12);
    mean += greys[k] / 9;
  }
  *shares = fmax(1 - fabs(clamp(sqrt(fmax(mean, 0.0f)) / 3 - 1.25f, 0.0f, 3.0f) - (float4)(0, 1, 2, 3)), 0.0f);
  return roughness_of(greys);
}

INLINE int2 patch_middle(int patch, int2 size) {
  const int pixel = mul_hi(scramble(patch), (uint)(size.x * size.y));
  return (int2)(pixel % size.x, pixel / size.x);
}

// Flags each patch whose detail the views have in common at some level. They are taken at whole pixels.
kernel void find_coherent(global const uint2* restrict packed, global const View* restrict views, int count, int2 size,
                          float first, float step, int levels, global int* coherent) {
  const int level = get_global_id(0);
  const int patch = get_global_id(1);
  if (level >= levels) return;
  const int compared = min(count, COMPARED_VIEWS);
  float sums[9] = {0};
  float squares = 0;
#pragma unroll 4
  for (int i = 0; i < compared; ++i) {
    const View view = views[i * count / compared];
    const int2 shift = convert_int2_rte((first + level * step) * (float2)(view.u, view.v));
    const int2 at = clamp(patch_middle(patch, size) - shift, (int2)0, size - 1);
    UNROLL
    for (int k = 0; k < 9; ++k) {
      const float detail =
          (packed[packed_index(view.index, size.x, size.y, at + (int2)(k % 3, k / 3) - 1)].x & 0xffff) - 512.0f;
      sums[k] += detail;
      squares += detail * detail;
    }
  }
  float common = -squares;
  UNROLL
  for (int k = 0; k < 9; ++k) common += sums[k] * sums[k];
  if (common > LEAST_COHERENCE * (compared - 1) * squares) atomic_or(coherent + patch, 1);
}

// One group finds the roughness up to which each band's pixels are noise.
GROUP_KERNEL void find_noise(global const SOURCE* restrict source, global const View* restrict views, int2 size,
                             global const float2* restrict scale, global const int* restrict coherent, int patches,
                             global float4* restrict limits) {
  local float4 scratch[GROUP];
  source += (size_t)views[0].source * size.x * size.y * CHANNELS;
  float4 counted = 0;
  float4 noisy = 0;
  float4 logarithms = 0;
  FOR_GROUP (patch, patches) {
    float4 shares;
    const float roughness = roughness_at(source, size, patch_middle(patch, size), *scale, &shares);
    if (!(roughness > 0)) continue;
    counted += shares;
    noisy += coherent[patch] ? 0 : shares;
    logarithms += coherent[patch] ? 0 : shares * log(roughness);
  }
  counted = group_sum(counted, scratch);
  noisy = group_sum(noisy, scratch);
  const float4 noise = exp(group_sum(logarithms, scratch) / noisy);
  if (get_local_id(0) == 0)
    *limits =
        select((float4)0, NOISE_MARGIN * noise, noisy > NOISY_SHARE * counted + 2 && noise > LEAST_NOISE * LEAST_NOISE);
}

// Mixes into a pixel's fields those of the view as a binomial filter of five taps leaves it.
INLINE uint2 smoothed(uint2 own, float share, global const SOURCE* view, int2 size, int2 at, float2 scaling) {
  // The filter, and the same for the sum of a pixel and its two neighbours.
  const float2 taps[4] = {(float2)(6, 14), (float2)(4, 11), (float2)(1, 5), (float2)(0, 1)};
  float4 sum = 0;
  for (int y = -3; y <= 3; ++y) {
    UNROLL
    for (int x = -3; x <= 3; ++x) {
      const float3 colour = scaled_colour(view, size, at + (int2)(x, y), scaling);
      const float2 weights = taps[abs(x)] * taps[abs(y)] / 256;
      sum += (float4)(weights.x * colour, (9 * weights.x - weights.y) * dot(colour, 1.0f / 12));
    }
  }
  if (isnan(sum.w)) return own;
  sum.w = 512 + clamp(sum.w / 8, -MOST_DETAIL, MOST_DETAIL) * DETAIL_STEPS;
  const float4 sharp = convert_float4((uint4)(own.y & 0xffff, own >> 16, own.x & 0xffff));
  const uint4 fields = min(convert_uint4_sat_rte(mix(sharp, sum, share)), (uint4)1023);
  return fields.wx | fields.yz << 16;
}

// A work-item has a column of SMOOTHED_ROWS, so that clean views cost few of them.
kernel void smooth_views(global const SOURCE* restrict source, global const View* restrict views, int2 size,
                         global const float2* restrict scale, global const float4* restrict limits,
                         global uint2* restrict packed) {
  const int x = get_global_id(0) - MARGIN;
  const int top = get_global_id(1) * SMOOTHED_ROWS - MARGIN;
  if (x >= size.x + MARGIN || !any(*limits > 0)) return;
  source += (size_t)views[get_global_id(2)].source * size.x * size.y * CHANNELS;
  for (int y = top; y < min(top + SMOOTHED_ROWS, size.y + MARGIN); ++y) {
    float4 shares;
    // The sweep counts on a margin that is the same all the way out.
    const int2 at = clamp((int2)(x, y), (int2)-1, size);
    const float roughness = roughness_at(source, size, at, *scale, &shares);
    const float share = 2 - roughness / dot(*limits, shares);
    const size_t i = packed_index(get_global_id(2), size.x, size.y, (int2)(x, y));
    if (share > 0) packed[i] = smoothed(packed[i], fmin(share, 1.0f), source, size, at, *scale);
  }
}

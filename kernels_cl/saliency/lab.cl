// From pictures to the levels of whitened Lab channels. PARTS groups share a frame, and each leaves its part of a
// statistic for the next kernel to combine. The second axis of the work is the frame.
#include "common/reduce.cl"
#include "saliency/picture.cl"

#define FRAME get_global_id(1)
#define OWN_PART (FRAME * PARTS + group_index(0))
// Added to each variance, so that a channel of noise alone is not stretched. Lab runs over 255 levels.
#define LEAST_VARIANCE 50

// The highest values, and the negatives of the lowest.
INLINE void leave_extremes(float4 high, float4 negated_low, global float8* extremes, local float4* scratch) {
  const float8 both = (float8)(group_max(high, scratch), group_max(negated_low, scratch));
  if (get_local_id(0) == 0) extremes[OWN_PART] = both;
}

INLINE float8 extremes_of_frame(global const float8* extremes, local float4* scratch) {
  float8 both = -INFINITY;
  FOR_GROUP (part, PARTS) both = fmax(both, extremes[FRAME * PARTS + part]);
  return (float8)(group_max(both.lo, scratch), -group_max(both.hi, scratch));
}

GROUP_KERNEL void shrink(global const SOURCE* restrict pictures, Size picture, Size size,
                         global float4* restrict pixels, global float8* restrict extremes) {
  local float4 scratch[GROUP];
  float4 high = 0, negated_low = 0;
  FOR_GRID (i, count_of(size), PARTS) {
    const float4 colour = (float4)(shrunk(pictures + FRAME * count_of(picture) * CHANNELS, picture, size, i), 0);
    pixels[FRAME * count_of(size) + i] = colour;
    high = fmax(high, colour), negated_low = fmax(negated_low, -colour);
  }
  leave_extremes(high, negated_low, extremes, scratch);
}

INLINE float3 lab_of(float3 srgb) {
  const float3 light = srgb > 0.04045f ? powr((srgb + 0.055f) / 1.055f, (float3)2.4f) : srgb / 12.92f;
  const float3 xyz = light.x * (float3)(0.433953f, 0.212671f, 0.017758f) +
                     light.y * (float3)(0.376219f, 0.715160f, 0.109477f) +
                     light.z * (float3)(0.189828f, 0.072169f, 0.872765f);
  const float3 root = xyz > 0.008856f ? cbrt(xyz) : 7.787f * xyz + 16.0f / 116;
  return (float3)(2.55f * (116 * root.y - 66), 500 * (root.x - root.y), 200 * (root.y - root.z));
}

// The brightest value is white, so that the scale of the data does not matter. Lightness is centred on 0.
GROUP_KERNEL void to_lab(global float4* restrict pixels, int count, global const float8* restrict extremes,
                         global float4* restrict moments) {
  local float4 scratch[GROUP];
  const float8 range = extremes_of_frame(extremes, scratch);
  const float black = fmin(fmin(range.s4, range.s5), range.s6),
              span = fmax(fmax(fmax(range.s0, range.s1), range.s2) - black, FLT_MIN);
  float4 sums[3] = {0, 0, 0};
  pixels += FRAME * count;
  FOR_GRID (i, count, PARTS) {
    const float4 lab = (float4)(lab_of((pixels[i].xyz - black) / span), 255 * (pixels[i].w / span));
    pixels[i] = lab;
    sums[0] += lab, sums[1] += lab * lab, sums[2] += lab * lab.yzxw;
  }
  for (int k = 0; k < 3; ++k) {
    const float4 mean = group_sum(sums[k], scratch) / (float)count;
    if (get_local_id(0) == 0) moments[3 * OWN_PART + k] = mean;
  }
}

typedef struct {
  float3 x, y, z;
} Matrix;

INLINE float3 row_times(float3 row, Matrix m) { return row.x * m.x + row.y * m.y + row.z * m.z; }
INLINE Matrix times(Matrix a, Matrix b) { return (Matrix){row_times(a.x, b), row_times(a.y, b), row_times(a.z, b)}; }
// factor m + diagonal I
INLINE Matrix affine(Matrix m, float factor, float diagonal) {
  return (Matrix){factor * m.x + (float3)(diagonal, 0, 0), factor * m.y + (float3)(0, diagonal, 0),
                  factor * m.z + (float3)(0, 0, diagonal)};
}

// By the iteration of Newton and Schulz.
INLINE Matrix inverse_root(Matrix m) {
  const float trace = m.x.x + m.y.y + m.z.z;
  Matrix root = affine(m, 1 / trace, 0), inverse = affine(m, 0, 1);
  for (int i = 0; i < 14; ++i) {
    const Matrix step = affine(times(inverse, root), -0.5f, 1.5f);
    root = times(root, step), inverse = times(step, inverse);
  }
  return affine(inverse, rsqrt(trace), 0);
}

// The symmetric whitening leaves each channel as near as can be to L, a or b.
GROUP_KERNEL void whiten(global float4* restrict pixels, int count, global const float4* restrict moments,
                         global float8* restrict extremes) {
  local float4 scratch[GROUP];
  float3 means[3];
  for (int k = 0; k < 3; ++k) {
    float4 sum = 0;
    FOR_GROUP (part, PARTS) sum += moments[3 * (FRAME * PARTS + part) + k];
    means[k] = group_sum(sum, scratch).xyz;
  }
  const float3 own = means[1] - means[0] * means[0] + LEAST_VARIANCE, next = means[2] - means[0] * means[0].yzx;
  local Matrix whitening;
  if (get_local_id(0) == 0)
    whitening = inverse_root(
        (Matrix){(float3)(own.x, next.x, next.z), (float3)(next.x, own.y, next.y), (float3)(next.z, next.y, own.z)});
  barrier(CLK_LOCAL_MEM_FENCE);
  float4 high = -INFINITY, negated_low = -INFINITY;
  pixels += FRAME * count;
  FOR_GRID (i, count, PARTS) {
    const float4 white = (float4)(row_times(pixels[i].xyz, whitening), pixels[i].w);
    pixels[i] = white;
    high = fmax(high, white), negated_low = fmax(negated_low, -white);
  }
  leave_extremes(high, negated_low, extremes, scratch);
}

// A level is how many of 32 even thresholds a value exceeds. Rows are padded to whole words of 32 pixels.
GROUP_KERNEL void quantise(global const float4* restrict pixels, Size size, global const float8* restrict extremes,
                           int channels, global uchar* restrict levels) {
  local float4 scratch[GROUP];
  const float8 range = extremes_of_frame(extremes, scratch);
  const float4 gain = 32 / fmax(range.lo - range.hi, (float4)(1, 1, 1, 255));
  const int pitch = (size.width + 31) / 32 * 32, plane = pitch * size.height;
  levels += FRAME * channels * plane;
  FOR_GRID (i, plane, PARTS) {
    const uchar4 level = convert_uchar4_sat_rte(
        gain * (pixels[FRAME * count_of(size) + i / pitch * size.width + min(i % pitch, size.width - 1)] - range.hi));
    levels[i] = level.x, levels[plane + i] = level.y, levels[2 * plane + i] = level.z;
    if (channels == 4) levels[3 * plane + i] = level.w;
  }
}

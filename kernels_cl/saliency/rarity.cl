// The odd one out. Colour and orientation at two scales are whitened over the picture, so that what many items share
// shrinks, and what one alone has stays large. The last axis of the work is the frame.
#include "common/reduce.cl"
#include "saliency/size.cl"

#define POINT_SPACING 3
#define FEATURES 12
// In points.
#define FINE_SIGMA 1.5f
#define COARSE_SIGMA 3.0f
#define LAST_SIGMA 2.0f
// Added to each variance. The colours' own are 1.
#define LEAST_VARIANCE 1e-4f
// A peak counts once it is this far above all others, as a share of its height, and at most with this weight.
#define LEAST_LEAD 0.35f
#define MOST_WEIGHT 16

INLINE float3 colour_of(global const float4* pixels, Size size, int2 at) {
  at = clamp(at, (int2)0, sides_of(size) - 1);
  return pixels[at.y * size.width + at.x].xyz;
}

// The colour, and the structure tensor over the root of its trace, which makes it linear in contrast.
kernel void describe_points(global const float4* restrict pixels, Size size, Size points,
                            global float8* restrict features) {
  const int2 point = (int2)(get_global_id(0), get_global_id(1));
  if (any(point >= sides_of(points))) return;
  pixels += get_global_id(2) * count_of(size);
  float8 sum = 0;
  for (int k = 0; k < 9; ++k) {
    const int2 at = POINT_SPACING * point + (int2)(k % 3, k / 3) - 1;
    float3 across = 0, down = 0;
    UNROLL
    for (int i = -1; i <= 1; ++i) {
      across += (2 - i * i) / 8.0f *
                (colour_of(pixels, size, at + (int2)(1, i)) - colour_of(pixels, size, at + (int2)(-1, i)));
      down += (2 - i * i) / 8.0f *
              (colour_of(pixels, size, at + (int2)(i, 1)) - colour_of(pixels, size, at + (int2)(i, -1)));
    }
    const float3 tensor =
        (float3)(dot(across, across) + dot(down, down), dot(across, across) - dot(down, down), 2 * dot(across, down));
    sum += (float8)(colour_of(pixels, size, at) / 9, tensor * rsqrt(tensor.x + 1e-6f) / 3, 0, 0);
  }
  features[(get_global_id(2) * points.height + point.y) * points.width + point.x] = sum;
}

INLINE float bell(int distance, float sigma) {
  return native_exp(distance * distance * (-0.5f / (sigma * sigma))) * (0.39894f / sigma);
}

// Along rows from the features, and then along columns from that. A point gets the fine scale and the coarse one.
kernel void blur_features(global const float8* restrict from, Size points, int down, global float8* restrict to) {
  const int2 point = (int2)(get_global_id(0), get_global_id(1));
  if (any(point >= sides_of(points))) return;
  const size_t first = get_global_id(2) * count_of(points);
  float8 fine = 0, coarse = 0;
  UNROLL
  for (int k = -9; k <= 9; ++k) {
    const int2 at = clamp(point + k * (int2)(1 - down, down), (int2)0, sides_of(points) - 1);
    const size_t i = (first + at.y * points.width + at.x) << down;
    fine += bell(k, FINE_SIGMA) * from[i];
    coarse += bell(k, COARSE_SIGMA) * from[i + down];
  }
  to += 2 * (first + point.y * points.width + point.x);
  to[0] = fine;
  to[1] = coarse;
}

// With a 1 after them.
INLINE float16 features_of(global const float8* both) {
  return (float16)(both[0].s012, both[0].s345, both[1].s012, both[1].s345, 1, 0, 0, 0);
}

// A group leaves the means of one feature's products with all of them. They are taken about the first point's, to spare
// the precision.
GROUP_KERNEL void multiply_features(global const float8* restrict blurred, int count,
                                    global float16* restrict products) {
  local float4 scratch[GROUP];
  const int own = group_index(0);
  blurred += 2 * get_global_id(1) * count;
  float16 base = features_of(blurred), sums = 0;
  base.sc = 0;
  FOR_GROUP (i, count) {
    const int at = 16 * i + own / 6 * 8 + own % 6;
    sums += (((global const float*)blurred)[at] - ((global const float*)blurred)[at - 16 * i]) *
            (features_of(blurred + 2 * i) - base);
  }
  const float16 total = (float16)(group_sum(sums.s0123, scratch), group_sum(sums.s4567, scratch),
                                  group_sum(sums.s89ab, scratch), group_sum(sums.scdef, scratch));
  if (get_local_id(0) == 0) products[get_global_id(1) * FEATURES + own] = total / count;
}

// Mahalanobis's squared distance from the picture's mean, by Cholesky's factor.
GROUP_KERNEL void measure_rarity(global const float8* restrict blurred, int count,
                                 global const float* restrict products, global float* restrict distances) {
  local float factor[FEATURES][FEATURES];
  products += get_global_id(1) * FEATURES * 16;
  blurred += 2 * get_global_id(1) * count;
  for (int column = 0; column < FEATURES; ++column) {
    FOR_GROUP (row, FEATURES) {
      float sum = products[16 * row + column] - products[16 * row + FEATURES] * products[16 * column + FEATURES];
      for (int k = 0; k < column; ++k) sum -= factor[row][k] * factor[column][k] / factor[k][k];
      if (row >= column)
        factor[row][column] = row == column ? fmax(sum, 0.0f) + LEAST_VARIANCE + 1e-5f * products[17 * row] : sum;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  const int i = get_global_id(0);
  if (i >= count) return;
  float offsets[16];
  vstore16(features_of(blurred + 2 * i) - features_of(blurred), 0, offsets);
  float distance = 0;
  UNROLL
  for (int row = 0; row < FEATURES; ++row) {
    float left = offsets[row] - products[16 * row + FEATURES];
    UNROLL
    for (int k = 0; k < FEATURES; ++k) left -= k < row ? factor[row][k] * offsets[k] : 0;
    offsets[row] = left / factor[row][row];
    distance += left * offsets[row];
  }
  distances[get_global_id(1) * count + i] = distance;
}

kernel void blur_rarity(global const float* restrict distances, Size points, global float* restrict rarity) {
  const int2 point = (int2)(get_global_id(0), get_global_id(1));
  if (any(point >= sides_of(points))) return;
  const size_t first = get_global_id(2) * count_of(points);
  float sum = 0;
  for (int y = -5; y <= 5; ++y) {
    UNROLL
    for (int x = -5; x <= 5; ++x) {
      const int2 at = clamp(point + (int2)(x, y), (int2)0, sides_of(points) - 1);
      sum += bell(x, LAST_SIGMA) * bell(y, LAST_SIGMA) * distances[first + at.y * points.width + at.x];
    }
  }
  rarity[first + point.y * points.width + point.x] = sum;
}

// A photograph has many rare places, and then the map is all but 0. A group has one frame.
GROUP_KERNEL void weigh_rarity(global float* rarity, Size points) {
  local float4 scratch[GROUP];
  rarity += group_index(0) * count_of(points);
  float top = -1, rival = 0;
  int peak = 0;
  FOR_GROUP (i, count_of(points)) {
    peak = rarity[i] > top ? i : peak;
    top = fmax(top, rarity[i]);
  }
  peak = best_index(top, peak, scratch);
  top = fmax(group_max(top, scratch).x, FLT_MIN);
  FOR_GROUP (i, count_of(points)) {
    const float2 away = (float2)(i % points.width - peak % points.width, i / points.width - peak / points.width);
    if (7 * length(away) > min(points.width, points.height)) rival = fmax(rival, rarity[i]);
  }
  const float lead = fdim(1 - group_max(rival, scratch).x / top, LEAST_LEAD) / (1 - LEAST_LEAD);
  // What stands out by less than the least variance is nothing.
  FOR_GROUP (i, count_of(points)) rarity[i] *= MOST_WEIGHT * lead * lead / fmax(top, 1.0f);
}

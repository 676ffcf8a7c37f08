// Depth from focus: the plane of a stack (P, H, W, CHANNELS) in which a pixel's surroundings are sharpest.
#include "common/sample.cl"

// Of a plane without any detail, against the penalties of aggregation.
#define BLANK_COST 60
// A place is the halo of an edge if its surroundings have only this share of their best detail in its own best plane.
#define SURELY_HALO 0.15f
#define NO_HALO 0.4f
// Against the detail of the place itself.
#define SURROUNDINGS_WEIGHT 0.6f

INLINE float difference(global const SOURCE* plane, int a, int b) {
  float sum = 0;
  for (int c = 0; c < CHANNELS; ++c)
    sum += fabs((float)plane[(size_t)a * CHANNELS + c] - plane[(size_t)b * CHANNELS + c]);
  return isfinite(sum) ? sum : 0;
}

// The largest colour difference between a pixel and one of its window.
kernel void measure_contrast(global const SOURCE* restrict stack, int width, int height, int reach,
                             global float* restrict measures) {
  const int x = get_global_id(0), y = get_global_id(1);
  const size_t first = get_global_id(2) * width * height;
  if (x >= width || y >= height) return;
  float most = 0;
  for (int j = max(y - reach, 0); j <= min(y + reach, height - 1); ++j) {
    for (int i = max(x - reach, 0); i <= min(x + reach, width - 1); ++i)
      most = fmax(most, difference(stack + first * CHANNELS, y * width + x, j * width + i));
  }
  measures[first + y * width + x] = most;
}

kernel void measure_differences(global const SOURCE* restrict stack, int width, int height, int reach,
                                global float* restrict measures) {
  const int x = get_global_id(0), y = get_global_id(1), i = y * width + x;
  const size_t first = get_global_id(2) * width * height;
  if (x >= width || y >= height) return;
  measures[first + i] = difference(stack + first * CHANNELS, i, i + (x + 1 < width)) +
                        difference(stack + first * CHANNELS, i, i + (y + 1 < height) * width);
}

// A Gaussian whose sigma is half the reach, in steps along one axis.
kernel void weigh_along(global const float* restrict measures, int width, int height, int reach, int2 axis,
                        global float* restrict sums) {
  const int x = get_global_id(0), y = get_global_id(1);
  if (x >= width || y >= height) return;
  const Picture plane = picture_of(measures, width, height, get_global_id(2));
  float2 sum = 0;
  for (int k = -reach; k <= reach; ++k)
    sum += exp(-2.0f * k * k / (reach * reach)) * (float2)(pixel_at(plane, x + k * axis.x, y + k * axis.y), 1);
  sums[get_global_id(2) * width * height + y * width + x] = sum.x / sum.y;
}

// Blur spreads an edge's differences, and keeps their sum but not that of their squares.
kernel void square_measures(global const float* restrict measures, int pixels, global float* restrict squares) {
  const size_t i = get_global_id(1) * pixels + get_global_id(0);
  if (get_global_id(0) < pixels) squares[i] = measures[i] * measures[i];
}

// Where a place has no texture, or only the halo of an edge, its wider surroundings decide. Texture keeps its own
// depth.
kernel void add_surroundings(global const float* restrict wider, int pixels, int planes,
                             global float* restrict measures) {
  const int i = get_global_id(0);
  if (i >= pixels) return;
  float peak = -1;
  float beside_peak = 0;
  float most = FLT_MIN;
  for (size_t plane = 0; plane < planes; ++plane) {
    const float own = measures[plane * pixels + i];
    const float around = wider[plane * pixels + i];
    if (own > peak) beside_peak = around;
    peak = fmax(peak, own);
    most = fmax(most, around);
  }
  const float weight = SURROUNDINGS_WEIGHT * rsqrt(most) * (1 - smoothstep(SURELY_HALO, NO_HALO, beside_peak / most));
  for (size_t plane = 0; plane < planes; ++plane) measures[plane * pixels + i] += weight * wider[plane * pixels + i];
}

// A plane's cost is how far its measure falls short of the pixel's best.
kernel void rate_planes(global const float* restrict measures, int width, int pixels, int4 tile, int planes, int stride,
                        global uchar* restrict costs) {
  const int x = get_global_id(0), y = get_global_id(1);
  if (x >= tile.z || y >= tile.w) return;
  measures += (tile.y + y) * width + tile.x + x;
  float most = FLT_MIN;
  for (size_t plane = 0; plane < planes; ++plane) most = fmax(most, measures[plane * pixels]);
  for (size_t plane = 0; plane < stride; ++plane)
    costs[(size_t)(y * tile.z + x) * stride + plane] =
        plane < planes ? convert_int_rte(BLANK_COST * (1 - measures[plane * pixels] / most)) : 180;
}

// With `aggregated`, the disparity and the confidence are there already.
kernel void pick_planes(global const float* restrict measures, global const SOURCE* restrict stack, int pixels,
                        int planes, float first, float step, int aggregated, global float* restrict disparity,
                        global float* restrict picture, global float* restrict confidence) {
  const int i = get_global_id(0);
  if (i >= pixels) return;
  size_t best = 0;
  float most = 0, sum = 0;
  // The plane that lacks this pixel might have been the sharpest.
  bool known = true;
  for (size_t plane = 0; plane < planes; ++plane) {
    const float measure = measures[plane * pixels + i];
    if (measure > most) best = plane;
    most = fmax(most, measure);
    sum += measure;
    for (int c = 0; c < CHANNELS; ++c) known &= isfinite((float)stack[(plane * pixels + i) * CHANNELS + c]);
  }
  if (aggregated) best = step == 0 ? 0 : clamp(convert_int_rte((disparity[i] - first) / step), 0, planes - 1);
  if (!aggregated || !known) {
    disparity[i] = known ? first + step * best : NAN;
    if (confidence) confidence[i] = known && most > 0 ? 1 - sum / planes / most : 0;
  }
  for (int c = 0; picture && c < CHANNELS; ++c) picture[i * CHANNELS + c] = stack[(best * pixels + i) * CHANNELS + c];
}

// The last fraction of a pixel. Each pixel asks for the step that best aligns the pictures' slopes along its row, at
// its own disparity, so that a slanted surface is not distorted. Neighbours on one surface then pool their wishes.
#include "common/base.cl"

// Every device must give the same bits.
#pragma OPENCL FP_CONTRACT OFF

// Steps are in 256ths of a pixel.
#define PIXEL 256
#define REACH 5
// Neighbours whose disparities differ by more lie on another surface, unless they lie in line with the pixel on a slope
// that is no steeper than this.
#define SAME_SURFACE (5 * PIXEL / 4)
#define STEEPEST (3 * PIXEL / 4)
// The weight of a pixel without texture, which asks to stay; that of one with the best is 128 more.
#define LEAST_WEIGHT 4

INLINE int wish_of(int step, int weight) { return step * 65536 + weight; }
INLINE int step_of(int wish) { return wish >> 16; }
INLINE int weight_of(int wish) { return wish & 0xffff; }

// The slope and the curvature at a place `t` beyond the middle of eight bytes, by Catmull and Rom's cubic.
INLINE float2 derivatives(float8 bytes, float t) {
  const float4 slopes = (bytes.s3456 - bytes.s1234) * 0.5f;
  const float4 curvatures = (bytes.s4567 - 2 * bytes.s2345 + bytes.s0123) * 0.25f;
  const float4 weights =
      0.5f *
      ((((float4)(-1, 3, -3, 1) * t + (float4)(2, -5, 4, -1)) * t + (float4)(-1, 0, 1, 0)) * t + (float4)(0, 2, 0, 0));
  const float4 slope = slopes * weights;
  const float4 curvature = curvatures * weights;
  return (float2)(slope.x + slope.y + slope.z + slope.w, curvature.x + curvature.y + curvature.z + curvature.w);
}

// A byte of 0 is a missing pixel. Rows have zeros after their ends.
kernel void wish_steps(global const uchar* restrict left, global const uchar* restrict right, int pitch,
                       global const float* restrict disparity, int width, int height, global int* restrict wishes) {
  const int x = get_global_id(0);
  const int y = get_global_id(1);
  if (x >= width || y >= height) return;
  const float place = x - disparity[y * width + x];
  int wish = wish_of(0, LEAST_WEIGHT);
  if (x >= 2 && place >= 3 && place < width) {
    global const uchar* own = left + y * pitch + x;
    const float4 beside = (float4)(own[-2], own[-1], own[1], own[2]);
    const float8 other = convert_float8(vload8(0, right + y * pitch + (int)place - 3));
    const float2 seen = derivatives(other, place - floor(place));
    const float misfit = seen.x - (beside.z - beside.y) * 0.5f;
    const float curvature = (seen.y + (beside.x + beside.w - 2 * own[0]) * 0.25f) * 0.5f;
    // Like a census bit, a pixel counts about the same whatever its contrast, and little where it does not fit.
    const float trust = 128 / (1 + misfit * misfit + curvature * curvature);
    const float weight = trust * curvature * curvature + LEAST_WEIGHT;
    const float4 lows = fmin(fmin(other.lo, other.hi), beside);
    if (fmin(fmin(lows.x, lows.y), fmin(lows.z, lows.w)) > 0)
      wish = wish_of((int)rint(PIXEL * trust * misfit * curvature / weight), (int)weight);
  }
  wishes[y * width + x] = wish;
}

// What the pixels about one ask of it, along a line with `before` pixels before it and `after` after.
INLINE int pooled(global const float* restrict disparity, global const int* restrict wishes, int stride, int before,
                  int after) {
  int total = (REACH + 1) * weight_of(wishes[0]);
  int moment = total * step_of(wishes[0]);
  // At the picture's edge, neighbours on one side alone would shift a slope.
  const int reach = min(before, after);
  UNROLL
  for (int k = 1; k <= REACH; ++k) {
    const int at = min(k, reach) * stride;
    const float2 rises = PIXEL * ((float2)(disparity[-at], disparity[at]) - disparity[0]);
    const int in_line = -(fabs(rises.x + rises.y) < SAME_SURFACE);
    const int2 counts = fabs(rises) < SAME_SURFACE || (fabs(rises) < (float)(k * STEEPEST) && in_line);
    const int2 both = (int2)(wishes[-at], wishes[at]);
    const int2 weights = counts ? (REACH + 1 - k) * (both & 0xffff) : 0;
    const int2 moments = weights * ((both >> 16) + convert_int2(counts ? rises : 0));
    moment += moments.x + moments.y;
    total += weights.x + weights.y;
  }
  return wish_of((int)rint((float)moment / max(total, 1)), total / 4);
}

kernel void pool_rows(global const float* restrict disparity, global const int* restrict wishes, int width, int height,
                      global int* restrict row_wishes) {
  const int x = get_global_id(0);
  const int y = get_global_id(1);
  const int i = y * width + x;
  if (x < width && y < height) row_wishes[i] = pooled(disparity + i, wishes + i, 1, x, width - 1 - x);
}

kernel void pool_columns(global const float* restrict disparity, global const int* restrict row_wishes, int width,
                         int height, float2 range, global float* restrict polished) {
  const int x = get_global_id(0);
  const int y = get_global_id(1);
  const int i = y * width + x;
  if (x >= width || y >= height) return;
  const int step = clamp(step_of(pooled(disparity + i, row_wishes + i, width, y, height - 1 - y)), -PIXEL, PIXEL);
  polished[i] = isnan(disparity[i]) ? NAN : clamp(disparity[i] + step * (1.0f / PIXEL), range.x, range.y);
}

// Registers a picture to the last result. A result's pixel p shows the picture at turn(p - middle) + middle + shift +
// warp(p), where the pose has the turn and the shift, and the warp is known at the middles of patches.
#include "common/complex.cl"
#include "common/reduce.cl"
#include "common/sample.cl"

#define REACH 4
#define SPAN (2 * REACH + 1)
#define LOBES 3
#define LEAST_CORRELATION 0.3f
// Unlike pictures reach this by chance in few patches.
#define SURE_CORRELATION 0.65f

typedef struct {
  float angle, x, y;
  // The share of the matches that are sure, and the rms of the warp.
  float matched, warp;
} Pose;

// Patches of `side` cells, half a side apart, in a picture of `size` cells of `cell` pixels.
typedef struct {
  int2 size, count;
  int cell, side;
} Grid;

INLINE Grid grid_of(int2 pixels, int cell, int side) {
  const Grid grid = {pixels / cell, max(2 * (pixels / cell) / side - 1, (int2)1), cell, side};
  return grid;
}

INLINE int2 corner_of(Grid grid, int2 patch) {
  return (grid.size - (grid.count + 1) * grid.side / 2) / 2 + patch * grid.side / 2;
}

INLINE float2 middle_of(Grid grid, int index) {
  const int2 corner = corner_of(grid, (int2)(index % grid.count.x, index / grid.count.x));
  return convert_float2(corner + grid.side / 2) * grid.cell - 0.5f;
}

INLINE float2 posed(Pose pose, int2 pixels, float2 place) {
  const float2 middle = convert_float2(pixels - 1) / 2;
  return times(place - middle, phasor(pose.angle * M_1_PI_F / 2)) + middle + (float2)(pose.x, pose.y);
}

// The grey of a square of pixels, as the pose places them; NaN outside the picture.
kernel void reduce_posed(global const float* picture, int2 pixels, int channels, global const Pose* pose, int cell,
                         global float* reduced) {
  const int2 at = (int2)(get_global_id(0), get_global_id(1)), size = pixels / cell;
  if (any(at >= size)) return;
  const Pose none = {0};
  float sum = 0;
  for (int i = 0; i < cell * cell; ++i) {
    const float2 place = posed(pose ? *pose : none, pixels, convert_float2(at * cell + (int2)(i % cell, i / cell)));
    if (any(place < -0.5f || place > convert_float2(pixels) - 0.5f)) sum = NAN;
    for (int k = 0; k < 4; ++k) {
      const int2 pixel = clamp(convert_int2_sat_rtn(place) + (int2)(k % 2, k / 2), (int2)0, pixels - 1);
      for (int c = 0; c < channels; ++c)
        sum += corner_weight(place - floor(place), k) * picture[(pixel.y * pixels.x + pixel.x) * channels + c];
    }
  }
  reduced[at.y * size.x + at.x] = sum / (cell * cell * channels);
}

// Over the cells that both have. It is 0 if those are under half.
INLINE float correlation_at(Picture last, Picture moved, int2 corner, int side, int2 lag) {
  float4 sums = 0;
  float2 base = NAN;
  float product = 0, count = 0;
  for (int i = 0; i < side * side; ++i) {
    const int2 at = corner + (int2)(i % side, i / side);
    const float2 both = (float2)(pixel_at(last, at.x, at.y), pixel_at(moved, at.x + lag.x, at.y + lag.y));
    if (!is_inside(moved, at.x + lag.x, at.y + lag.y) || !isfinite(both.x + both.y)) continue;
    base = count == 0 ? both : base;
    sums += (float4)(both - base, (both - base) * (both - base));
    product += (both.x - base.x) * (both.y - base.y);
    ++count;
  }
  const float2 spreads = sqrt(sums.zw - sums.xy * sums.xy / count);
  const float correlation = (product - sums.x * sums.y / count) / spreads.x / spreads.y;
  return 2 * count > side * side && isfinite(correlation) ? correlation : 0;
}

// Each patch's shift in pixels, its weight and its correlation. `moved` has been posed already.
GROUP_KERNEL void match_patches(global const float* last, global const float* moved, int2 pixels, int cell, int side,
                                global float4* matches) {
  local float4 scratch[GROUP];
  local float scores[SPAN * SPAN];
  const Grid grid = grid_of(pixels, cell, side);
  const int2 corner = corner_of(grid, (int2)(group_index(0) % grid.count.x, group_index(0) / grid.count.x));
  float top = -INFINITY;
  int best = 0;
  FOR_GROUP (i, SPAN * SPAN) {
    scores[i] =
        correlation_at(picture_of(last, grid.size.x, grid.size.y, 0), picture_of(moved, grid.size.x, grid.size.y, 0),
                       corner, side, (int2)(i % SPAN, i / SPAN) - REACH);
    best = scores[i] > top ? i : best;
    top = fmax(top, scores[i]);
  }
  best = best_index(top, best, scratch);
  if (get_local_id(0) != 0) return;
  const int2 lag = (int2)(best % SPAN, best / SPAN) - REACH;
  float4 match = 0;
  if (all(abs(lag) < REACH) && scores[best] > LEAST_CORRELATION) {
    const float2 before = (float2)(scores[best - 1], scores[best - SPAN]),
                 after = (float2)(scores[best + 1], scores[best + SPAN]);
    const float2 bend = fmax(2 * scores[best] - before - after, FLT_MIN);
    // A peak is as sure as it is high, and sharp in its blunter direction.
    match.xyz = (float3)(cell * (convert_float2(lag) + (after - before) / (2 * bend)),
                         fmin(bend.x, bend.y) / (1.05f - scores[best]));
    match.w = scores[best];
  }
  matches[group_index(0)] = match;
}

// Adds to the pose what the matches have in common, and leaves them the rest. Those that stray count ever less.
GROUP_KERNEL void fit_pose(global float4* matches, int2 pixels, int cell, int side, global Pose* pose) {
  local float4 scratch[GROUP];
  const Grid grid = grid_of(pixels, cell, side);
  const int count = grid.count.x * grid.count.y;
  const float2 middle = convert_float2(pixels - 1) / 2;
  float2 shift = 0;
  float angle = 0;
  for (int pass = 0; pass < 6; ++pass) {
    float4 means = 0, turns = 0;
    FOR_GROUP (i, count) {
      const float2 arm = middle_of(grid, i) - middle, off = matches[i].xy - shift - angle * times_i(arm);
      const float weight = sqrt(matches[i].z) / (1 + (pass ? dot(off, off) / (cell * cell + 1) : 0));
      means += weight * (float4)(arm, matches[i].xy);
      turns += weight * (float4)(dot(times_i(arm), matches[i].xy), dot(arm, arm), 1, 0);
    }
    turns = group_sum(turns, scratch);
    means = group_sum(means, scratch) / fmax(turns.z, FLT_MIN);
    turns /= fmax(turns.z, FLT_MIN);
    angle = (turns.x - dot(times_i(means.xy), means.zw)) / (turns.y - dot(means.xy, means.xy) + cell * cell);
    shift = means.zw - angle * times_i(means.xy);
  }
  const Pose before = *pose;
  float4 sums = 0;
  FOR_GROUP (i, count) {
    const float4 match = matches[i] - (float4)(shift + angle * times_i(middle_of(grid, i) - middle), 0, 0);
    matches[i] = match;
    sums += (float4)(match.w > SURE_CORRELATION, match.z * dot(match.xy, match.xy), match.z, match.z > 0);
  }
  sums = group_sum(sums, scratch);
  shift = times(shift, phasor(before.angle * M_1_PI_F / 2));
  const Pose after = {before.angle + angle, before.x + shift.x, before.y + shift.y, sums.x / fmax(sums.w, 1.0f),
                      sqrt(sums.y / fmax(sums.z, FLT_MIN))};
  barrier(CLK_GLOBAL_MEM_FENCE);
  if (get_local_id(0) == 0) *pose = after;
}

// The mean of the matches around a place. Where they are unsure, it falls to nothing.
INLINE float2 warp_at(global const float4* matches, Grid grid, float2 place) {
  const float2 way = (place - middle_of(grid, 0)) / (grid.side / 2);
  float3 sum = (float3)(0, 0, 0.02f);
  for (int k = 0; k < 16; ++k) {
    const int2 patch = convert_int2_sat_rtn(way) + (int2)(k % 4, k / 4) - 1;
    if (any(patch < 0 || patch >= grid.count)) continue;
    const float4 match = matches[patch.y * grid.count.x + patch.x];
    const float2 near = fmax(1 - pown((way - convert_float2(patch)) / 1.5f, 2), 0.0f);
    sum += pown(near.x * near.y, 3) * sqrt(match.z) * (float3)(match.xy, 1);
  }
  return sum.xy / sum.z;
}

INLINE float lanczos(float distance) {
  return fabs(distance) < 1e-4f ? 1 : sinpi(distance) * sinpi(distance / LOBES) * LOBES / pown(M_PI_F * distance, 2);
}

// With a `share` of the warp. What the picture does not cover is NaN.
kernel void warp_picture(global const float* picture, int2 pixels, int channels, global const Pose* pose,
                         global const float4* matches, int side, float share, global float* result) {
  const int2 at = (int2)(get_global_id(0), get_global_id(1));
  if (any(at >= pixels)) return;
  const float2 own = convert_float2(at);
  const float2 place = posed(*pose, pixels, own + share * warp_at(matches, grid_of(pixels, 1, side), own));
  const int2 corner = convert_int2_sat_rtn(place) + 1 - LOBES;
  float across[2 * LOBES];
  float down[2 * LOBES];
  for (int i = 0; i < 2 * LOBES; ++i) {
    across[i] = lanczos(place.x - corner.x - i);
    down[i] = lanczos(place.y - corner.y - i);
  }
  for (int c = 0; c < channels; ++c) {
    float2 sum = 0;
    for (int i = 0; i < 4 * LOBES * LOBES; ++i) {
      const int2 step = (int2)(i % (2 * LOBES), i / (2 * LOBES)), pixel = clamp(corner + step, (int2)0, pixels - 1);
      sum += across[step.x] * down[step.y] * (float2)(picture[(pixel.y * pixels.x + pixel.x) * channels + c], 1);
    }
    result[(at.y * pixels.x + at.x) * channels + c] =
        any(place < -0.5f || place > convert_float2(pixels) - 0.5f) ? NAN : sum.x / sum.y;
  }
}

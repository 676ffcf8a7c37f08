#include "common/volume.cl"

#define SIDE 5
#define LIKE_COLOURS 15.0f

INLINE float summed(const PathSums* paths, size_t at) {
  int sum = 0;
  UNROLL
  for (int path = 0; path < PATHS; ++path) sum += ((global const uchar*)paths[path])[at];
  return sum;
}

// Each pixel's disparity, between levels, and how far it leads the best of those further than `apart` levels from it.
GROUP_KERNEL void pick_levels(PATH_VOLUMES(global const uint4* restrict), int runs, Rect tile, Rect core, int width,
                              float first, float step, int levels, int apart, global float2* restrict picks) {
  local int shared[2][LANE_WORDS] __attribute__((aligned(16)));
  const PathSums paths[] = PATH_LIST;
  const Seat seat = take_seat(runs, shared);
  const int column = group_index(0) * seat.group_pixels + seat.pixel;
  const int x = core.x + min(column, core.width - 1), y = core.y + get_global_id(1);
  const size_t pixel = (y - tile.y) * tile.width + x - tile.x;
  int16 keys[CHUNKS], lows = INT_MAX;
  for (int i = 0; i < seat.chunks; ++i) lows = min(lows, keys[i] = keys_of(paths, pixel, runs, seat.lane * CHUNKS + i));
  const int key = least_of_lanes(least_int(lows), seat, shared[0]);
  const int level = min(key & 0xffff, levels - 1);
  const float best = key >> 16;
  const float rival = rival_sum(keys, level, apart, seat, shared[1]);
  if (seat.lane > 0 || seat.pixel == seat.group_pixels || column >= core.width) return;
  const float before = summed(paths, pixel * 16 * runs + max(level - 1, 0));
  const float after = summed(paths, pixel * 16 * runs + min(level + 1, levels - 1));
  const float fraction =
      level == 0 || level == levels - 1 ? 0 : (before - after) / fmax(2 * (fmax(before, after) - best), 1.0f);
  picks[y * width + x] = (float2)(first + step * (level + fraction), (rival - best) / fmax(rival, 1.0f));
}

// A median weighted by likeness of colour and by confidence, and then the mean of the values near it.
kernel void smooth_disparity(global const float2* restrict picks, global const float4* restrict colours, int width,
                             int height, float step, global float* restrict disparity,
                             global float* restrict confidence) {
  const int x = get_global_id(0), y = get_global_id(1);
  if (x >= width || y >= height) return;
  float values[SIDE * SIDE], weights[SIDE * SIDE], total = 0, low = INFINITY, high = -INFINITY;
  UNROLL
  for (int k = 0; k < SIDE * SIDE; ++k) {
    const int i = clamp(y + k / SIDE - SIDE / 2, 0, height - 1) * width + clamp(x + k % SIDE - SIDE / 2, 0, width - 1);
    values[k] = picks[i].x;
    total += weights[k] = (picks[i].y + 0.01f) * exp(-dot(fabs(colours[i] - colours[y * width + x]), 1) / LIKE_COLOURS);
    low = fmin(low, values[k]);
    high = fmax(high, values[k]);
  }
  // Rounding may keep the ends from ever meeting.
  for (int round = 0; round < 16 && high - low > step / 2; ++round) {
    const float middle = (low + high) / 2;
    float below = 0;
    UNROLL
    for (int k = 0; k < SIDE * SIDE; ++k) below += values[k] <= middle ? weights[k] : 0;
    if (2 * below >= total) high = middle;
    if (2 * below < total) low = middle;
  }
  float2 sum = 0;
  UNROLL
  for (int k = 0; k < SIDE * SIDE; ++k)
    sum += fabs(values[k] - low) < 1.5f * step ? weights[k] * (float2)(values[k], 1) : 0;
  disparity[y * width + x] = sum.y > 0 ? sum.x / sum.y : low;
  if (confidence) confidence[y * width + x] = picks[y * width + x].y * sum.y / total;
}

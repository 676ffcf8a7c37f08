// The best level of each left pixel, and from the same sums that of each right one.
#include "common/volume.cl"
#include "common/window.cl"
#include "stereo/fraction.cl"

// A gap after every 16 keys puts those of a pixel's lanes into different banks of local memory.
#define SLOT(i) ((i) + (GROUP > 1) * (i) / 16)

// A group has SEGMENT pixels of a row of the core. A winner's upper half says how far it leads its rivals, up to 255.
// The fractions are found here too, while other groups wait for their sums to load. No level reaches RANGE.
GROUP_KERNEL void find_winners(PATH_VOLUMES(global const uint4* restrict), int runs, Rect tile, Rect core,
                               global const ulong* restrict left, global const ulong* restrict right, int width,
                               int height, int lowest, int levels, global const ulong* restrict windows, int pitch,
                               global int* restrict best_levels, global int* right_keys,
                               global float* restrict disparity, global float* restrict confidence) {
  local int shared[2][LANE_WORDS] __attribute__((aligned(16))), seen[SLOT(SEGMENT + RANGE)], winners[SEGMENT];
  const PathSums paths[] = PATH_LIST;
  const int start = core.x + group_index(0) * SEGMENT;
  const int y = core.y + group_index(1);
  const int end = min(start + SEGMENT, core.x + core.width);
  if (WINDOWED) runs = WINDOW_RUNS;
  const int seen_pixels = SEGMENT + (WINDOWED ? RANGE : 16 * runs);
  FOR_GROUP (i, SLOT(seen_pixels)) seen[i] = INT_MAX;
  const Seat seat = take_seat(runs, shared);
  for (int first = start; first < end; first += seat.group_pixels) {
    const int x = min(first + seat.pixel, end - 1);
    int16 keys[CHUNKS], lows = INT_MAX;
    for (int i = 0; i < seat.chunks; ++i) {
      const int chunk = seat.lane * CHUNKS + i;
      const int run = WINDOWED ? run_in(window_at(windows, pitch, x, y), chunk) : chunk;
      keys[i] = keys_of(paths, (y - tile.y) * tile.width + x - tile.x, runs, chunk) + 16 * (run - chunk);
      lows = min(lows, keys[i]);
      const uint from = end - 1 - x;
      local int* slots = seen + SLOT(16) * run;
#if GROUP == 1
      vstore16(min(vload16(0, slots + from), keys[i]), 0, slots + from);
#else
      int each[16];
      vstore16(keys[i], 0, each);
      UNROLL
      for (int k = 0; k < 16; ++k) atomic_min(slots + SLOT(from + k), each[k]);
#endif
    }
    const int best = least_of_lanes(least_int(lows), seat, shared[0]);
    const int rival = rival_sum(keys, best & 0xffff, 1, seat, shared[1]);
    if (seat.lane == 0 && seat.pixel < min(end - first, seat.group_pixels)) {
      winners[x - start] =
          (255 * (rival - (best >> 16)) + rival - 1) / max(rival, 1) * (rival > 0) << 16 | (best & 0xffff);
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  FOR_GROUP (i, seen_pixels) {
    const int x = end - 1 - i - lowest;
    if (x >= 0 && x < width && seen[SLOT(i)] < INT_MAX) atomic_min(right_keys + y * width + x, seen[SLOT(i)]);
  }
  FOR_GROUP (k, end - start) {
    const int x = start + k, i = y * width + x, level = winners[k] & 0xffff, margin = winners[k] >> 16,
              d = lowest + level;
    const bool found =
        x - d >= 0 && x - d < width && level < levels && margin > 0 && !((left[i] | right[i - d]) & MISSING);
    const float2 fit = found ? fraction_at(left, right, x, y, d, width, height) : 0;
    best_levels[i] = found ? level : -1;
    disparity[i] = lowest + clamp(level + fit.x, 0.0f, levels - 1.0f);
    confidence[i] = sqrt(margin / 255.0f * fit.y);
  }
}

// Keeps the winners that the right picture agrees with.
kernel void check_winners(global const int* restrict best_levels, global const int* restrict right_keys, int count,
                          int lowest, global float* restrict disparity, global float* restrict confidence) {
  const int i = get_global_id(0);
  if (i >= count) return;
  const int level = best_levels[i];
  if (level < 0 || abs((right_keys[i - lowest - level] & 0xffff) - level) > 1) disparity[i] = NAN, confidence[i] = 0;
}

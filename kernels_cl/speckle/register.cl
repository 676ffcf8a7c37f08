// How far pictures without a background have moved against a reference, by correlation at every `stride`th pixel.
#include "common/reduce.cl"
#include "speckle/layout.cl"

// `pictures` has the reference at `*chosen`, unless there is a separate one.
kernel void correlate(global const float* pictures, global const float* reference, global const Selection* chosen,
                      int2 size, int stride, int2 reach, global float* scores) {
  const int2 span = 2 * reach + 1, lag = (int2)(get_global_id(0) % span.x, get_global_id(0) / span.x) - reach;
  if (lag.y > reach.y) return;
  if (!reference) reference = pictures + (size_t)chosen->best * size.x * size.y;
  pictures += get_global_id(1) * size.x * size.y;
  float sum = 0;
  for (int y = stride / 2; y < size.y; y += stride) {
    if (y + lag.y < 0 || y + lag.y >= size.y) continue;
    for (int x = stride / 2; x < size.x; x += stride)
      sum +=
          (uint)(x + lag.x) < (uint)size.x ? reference[y * size.x + x] * pictures[(y + lag.y) * size.x + x + lag.x] : 0;
  }
  scores[get_global_id(1) * span.x * span.y + get_global_id(0)] = sum;
}

// Each picture's shift, its normalised correlation there, and whether that is at the end of the search.
GROUP_KERNEL void find_shifts(global const float* pictures, global const float* reference,
                              global const Selection* chosen, int2 size, int stride, int2 reach,
                              global const float* scores, global float4* shifts) {
  local float4 scratch[GROUP];
  const int2 span = 2 * reach + 1;
  if (!reference) reference = pictures + (size_t)chosen->best * size.x * size.y;
  pictures += group_index(0) * size.x * size.y, scores += group_index(0) * span.x * span.y;
  float4 energies = 0;
  FOR_GROUP (i, size.x * size.y) energies.xy += pown((float2)(reference[i], pictures[i]), 2);
  energies = group_sum(energies, scratch) / (stride * stride);
  float top = -INFINITY;
  int at = 0;
  FOR_GROUP (i, span.x * span.y) {
    if (scores[i] > top) at = i, top = scores[i];
  }
  at = max(best_index(top, at, scratch), 0);
  const int2 lag = (int2)(at % span.x, at / span.x) - reach;
  const bool at_end = abs(lag.x) == reach.x || abs(lag.y) == reach.y;
  float2 shift = convert_float2(lag);
  if (!at_end) {
    const float2 before = (float2)(scores[at - 1], scores[at - span.x]),
                 after = (float2)(scores[at + 1], scores[at + span.x]);
    shift += (after - before) / fmax(2 * (2 * scores[at] - before - after), FLT_MIN);
  }
  if (get_local_id(0) == 0)
    shifts[group_index(0)] = (float4)(shift, scores[at] * rsqrt(energies.x) * rsqrt(energies.y), at_end ? 1 : 0);
}

// A weak match is more likely chance than motion.
INLINE bool is_match(float4 shift) { return shift.z > 0.35f; }

// From blocks to pixels, about the mean of the frames in use.
GROUP_KERNEL void shift_slots(global const float4* shifts, global const Selection* selection, global Slot* slots) {
  local float4 scratch[GROUP];
  float4 sums = 0;
  FOR_GROUP (i, selection->used)
    sums.xyz += is_match(shifts[slots[i].frame]) ? (float3)(shifts[slots[i].frame].xy, 1) : 0;
  sums = group_sum(sums, scratch);
  FOR_GROUP (i, selection->used) {
    const float4 found = shifts[slots[i].frame];
    const int2 shift = is_match(found) ? convert_int2_rte(BLOCK * (found.xy - sums.xy / sums.z)) : 0;
    slots[i].x = shift.x, slots[i].y = shift.y, slots[i].lost = is_match(found) && found.w > 0;
  }
}

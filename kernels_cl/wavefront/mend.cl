// A spot is lost if it has under a `share` of the light that is usual in its frame. It takes its neighbours' mean
// shift.
#include "common/reduce.cl"
#include "wavefront/records.cl"

// `neighbours` has eight windows or -1 for each. After the shifts come flags of each lost and each saturated spot.
// `by_cell` may get the shifts too.
GROUP_KERNEL void mend_spots(global const float4* restrict readings, global const Window* restrict windows,
                             global const int* restrict neighbours, int count, float share, int flags_at,
                             global float2* restrict shifts, global float2* restrict by_cell) {
  local float4 scratch[GROUP];
  const int i = get_global_id(0);
  const float4 own = readings[min(i, count - 1)];
  const float4 sample = readings[(int)((2 * get_local_id(0) + 1.0f) / (2 * GROUP) * count)];
  const float4 usual = group_sum(sample.z > 0 ? (float4)(sample.xyz, 1) : 0, scratch);
  if (i >= count) return;
  const float least = share * usual.z / fmax(usual.w, 1.0f);
  const bool lost = !(own.z > least);
  float3 sum = (float3)(own.xy, 1);
  if (lost) {
    // The frame's tilt serves where all neighbours are lost too.
    sum = 1e-4f * (float3)(usual.xy / fmax(usual.w, 1.0f), 1);
    for (int k = 0; k < 8; ++k) {
      const int other = neighbours[8 * i + k];
      if (other >= 0 && readings[other].z > least) sum += (float3)(readings[other].xy, 1);
    }
  }
  const float2 shift = lost ? sum.xy / sum.z : own.xy;
  shifts[i] = shift;
  shifts[flags_at + i] = lost ? (float2)(1, 0) : (float2)(0, own.w);
  if (by_cell) by_cell[windows[i].cell] = shift;
}

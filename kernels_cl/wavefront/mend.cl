#include "wavefront/lost.cl"
#include "wavefront/records.cl"

// After the shifts come flags of each lost and each saturated spot. `by_cell` may get the shifts too.
GROUP_KERNEL void mend_spots(global const float4* restrict readings, global const Window* restrict windows,
                             global const int* restrict neighbours, int count, float share, int flags_at,
                             global float2* restrict shifts, global float2* restrict by_cell) {
  local float4 scratch[GROUP];
  const int i = get_global_id(0);
  const float4 own = readings[min(i, count - 1)];
  const float3 usual = usual_reading(readings, count, share, scratch);
  if (i >= count) return;
  const float4 spot = mended(i, own, usual, readings, neighbours);
  shifts[i] = spot.xy;
  shifts[flags_at + i] = spot.zw;
  if (by_cell) by_cell[windows[i].cell] = spot.xy;
}

#include "common/reduce.cl"

#define HAS_WEIGHT (CHANNELS == 2 || CHANNELS == 4)

// A group adds up the light, the weight and the number of the pixels that have values, in one part of a view.
GROUP_KERNEL void meter_views(global const SOURCE* restrict views, int pixels, int each, int parts,
                              global float4* sums) {
  local float4 scratch[GROUP];
  const int part = group_index(0), view = get_global_id(1);
  views += ((size_t)view * pixels + part * each) * CHANNELS;
  float4 sum = 0;
  FOR_GROUP (i, min(each, pixels - part * each)) {
    float light = 0;
    for (int c = 0; c < CHANNELS - HAS_WEIGHT; ++c) light += fabs((float)views[i * CHANNELS + c]);
    const float weight = HAS_WEIGHT ? fmax((float)views[i * CHANNELS + CHANNELS - 1], 0.0f) : 0;
    if (isfinite(light + weight)) sum += (float4)(light, weight, 1, 0);
  }
  sum = group_sum(sum, scratch);
  if (get_local_id(0) == 0) sums[view * parts + part] += sum;
}

// A spot is lost if it has under a share of the light that is usual in its frame. It takes its neighbours' mean shift.
#include "common/reduce.cl"

#define SAMPLED_SPOTS 64

// The frame's tilt, and the signal up to which a spot is lost. All must call.
INLINE float3 usual_reading(global const float4* readings, int count, float share, local float4* scratch) {
  float4 sums = 0;
  FOR_GROUP (i, SAMPLED_SPOTS) {
    const float4 sample = readings[(int)((2 * i + 1.0f) / (2 * SAMPLED_SPOTS) * count)];
    sums += sample.z > 0 ? (float4)(sample.xyz, 1) : 0;
  }
  sums = group_sum(sums, scratch);
  return (float3)(sums.xy, share * sums.z) / fmax(sums.w, 1.0f);
}

// The shift of window i, whose reading is `own`, and whether its spot is lost and whether saturated. `neighbours` has
// eight windows or -1 for each.
INLINE float4 mended(int i, float4 own, float3 usual, global const float4* readings, global const int* neighbours) {
  if (own.z > usual.z) return (float4)(own.xy, 0, own.w);
  // The frame's tilt serves where all neighbours are lost too.
  float3 sum = 1e-4f * (float3)(usual.xy, 1);
#pragma unroll 1
  for (int k = 0; k < 8; ++k) {
    const int other = neighbours[8 * i + k];
    if (other >= 0 && readings[other].z > usual.z) sum += (float3)(readings[other].xy, 1);
  }
  return (float4)(sum.xy / sum.z, 1, 0);
}

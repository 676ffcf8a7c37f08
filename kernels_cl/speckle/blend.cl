// Keeps each frequency as far as the halves of the burst agree on it: from masking first, and the rest from the stack.
#include "common/reduce.cl"
#include "speckle/agreement.cl"

#define CHANCE_OF_MASKING 0.3f
#define CHANCE_OF_STACK 0.5f

// The frames' rms over their stack's, around a bin. The stack needs no more than that times masking's gain. This holds
// back what a codec carries from frame to frame, which is far more coherent than light.
INLINE float headroom_at(global const float4* stacks, global const float4* moments, Band band, int2 k) {
  float2 sums = 0;
  for (int i = 0; i < 25; ++i) {
    const int2 near = clamp(k + (int2)(i % 5, i / 5) - 2, (int2)(-band.reach), (int2)band.reach);
    const int at = band_index(band, near.y < 0 ? -near : near);
    const float2 stack = (stacks[at].xy + stacks[at].zw) / 2;
    // Each bin counts alike, or else the stronger and more coherent ones on the inside would decide.
    if (squared(near) > 0 && moments[at].z > 0) sums += (float2)(1, dot(stack, stack) / moments[at].z);
  }
  return sqrt(sums.x / fmax(sums.y, FLT_MIN));
}

// `restored` gets what masking and the stack give, and `means` the aligned mean and the headroom. Without `masked`, it
// is all the stack's.
GROUP_KERNEL void blend_spectra(global const float2* masked, global const float4* masked_halves,
                                global const float4* stacks, global const float4* moments, Band band, int limit,
                                global Tile* tiles, int first_tile, global float4* restored, global float4* means) {
  local float4 scratch[GROUP];
  const int size = band_size(band), first = group_index(0) * size, index = first_tile + group_index(0);
  float4 kept = 0;
  FOR_GROUP (i, size) {
    const int2 k = band_bin(band, i);
    float4 both = 0;
    float headroom = 0;
    if (is_upper(k) && squared(k) > 0 && squared(k) <= limit) {
      const float masking = masked ? trust_in(agreement_at(masked_halves + first, band, k), CHANCE_OF_MASKING) : 0;
      const float stacking = trust_in(agreement_at(stacks + first, band, k), CHANCE_OF_STACK);
      both.xy = masked ? masking * masked[first + i] : 0;
      both.zw = (1 - masking) * stacking * (stacks[first + i].xy + stacks[first + i].zw) / 2;
      headroom = stacking > 0 ? headroom_at(stacks + first, moments + first, band, k) : 0;
      kept.xy += (float2)(masking, stacking);
    }
    restored[(size_t)index * size + i] = both;
    means[(size_t)index * size + i] = (float4)(moments[first + i].xy, headroom, 0);
  }
  kept = group_sum(kept, scratch);
  if (get_local_id(0) != 0) return;
  tiles[index].masked_bins = kept.x;
  tiles[index].stacked_bins = kept.y;
}

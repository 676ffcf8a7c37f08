// How far two independent estimates of a spectrum agree around a bin, and what that says of their mean.
#include "speckle/layout.cl"

#define AGREEMENT_REACH 3

// `halves` has both estimates of each bin. The result is their correlation.
INLINE float agreement_at(global const float4* halves, Band band, int2 k) {
  float2 sums = 0;
  for (int y = k.y - AGREEMENT_REACH; y <= min(k.y + AGREEMENT_REACH, band.reach); ++y) {
    const int sign = y < 0 ? -1 : 1;
    for (int x = max(k.x - AGREEMENT_REACH, -band.reach); x <= min(k.x + AGREEMENT_REACH, band.reach); ++x) {
      const float4 both = halves[band_index(band, sign * (int2)(x, y))];
      sums += (float2)(2 * dot(both.xy, both.zw), dot(both, both));
    }
  }
  return sums.y > 0 ? sums.x / sums.y : 0;
}

// Wiener's factor for the mean of the two. Up to `chance`, a correlation is taken for none.
INLINE float trust_in(float agreement, float chance) {
  const float beyond = fmax(agreement - chance, 0.0f) / (1 - chance);
  return 2 * beyond / (1 + beyond);
}

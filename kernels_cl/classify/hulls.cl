// The class in whose hull a pixel lies deepest. The numbers are rows of eight: the margin; and for each class, from its
// index on, its centre with the depth there, and its facets.
#include "classify/pixels.cl"

// Their loads overlap, since no test comes between them.
#define FACETS_AT_ONCE 8

// A facet is its normal and its offset from the class's centre.
INLINE float depth_within(float8 facet, const float* offsets) {
  const float normal[6] = {facet.s0, facet.s1, facet.s2, facet.s3, facet.s4, facet.s5};
  float depth = facet.s6;
  for (int k = 0; k < USED; ++k) depth -= normal[k] * offsets[k];
  return depth;
}

INLINE int decide(const float* features, global const float* restrict numbers, global const int* restrict indices,
                  bool rates, float* confidence, global float* shares, local const Box* box) {
  global const float8* rows = (global const float8*)numbers;
  int best = UNCLASSED;
  float deepest = -numbers[0];
  for (int c = 0; c < CLASSES; ++c) {
    float offsets[USED], depth = INFINITY;
    for (int k = 0; k < USED; ++k) offsets[k] = features[k] - numbers[8 * indices[c] + k];
    const int last = indices[c + 1] - 1;
    for (int f = indices[c] + 1; f <= last && depth >= deepest; f += FACETS_AT_ONCE) {
      for (int j = 0; j < FACETS_AT_ONCE; ++j) depth = fmin(depth, depth_within(rows[min(f + j, last)], offsets));
    }
    if (depth > deepest || (depth == deepest && best == UNCLASSED)) best = c, deepest = depth;
  }
  *confidence = best == UNCLASSED || deepest < 0 ? 0 : fmin(deepest / rows[indices[best]].s6, 1.0f);
  if (SHARES && best != UNCLASSED) shares[best] = 1;
  return best;
}

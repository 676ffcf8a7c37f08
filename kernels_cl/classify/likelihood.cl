// The likeliest of Gaussian classes. Each has its mean, the lower triangle that whitens it, and the logarithm of its
// peak.
#include "classify/pixels.cl"

INLINE int decide(const float* features, global const float* restrict numbers, global const int* restrict indices,
                  bool rates, float* confidence, global float* shares, local const Box* box) {
  int best = 0;
  float highest = -FLT_MAX, odds = 0;
  for (int c = 0; c < CLASSES; ++c) {
    float offsets[USED], squares = 0;
    for (int k = 0; k < USED; ++k) offsets[k] = features[k] - *numbers++;
    for (int row = 0; row < USED; ++row) {
      float white = 0;
      for (int k = 0; k <= row; ++k) white += *numbers++ * offsets[k];
      squares += white * white;
    }
    const float score = fmax(*numbers++ - squares / 2, -FLT_MAX);
    if (SHARES) shares[c] = score;
    // The sum of the likelihoods so far, over the highest.
    if (rates) odds = score > highest ? 1 + odds * exp(highest - score) : odds + exp(score - highest);
    if (score > highest) best = c, highest = score;
  }
  *confidence = 1 / odds;
  for (int c = 0; c < (SHARES ? CLASSES : 0); ++c) shares[c] = exp(shares[c] - highest) / odds;
  return best;
}

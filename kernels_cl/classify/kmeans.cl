// The nearest centre. After the centres comes a factor that keeps squares within range.
#include "classify/pixels.cl"

INLINE int decide(const float* features, global const float* restrict numbers, global const int* restrict indices,
                  bool rates, float* confidence, global float* shares, local const Box* box) {
  int best = 0;
  float nearest = INFINITY, second = INFINITY;
  for (int c = 0; c < CLASSES; ++c) {
    float squares = 0;
    for (int k = 0; k < USED; ++k) {
      const float offset = (features[k] - numbers[c * USED + k]) * numbers[CLASSES * USED];
      squares += offset * offset;
    }
    second = fmin(second, fmax(nearest, squares));
    if (squares < nearest) best = c, nearest = squares;
  }
  *confidence = fmax(1 - sqrt(nearest / second), 0.0f);
  if (SHARES) shares[best] = 1;
  return best;
}

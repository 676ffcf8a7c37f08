// A pixel's features are the USED bands. With TAKES_MISSING, those without data are NaN.
#include "hull/pixels.cl"

constant int used[USED] = USED_BANDS;

// A few features or votes stay in registers, if no variable indexes them.
#define FEW 8

// Says whether the pixel has enough data for a class.
INLINE bool load_features(global const SOURCE* restrict pixel, float* features) {
  int known = 0;
  bool finite = true;
  for (int k = 0; k < USED; ++k) {
    features[k] = TAKES_MISSING && !KNOWN(used[k]) ? NAN : pixel[used[k]];
    known += KNOWN(used[k]);
    finite &= isfinite(features[k]);
  }
  return !IS_CLEAR && (finite || TAKES_MISSING) && known >= LEAST_KNOWN;
}

INLINE float feature_at(const float* features, int index) {
  if (USED > FEW) return features[index];
  float value = features[0];
  // Conditionals would become a switch on ten bits, which Oclgrind runs wrongly.
  UNROLL
  for (int k = 1; k < (USED > FEW ? 0 : USED); ++k) value = select(value, features[k], index == k);
  return value;
}

// Reading the burst, with dark and flat correction. An unusable pixel is not finite.
#include "speckle/layout.cl"

typedef struct {
  global const SOURCE* values;
  global const float2* correction;
  Slab slab;
} Frame;

INLINE Frame frame_of(global const SOURCE* burst, global const float2* correction, Slab slab, int index) {
  const Frame frame = {burst + (size_t)index * slab.rows * slab.width, correction, slab};
  return frame;
}

INLINE float raw_at(Frame frame, int x, int y) {
  return frame.values[(y - frame.slab.first_row) * frame.slab.width + x];
}

INLINE float corrected_at(Frame frame, int x, int y) {
  if (!CORRECTED) return raw_at(frame, x, y);
  const float2 correction = frame.correction[y * frame.slab.width + x];
  return (raw_at(frame, x, y) - correction.x) * correction.y;
}

// A sharp hole would be restored as a strong feature, so it is filled from its rim and fades to `level` deep inside.
static float filled_at(Frame frame, int x, int y, float level) {
  const int farthest = 24;
  float2 sum = (float2)(level, 1) * 1e-3f;
  for (int k = 0; k < 4; ++k) {
    for (int distance = 1; distance < farthest; ++distance) {
      const int2 at = (int2)(x, y) + distance * (k < 2 ? (int2)(2 * k - 1, 0) : (int2)(0, 2 * k - 5));
      if (at.x < 0 || at.y < 0 || at.x >= frame.slab.width || at.y >= frame.slab.height) break;
      const float value = corrected_at(frame, at.x, at.y);
      if (!isfinite(value)) continue;
      sum += (float2)(value, 1) * pown(1.0f / distance - 1.0f / farthest, 2);
      break;
    }
  }
  return sum.x / sum.y;
}

INLINE float value_at(Frame frame, int x, int y, float level) {
  const float value = corrected_at(frame, x, y);
  return (CORRECTED || IS_FLOAT) && !isfinite(value) ? filled_at(frame, x, y, level) : value;
}

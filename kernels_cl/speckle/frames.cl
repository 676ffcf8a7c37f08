// Reading one channel of the burst, with dark and flat correction. An unusable pixel is not finite. The channel is
// CHANNEL of CHANNELS, or with BAYER, the mean of the 2 x 2 pixels' FIRST_SITE and SECOND_SITE.
#include "speckle/layout.cl"

typedef struct {
  global const SOURCE* values;
  global const float2* correction;
  Slab slab;
} Frame;

INLINE Frame frame_of(global const SOURCE* burst, global const float2* correction, Slab slab, int index, int shift) {
  slab.first_row = clamp(slab.first_row + (slab.follows ? shift : 0), 0, slab.height - slab.rows);
  const Frame frame = {burst + (size_t)index * slab.rows * slab.pitch * (BAYER + 1), correction, slab};
  return frame;
}

INLINE float site_at(Frame frame, int x, int y, int site, bool corrected) {
  const int row = clamp(y - frame.slab.first_row, 0, frame.slab.rows - 1);
  const int2 within = BAYER ? (int2)(2 * x + site % 2, site / 2) : (int2)(x, 0);
  const float value = frame.values[((BAYER + 1) * row + within.y) * frame.slab.pitch + within.x * CHANNELS + CHANNEL];
  if (!corrected) return value;
  const float2 correction = frame.correction[((BAYER + 1) * y + within.y) * (frame.slab.pitch / CHANNELS) + within.x];
  return (value - correction.x) * correction.y;
}

INLINE float raw_at(Frame frame, int x, int y) { return site_at(frame, x, y, FIRST_SITE, false); }

INLINE float corrected_at(Frame frame, int x, int y) {
  const float first = site_at(frame, x, y, FIRST_SITE, CORRECTED);
  return FIRST_SITE == SECOND_SITE ? first : (first + site_at(frame, x, y, SECOND_SITE, CORRECTED)) / 2;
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

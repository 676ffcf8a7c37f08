// Subtracts the dark frame, and removes hot pixels and cosmic rays.
#include "common/base.cl"

#define RING_REACH 8

typedef struct {
  global const SOURCE* values;
  global const float* dark;
  int2 size;
} Raw;

// Mirrored at the edge, where a repeated pixel would hide a spike.
INLINE float raw_at(Raw raw, int2 at) {
  at = clamp(min(max(at, -at), 2 * raw.size - 2 - at), (int2)0, raw.size - 1);
  const int i = at.y * raw.size.x + at.x;
  return raw.values[i] - (raw.dark ? raw.dark[i] : 0);
}

// Optics give every spot flanks. A spike has none: it stands far higher above its sides than they do above what lies
// beyond them.
INLINE bool is_spike(float top, float2 sides, float2 beyond, float ratio) {
  const float side = fmax(sides.x, sides.y);
  return top - side > ratio * fmax(side - fmin(beyond.x, beyond.y), 0.0f);
}

INLINE float despiked_along(Raw raw, int2 at, int2 step, int widest) {
  float v[7];
  UNROLL
  for (int i = 0; i < 7; ++i) v[i] = raw_at(raw, at + (i - 3) * step);
  if (!isfinite(v[3]) || (widest > 0 && is_spike(v[3], (float2)(v[2], v[4]), (float2)(v[1], v[5]), 5)))
    return (v[2] + v[4]) / 2;
  if (widest < 2) return v[3];
  if (is_spike(fmin(v[3], v[4]), (float2)(v[2], v[5]), (float2)(v[1], v[6]), 12)) return (2 * v[2] + v[5]) / 3;
  if (is_spike(fmin(v[3], v[2]), (float2)(v[4], v[1]), (float2)(v[5], v[0]), 12)) return (2 * v[4] + v[1]) / 3;
  return v[3];
}

// A diffraction ring can be as sharp as a spike, but is faint beside its spot.
INLINE bool is_ring(Raw raw, int2 at, float despiked) {
  float top = despiked;
  for (int i = -RING_REACH; i <= RING_REACH; ++i)
    top = fmax(top, fmax(raw_at(raw, at + (int2)(i, 0)), raw_at(raw, at + (int2)(0, i))));
  return raw_at(raw, at) - despiked < 0.04f * (top - despiked);
}

kernel void clean(global const SOURCE* frames, int first_frame, global const float* dark, int width, int height,
                  int widest, float gain, global float* cleaned) {
  const int2 at = (int2)(get_global_id(0), get_global_id(1));
  if (at.x >= width || at.y >= height) return;
  const Raw raw = {frames + (first_frame + get_global_id(2)) * height * width, dark, (int2)(width, height)};
  const float own = raw_at(raw, at);
  float value = widest == 0 && isfinite(own) ? own
                                             : fmin(despiked_along(raw, at, (int2)(1, 0), widest),
                                                    despiked_along(raw, at, (int2)(0, 1), widest));
  if (value < own && is_ring(raw, at, value)) value = own;
  cleaned[(get_global_id(2) * height + at.y) * width + at.x] = isfinite(value) ? gain * value : 0;
}

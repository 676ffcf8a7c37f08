// What another view sees of the middle one. A point at p with disparity d appears in it at p - d (u, v).
#include "common/sample.cl"

typedef struct {
  int source;
  float u, v;
} PlacedView;

// In the order of the disparities, and never 0, which stands for none.
INLINE uint key_of(float disparity) { return as_uint(disparity) ^ (signbit(disparity) ? 0xffffffff : 0x80000000); }
INLINE float disparity_of(uint key) { return key == 0 ? NAN : as_float(key ^ (key >> 31 ? 0x80000000 : 0xffffffff)); }

// The nearest point wins each pixel of each view.
kernel void splat_disparity(global const float* restrict disparity, int2 size, global const PlacedView* restrict views,
                            global uint* keys) {
  const int2 at = (int2)(get_global_id(0), get_global_id(1));
  if (at.x >= size.x || at.y >= size.y) return;
  const PlacedView view = views[get_global_id(2)];
  const float own = disparity[at.y * size.x + at.x];
  const int2 to = nearest_whole(convert_float2(at) - own * (float2)(view.u, view.v));
  if (!isnan(own) && all(to >= 0 && to < size))
    atomic_max(keys + (get_global_id(2) * size.y + to.y) * size.x + to.x, key_of(own));
}

INLINE float splatted_at(global const uint* keys, int2 size, int2 at) {
  return all(at >= 0 && at < size) ? disparity_of(keys[at.y * size.x + at.x]) : NAN;
}

// The disparity of what a view's pixel shows, or NaN if the middle view does not see that.
INLINE float seen_disparity(Picture disparity, global const uint* keys, int2 at, float2 place) {
  const int2 size = (int2)(disparity.width, disparity.height);
  // Disparities nearer together than this lie on one surface.
  const float alike = 1.5f / fmax(length(place), 1.0f);
  const float splatted = splatted_at(keys, size, at);
  float found = splatted;
  // Rounding leaves cracks in a surface that is stretched, through which the background may show.
  for (int k = 0; k < 4; ++k) {
    const int2 step = k == 3 ? (int2)(1, 0) : (int2)(k - 1, 1);
    const float2 sides = (float2)(splatted_at(keys, size, at + step), splatted_at(keys, size, at - step));
    if (fabs(sides.x - sides.y) < alike && !(found > fmin(sides.x, sides.y) - alike)) found = (sides.x + sides.y) / 2;
  }
  if (isnan(found)) return NAN;
  const float2 from = convert_float2(at) + found * place;
  float2 sum = 0;
  for (int k = 0; k < 4; ++k) {
    const float value = pixel_at(disparity, (int)floor(from.x) + k % 2, (int)floor(from.y) + k / 2);
    if (fabs(value - found) < alike / 2) sum += corner_weight(from - floor(from), k) * (float2)(value, 1);
  }
  // What looked like a crack is the corner of a hole, unless the middle view has that surface there.
  return sum.y > 0.1f ? sum.x / sum.y : splatted;
}

// Bicubic, in a picture (H, W, CHANNELS) that repeats its edge.
#define SAMPLE_CUBIC(values, size, place, sums)                                                            \
  do {                                                                                                     \
    float across[4];                                                                                       \
    float down[4];                                                                                         \
    vstore4(cubic_weights((place).x - floor((place).x)), 0, across);                                       \
    vstore4(cubic_weights((place).y - floor((place).y)), 0, down);                                         \
    for (int c = 0; c < CHANNELS; ++c) (sums)[c] = 0;                                                      \
    for (int k = 0; k < 16; ++k) {                                                                         \
      const int2 pixel = clamp(convert_int2_sat_rtn(place) + (int2)(k % 4, k / 4) - 1, (int2)0, (size)-1); \
      const float weight = across[k % 4] * down[k / 4];                                                    \
      for (int c = 0; c < CHANNELS && weight != 0; ++c)                                                    \
        (sums)[c] += weight * (values)[((size_t)pixel.y * (size).x + pixel.x) * CHANNELS + c];             \
    }                                                                                                      \
  } while (0)

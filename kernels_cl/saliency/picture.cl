// Pictures of CHANNELS values of SOURCE, in which floats may be missing.
#include "common/sample.cl"
#include "saliency/size.cl"

INLINE bool has_value(global const SOURCE* picture, size_t pixel) {
  const float3 colour = COLOUR_AT(picture, pixel, CHANNELS);
  return sizeof(SOURCE) < 4 || isfinite(colour.x + colour.y + colour.z);
}

INLINE float3 colour_at(global const SOURCE* picture, size_t pixel) {
  return has_value(picture, pixel) ? COLOUR_AT(picture, pixel, CHANNELS) : 0;
}

// The mean over the part of the picture that is pixel i at another size, which may be larger. NaN if all is missing.
INLINE float3 shrunk(global const SOURCE* picture, Size from, Size to, int i) {
  const float2 sides = convert_float2(sides_of(from)), scale = sides / convert_float2(sides_of(to));
  const float2 centre = ((float2)(i % to.width, i / to.width) + 0.5f) * scale, reach = fmax(scale, 1.0f) / 2;
  const float2 low = fmax(centre - reach, 0.0f), high = fmin(centre + reach, sides);
  float4 sum = 0;
  for (int y = (int)low.y; y < high.y; ++y) {
    for (int x = (int)low.x; x < high.x; ++x) {
      const float2 corner = (float2)(x, y), share = fmin(corner + 1, high) - fmax(corner, low);
      const size_t pixel = (size_t)y * from.width + x;
      sum += share.x * share.y * (float4)(colour_at(picture, pixel), has_value(picture, pixel));
    }
  }
  return sum.xyz / sum.w;
}

// Sampling a photograph of SOURCE values with CHANNELS bands.
#include "stereo/geometry.cl"

// Three bands from `band` on. The last band stands in for those beyond it.
INLINE float3 colour_at(global const SOURCE* picture, Window window, int band, int x, int y) {
  picture += ((size_t)clamp(y, 0, window.height - 1) * window.width + clamp(x, 0, window.width - 1)) * CHANNELS;
  const int3 bands = min((CHANNELS > 3 ? band : 0) + (int3)(0, 1, 2), (int3)(CHANNELS - 1));
  return (float3)(picture[bands.x], picture[bands.y], picture[bands.z]);
}

INLINE float3 cubic_colour(global const SOURCE* picture, Window window, int band, float2 place) {
  const float2 whole = floor(place);
  float across[4], down[4];
  vstore4(cubic_weights(place.x - whole.x), 0, across);
  vstore4(cubic_weights(place.y - whole.y), 0, down);
  float3 sum = 0;
  UNROLL
  for (int i = 0; i < 16; ++i)
    sum += across[i % 4] * down[i / 4] *
           colour_at(picture, window, band, (int)whole.x + i % 4 - 1, (int)whole.y + i / 4 - 1);
  return sum;
}

// The mean of `span` x `span` pixels, where those are too many to interpolate.
INLINE float3 colour_around(global const SOURCE* picture, Window window, int band, float2 place, int span) {
  if (span < 2) return cubic_colour(picture, window, band, place);
  const float2 first = place - span / 2.0f + 0.5f, whole = floor(first), part = first - whole;
  float3 sum = 0;
  for (int j = 0; j <= span; ++j) {
    for (int i = 0; i <= span; ++i) {
      const float weight = (i == 0      ? 1 - part.x
                            : i == span ? part.x
                                        : 1) *
                           (j == 0      ? 1 - part.y
                            : j == span ? part.y
                                        : 1);
      sum += weight * colour_at(picture, window, band, (int)whole.x + i, (int)whole.y + j);
    }
  }
  return sum / (span * span);
}

// At a place in the whole picture, where a sample stands for `span` of its pixels.
INLINE float3 colour_of(global const SOURCE* picture, Window window, int band, float2 pixel, float span, int border) {
  if (depth_in(window.picture_width, window.picture_height, pixel) <= border) return NAN;
  return colour_around(picture, window, band, (pixel - (float2)(window.left, window.top)) / window.stride,
                       (int)(span / window.stride + 0.25f));
}

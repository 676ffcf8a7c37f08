// Reading a picture at any place. Beyond its edge it repeats the nearest pixel.
#include "common/base.cl"

// A pixel of any type as RGB; fewer than three channels are grey.
#define COLOUR_AT(values, pixel, channels)                   \
  ((channels) < 3 ? (float3)((values)[(pixel) * (channels)]) \
                  : convert_float3(vload3(0, (values) + (pixel) * (channels))))

// The bilinear weight of corner (k % 2, k / 2) of a square, for a place `part` of the way across it.
INLINE float corner_weight(float2 part, int k) { return (k % 2 ? part.x : 1 - part.x) * (k / 2 ? part.y : 1 - part.y); }

typedef struct {
  global const float* values;
  int width, height;
} Picture;

INLINE Picture picture_of(global const float* stack, int width, int height, int index) {
  const Picture picture = {stack + (size_t)index * width * height, width, height};
  return picture;
}

INLINE bool is_inside(Picture picture, int x, int y) {
  return x >= 0 && y >= 0 && x < picture.width && y < picture.height;
}

INLINE float pixel_at(Picture picture, int x, int y) {
  return picture.values[clamp(y, 0, picture.height - 1) * picture.width + clamp(x, 0, picture.width - 1)];
}

INLINE float bilinear_at(Picture picture, float2 place) {
  const float2 whole = floor(place), part = place - whole;
  const int x = (int)whole.x, y = (int)whole.y;
  return mix(mix(pixel_at(picture, x, y), pixel_at(picture, x + 1, y), part.x),
             mix(pixel_at(picture, x, y + 1), pixel_at(picture, x + 1, y + 1), part.x), part.y);
}

// Catmull-Rom weights of the four samples around a place `t` beyond the second.
INLINE float4 cubic_weights(float t) {
  return 0.5f * ((((float4)(-1, 3, -3, 1) * t + (float4)(2, -5, 4, -1)) * t + (float4)(-1, 0, 1, 0)) * t +
                 (float4)(0, 2, 0, 0));
}

INLINE float cubic_along(Picture picture, int x, int y, float4 weights) {
  return dot(weights, (float4)(pixel_at(picture, x - 1, y), pixel_at(picture, x, y), pixel_at(picture, x + 1, y),
                               pixel_at(picture, x + 2, y)));
}

INLINE float bicubic_at(Picture picture, float2 place) {
  const float2 whole = floor(place);
  const int x = (int)whole.x, y = (int)whole.y;
  const float4 along = cubic_weights(place.x - whole.x);
  return dot(cubic_weights(place.y - whole.y),
             (float4)(cubic_along(picture, x, y - 1, along), cubic_along(picture, x, y, along),
                      cubic_along(picture, x, y + 1, along), cubic_along(picture, x, y + 2, along)));
}

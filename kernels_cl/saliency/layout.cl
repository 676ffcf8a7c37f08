// A pyramid is levels 2 to 8, one after another. Pixel i of level k lies at pixel 2^k i of the picture.
// There are two sheets of them: (intensity, red-green, blue-yellow, flicker), and the four orientations.
#include "saliency/picture.cl"

// At each of six scales: intensity, flicker, four of colour and four of orientation.
#define MAPS 60

INLINE int2 size_at(Size picture, int level) {
  return ((int2)(picture.width, picture.height) + (1 << level) - 1) >> level;
}
INLINE int count_at(Size picture, int level) { return size_at(picture, level).x * size_at(picture, level).y; }

// Level 9 gives the length of a pyramid.
INLINE int start_of(Size picture, int level) {
  int start = 0;
  UNROLL
  for (int k = 2; k < 9; ++k) start += k < level ? count_at(picture, k) : 0;
  return start;
}

INLINE float tap(int k) { return (k == 0 ? 6 : k * k == 1 ? 4 : 1) / 16.0f; }

// Pixel `at` of the next level.
INLINE float4 reduced(global const float4* level, int2 size, int2 at) {
  float4 sum = 0;
  UNROLL
  for (int k = 0; k < 25; ++k) {
    const int2 from = clamp(2 * at + (int2)(k % 5, k / 5) - 2, (int2)0, size - 1);
    sum += tap(k % 5 - 2) * tap(k / 5 - 2) * level[from.y * size.x + from.x];
  }
  return sum;
}

// The value at pixel `at` of a level that is `steps` finer.
INLINE float4 enlarged(global const float4* level, int2 size, int2 at, int steps) {
  const int2 first = min(at >> steps, size - 1), second = min(first + 1, size - 1);
  const float2 part = convert_float2(at & ((1 << steps) - 1)) * (1.0f / (1 << steps));
  return mix(mix(level[first.y * size.x + first.x], level[first.y * size.x + second.x], part.x),
             mix(level[second.y * size.x + first.x], level[second.y * size.x + second.x], part.x), part.y);
}

INLINE float brightness_of(global const float4* pyramids, Size picture, int frame) {
  float sum = 0;
  for (int i = start_of(picture, 8); i < start_of(picture, 9); ++i)
    sum += fabs(pyramids[(size_t)2 * frame * start_of(picture, 9) + i].x);
  return sum / count_at(picture, 8);
}

#include "common/random.cl"

enum { COLOUR, INTENSITY, ORIENTATION };

// One bar to a cell of `pitch` pixels, each a little off its cell's middle but for the target.
kernel void render_bars(int width, int height, int pitch, int2 target, int feature, uint seed, global uchar* picture) {
  const int x = get_global_id(0), y = get_global_id(1);
  if (x >= width || y >= height) return;
  const int2 cell = (int2)(x, y) / pitch;
  const bool odd = cell.x == target.x && cell.y == target.y;
  uint stream = random_stream(seed, cell.x, cell.y);
  const float2 wobble = odd ? 0 : (float2)(next_uniform(&stream), next_uniform(&stream)) - 0.5f;
  const float2 offset = (float2)(x, y) - pitch * (convert_float2(cell) + 0.5f + 0.25f * wobble);
  const float turn = (seed % 4 + 2 * (odd && feature == ORIENTATION)) / 4.0f;
  const float2 turned =
      fabs((float2)(dot(offset, (float2)(cospi(turn), sinpi(turn))), dot(offset, (float2)(-sinpi(turn), cospi(turn)))));
  const float cover = clamp(0.5f + fmin(0.33f * pitch - turned.x, 0.08f * pitch - turned.y), 0.0f, 1.0f);
  const float3 ink = feature == COLOUR ? (odd ? (float3)(230, 30, 30) : (float3)(30, 230, 30))
                                       : (float3)(feature == INTENSITY && !odd ? 110 : 230);
  stream = random_stream(seed + 1, x, y);
  vstore3(convert_uchar3_sat_rte(mix((float3)40, ink, cover) + 3 * next_normals(&stream).x), y * width + x, picture);
}

// Frames are convolved on a periodic canvas, with the scene mirrored into its margins.
#include "common/random.cl"
#include "common/reduce.cl"
#include "speckle/layout.cl"

// The distances to the two nearest of some points, one in each unit square, and a random number of the nearest.
INLINE float3 nearest_points(float2 place, uint seed) {
  float3 found = INFINITY;
  for (int i = 0; i < 9; ++i) {
    const int2 square = convert_int2_rtn(place) + (int2)(i % 3 - 1, i / 3 - 1);
    uint stream = random_stream(seed, square.x, square.y);
    const float x = next_uniform(&stream), y = next_uniform(&stream),
                away = distance(place, convert_float2(square) + (float2)(x, y));
    found = away < found.x ? (float3)(away, found.x, next_uniform(&stream))
                           : (float3)(found.x, fmin(found.y, away), found.z);
  }
  return found;
}

// Bright cells between dark lanes, with finer mottling and a few bright points in the lanes.
kernel void make_granulation(global float* scene, int width, int height, float granule, uint seed) {
  const int x = get_global_id(0), y = get_global_id(1);
  if (x >= width || y >= height) return;
  float2 place = (float2)(x, y) / granule;
  place += 0.3f * (float2)(nearest_points(1.3f * place, seed + 1).x, nearest_points(1.3f * place, seed + 2).x);
  const float3 cell = nearest_points(place, seed), speck = nearest_points(4 * place, seed + 3);
  const float inside = 1 - exp(-5 * (cell.y - cell.x));
  const float point = speck.z > 0.9f ? exp(-16 * speck.x * speck.x) * (1 - inside) : 0;
  scene[y * width + x] = 0.8f + inside * (0.25f + 0.15f * cell.z - 0.1f * speck.x) + 0.6f * point;
}

kernel void spread_scene(global const float* scene, int width, int height, int2 canvas, global float2* spread) {
  const int x = get_global_id(0), y = get_global_id(1);
  if (x < canvas.x && y < canvas.y)
    spread[y * canvas.x + x] =
        (float2)(scene[from_canvas(y, height, canvas.y) * width + from_canvas(x, width, canvas.x)], 0);
}

kernel void spread_point(global const float2* point, int side, int2 canvas, global float2* spread) {
  const int x = get_global_id(0), y = get_global_id(1);
  if (x >= canvas.x || y >= canvas.y) return;
  const int2 k = (int2)(signed_bin(x, canvas.x), signed_bin(y, canvas.y));
  spread[y * canvas.x + x] = all(abs(k) < side / 2) ? point[wrapped_index(k, side)] : 0;
}

// Scaled to a mean of `photons` on the canvas, and conjugated so that a forward transform inverts it.
kernel void multiply(global const float2* scene, global const float2* transfer, int count, float photons,
                     global float2* product) {
  const int i = get_global_id(0);
  if (i < count) product[i] = conjugate(times(scene[i] / scene[0].x, transfer[i] / transfer[0].x)) * photons;
}

// Each anchor's picture counts near its own place in the field.
kernel void blend(global const float2* picture, int2 canvas, int width, int height, int2 anchors, int2 anchor,
                  global float* frame) {
  const int x = get_global_id(0), y = get_global_id(1);
  if (x >= width || y >= height) return;
  const float2 place = (float2)(x / (width - 1.0f), y / (height - 1.0f)) * convert_float2(anchors - 1);
  const float2 share = fmax(1 - fabs(place - convert_float2(anchor)), 0.0f);
  frame[y * width + x] =
      (anchor.x + anchor.y ? frame[y * width + x] : 0) + share.x * share.y * picture[y * canvas.x + x].x;
}

kernel void count_photons(global const float* light, int count, uint seed, int frame, global ushort* burst) {
  const int i = get_global_id(0);
  uint stream = random_stream(seed, frame, i);
  if (i < count) burst[(size_t)frame * count + i] = convert_ushort_sat(next_poisson(&stream, fmax(light[i], 0.0f)));
}

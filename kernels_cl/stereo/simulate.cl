#include "common/random.cl"
#include "stereo/geometry.cl"

// Grey levels with detail from 2.5 pixels up, whose contrast varies from place to place.
static float texture(float2 place, uint seed) {
  const float contrast = 1 + 0.5f * smooth_noise(seed, place / 90);
  float sum = 0;
  place /= 2.5f;
  for (int octave = 1; octave <= 6; ++octave) {
    place = (float2)(0.8f * place.x - 0.6f * place.y, 0.6f * place.x + 0.8f * place.y);
    sum += smooth_noise(seed + octave, place);
    place /= 2;
  }
  return 125 + 22 * contrast * sum;
}

INLINE uchar exposed(float light, float noise, uint seed, int pixel, int picture) {
  uint stream = random_stream(seed, pixel, picture + 1000);
  return convert_uchar_sat_rte(light * (1 - 0.07f * (picture % 2)) + 4 * (picture % 3) +
                               noise * next_normals(&stream).x);
}

// The ground's share of the range of disparities, with slopes that do not depend on the picture's size.
INLINE float ground_disparity(float2 place, float2 range, uint seed) {
  const float span = range.y - range.x;
  return range.x +
         span * (0.38f + 0.27f * smooth_noise(seed, place / (4 * span)) + 0.06f * smooth_noise(seed + 1, place / span));
}

INLINE bool on_disc(float2 place, float pitch) {
  return pitch > 0 && length(place / pitch - floor(place / pitch) - 0.5f) < 0.2f;
}

// The disparity is NaN where the right picture does not see the point. That picture is also `rise` pixels higher.
kernel void render_pair(int width, int height, float2 range, float pitch, float rise, float noise, uint seed,
                        global uchar* left, global uchar* right, global float* disparity) {
  const int x = get_global_id(0), y = get_global_id(1), i = y * width + x;
  if (x >= width || y >= height) return;
  const float2 place = (float2)(x, y), raised = (float2)(x, y + rise), along = (float2)(1, 0);
  const float near = mix(range.x, range.y, 0.9f),
              d = on_disc(place, pitch) ? near : ground_disparity(place, range, seed);
  left[i] = exposed(texture(place, seed + 16 * on_disc(place, pitch)), noise, seed, i, 0);
  const bool hidden = !on_disc(place, pitch) && on_disc(place + (near - d) * along, pitch);
  disparity[i] = hidden || x - d < 0 || x - d > width - 1 || y - rise < 0 || y - rise > height - 1 ? NAN : d;
  float2 seen = raised;
  for (int k = 0; k < 16; ++k) seen = raised + ground_disparity(seen, range, seed) * along;
  right[i] =
      exposed(on_disc(raised + near * along, pitch) ? texture(raised + near * along, seed + 16) : texture(seen, seed),
              noise, seed, i, 1);
}

// A wave is its two frequencies, its phase and its amplitude.
INLINE float terrain_at(float2 ground, constant float4* waves, int count) {
  float height = 0;
  for (int k = 0; k < count; ++k) height += waves[k].w * cos(dot(waves[k].xy, ground) + waves[k].z);
  return height;
}

kernel void render_terrain(Grid grid, constant float4* waves, int count, global float* heights) {
  const int x = get_global_id(0), y = get_global_id(1);
  if (x < grid.columns && y < grid.rows)
    heights[y * grid.columns + x] = terrain_at(centre_of(grid, x, y), waves, count);
}

// The nodes have each pixel's ray.
kernel void render_photograph(global const float4* nodes, Lookup lookup, float4 from, int side, constant float4* waves,
                              int count, float ground_pixel, uint seed, int index, global uchar* photographs) {
  const int x = get_global_id(0), y = get_global_id(1);
  if (x >= side || y >= side) return;
  const float3 ray = looked_up(nodes, lookup, (float2)(x, y), 0).xyz;
  float3 point = from.xyz + ray * (waves[0].w - from.z) / ray.z;
  for (int k = 0; k < 12; ++k) point += ray * (terrain_at(point.xy, waves, count) - point.z) / ray.z;
  photographs[((size_t)index * side + y) * side + x] =
      exposed(texture(point.xy / ground_pixel, seed), 2, seed, y * side + x, index);
}

// What a car's camera sees at a place of its left picture (`side` 0) or its right one (1): the light, and the
// disparity. Smooth asphalt with markings across it runs up to a far wall, behind thin poles.
static float2 road_at(float2 place, int side, int width, int height, float2 range, uint seed) {
  const float span = range.y - range.x, horizon = 0.42f * height, slope = span / (height - horizon);
  float disparity = fmax(slope * (place.y - horizon), 0.06f * span), light = NAN;
  for (int pole = 0; pole < 14; ++pole) {
    uint stream = random_stream(seed, pole, 77);
    const float near = span * (0.1f + 0.5f * next_uniform(&stream)),
                across = place.x + side * (range.x + near) - width * next_uniform(&stream);
    if (near > disparity && fabs(across) < 1 + near / 12)
      disparity = near, light = 60 + 10 * pole + 0.2f * texture((float2)(across, place.y), seed + pole);
  }
  const float x = place.x + side * (range.x + disparity);
  if (isnan(light) && disparity == 0.06f * span) light = texture((float2)(x, place.y), seed);
  const float2 ground = (float2)(x - width / 2, 3 * span) * span / disparity;
  const float paint = ground.y / span - floor(ground.y / span) < 0.3f && fabs(ground.x) < 0.45f * width ? 110 : 0;
  return (float2)(isnan(light) ? 85 + paint + 0.1f * (texture(ground / 2, seed + 20) - 125) : light,
                  range.x + disparity);
}

kernel void render_road(int width, int height, float2 range, float pitch, float rise, float noise, uint seed,
                        global uchar* left, global uchar* right, global float* disparity) {
  const int x = get_global_id(0), y = get_global_id(1), i = y * width + x;
  if (x >= width || y >= height) return;
  float2 light = 0;
  for (int k = 0; k < 9; ++k) {
    const float2 place = (float2)(x, y) + (float2)(k % 3 - 1, k / 3 - 1) * 0.45f;
    light += (float2)(road_at(place, 0, width, height, range, seed).x,
                      road_at(place + (float2)(0, rise), 1, width, height, range, seed).x) /
             9;
  }
  left[i] = exposed(light.x, noise, seed, i, 0), right[i] = exposed(light.y, noise, seed, i, 1);
  const float d = road_at((float2)(x, y), 0, width, height, range, seed).y;
  disparity[i] = x - d < 0 || road_at((float2)(x - d, y), 1, width, height, range, seed).y > d + 0.5f ? NAN : d;
}

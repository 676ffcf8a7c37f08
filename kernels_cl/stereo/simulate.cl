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

kernel void render_photograph(Camera camera, float pixel_mm, constant float4* waves, int count, float ground_pixel,
                              uint seed, int index, global uchar* photographs) {
  const int x = get_global_id(0), y = get_global_id(1);
  if (x >= camera.width || y >= camera.height) return;
  const float2 measured = pixel_mm * (float2)(x - (camera.width - 1) / 2.0f, (camera.height - 1) / 2.0f - y) -
                          vload2(0, camera.principal_point);
  const float3 ray = to_ground(camera.rotation,
                               (float3)(measured * stretch(camera.radial, measured), -camera.focal_length)),
               from = vload3(0, camera.position);
  float3 point = from + ray * (waves[0].w - from.z) / ray.z;
  for (int k = 0; k < 12; ++k) point += ray * (terrain_at(point.xy, waves, count) - point.z) / ray.z;
  photographs[((size_t)index * camera.height + y) * camera.width + x] =
      exposed(texture(point.xy / ground_pixel, seed), 2, seed, y * camera.width + x, index);
}

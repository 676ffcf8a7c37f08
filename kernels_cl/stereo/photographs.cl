// Resampling a photograph of SOURCE values with CHANNELS channels.
#include "stereo/geometry.cl"

INLINE float3 colour_at(global const SOURCE* picture, const Camera* camera, int x, int y) {
  const size_t pixel = (size_t)clamp(y, 0, camera->height - 1) * camera->width + clamp(x, 0, camera->width - 1);
  return COLOUR_AT(picture, pixel, CHANNELS);
}

INLINE float3 cubic_colour(global const SOURCE* picture, const Camera* camera, float2 place) {
  const float2 whole = floor(place);
  float across[4], down[4];
  vstore4(cubic_weights(place.x - whole.x), 0, across);
  vstore4(cubic_weights(place.y - whole.y), 0, down);
  float3 sum = 0;
  UNROLL
  for (int i = 0; i < 16; ++i)
    sum += across[i % 4] * down[i / 4] * colour_at(picture, camera, (int)whole.x + i % 4 - 1, (int)whole.y + i / 4 - 1);
  return sum;
}

// The mean of `span` x `span` pixels, where those are too many to interpolate.
INLINE float3 colour_around(global const SOURCE* picture, const Camera* camera, float2 place, int span) {
  if (span < 2) return cubic_colour(picture, camera, place);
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
      sum += weight * colour_at(picture, camera, (int)whole.x + i, (int)whole.y + j);
    }
  }
  return sum / (span * span);
}

kernel void rectify(global const SOURCE* restrict picture, Camera camera, Epipolar pair, float first_u, int span,
                    int border, global float* restrict grey) {
  const int x = get_global_id(0), y = get_global_id(1);
  if (x >= pair.width || y >= pair.height) return;
  const float2 place = pixel_towards(&camera, ray_of(&pair, first_u + x, y));
  grey[y * pair.width + x] =
      depth_in(&camera, place) > border ? dot(colour_around(picture, &camera, place, span), 1) : NAN;
}

// Weights rise steeply towards a photograph's middle, so that the most nearly vertical view shows, without seams.
kernel void add_to_ortho(global const SOURCE* restrict picture, Camera camera, Grid grid,
                         global const float* restrict heights, int span, int border, global float4* restrict sums) {
  const int x = get_global_id(0), y = get_global_id(1), i = y * grid.columns + x;
  if (x >= grid.columns || y >= grid.rows) return;
  const float2 place = pixel_of(&camera, (float3)(centre_of(grid, x, y), heights[i]));
  if (depth_in(&camera, place) <= border) return;
  const float2 share = (place + 1) / ((float2)(camera.width, camera.height) + 1),
               rise = 4 * share * (1 - share) + 0.05f;
  const float3 colour = colour_around(picture, &camera, place, span);
  if (isfinite(colour.x)) sums[i] += pown(rise.x * rise.y, 8) * (float4)(colour, 1);
}

// In integers, 0 is kept for cells without data.
kernel void finish_ortho(global const float4* restrict sums, int count, global SOURCE* restrict ortho) {
  const int i = get_global_id(0);
  if (i >= count) return;
  const float3 colour = sums[i].xyz / sums[i].w;
  const float3 values = BRIGHTEST == 0 ? colour : sums[i].w > 0 ? clamp(rint(colour), (float3)1, (float3)BRIGHTEST) : 0;
  if (CHANNELS < 3) ortho[i] = values.x;
  if (CHANNELS >= 3) vstore3(JOIN(CONVERT, 3)(values), i, ortho);
}

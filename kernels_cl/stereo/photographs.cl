// Resampling a photograph of SOURCE values with CHANNELS channels.
#include "stereo/geometry.cl"

INLINE float3 colour_at(global const SOURCE* picture, Window window, int x, int y) {
  const size_t pixel = (size_t)clamp(y, 0, window.height - 1) * window.width + clamp(x, 0, window.width - 1);
  return COLOUR_AT(picture, pixel, CHANNELS);
}

INLINE float3 cubic_colour(global const SOURCE* picture, Window window, float2 place) {
  const float2 whole = floor(place);
  float across[4], down[4];
  vstore4(cubic_weights(place.x - whole.x), 0, across);
  vstore4(cubic_weights(place.y - whole.y), 0, down);
  float3 sum = 0;
  UNROLL
  for (int i = 0; i < 16; ++i)
    sum += across[i % 4] * down[i / 4] * colour_at(picture, window, (int)whole.x + i % 4 - 1, (int)whole.y + i / 4 - 1);
  return sum;
}

// The mean of `span` x `span` pixels, where those are too many to interpolate.
INLINE float3 colour_around(global const SOURCE* picture, Window window, float2 place, int span) {
  if (span < 2) return cubic_colour(picture, window, place);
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
      sum += weight * colour_at(picture, window, (int)whole.x + i, (int)whole.y + j);
    }
  }
  return sum / (span * span);
}

// At a place in the whole picture, where a sample stands for `span` of its pixels.
INLINE float3 colour_of(global const SOURCE* picture, Window window, float2 pixel, float span, int border) {
  if (depth_in(window.picture_width, window.picture_height, pixel) <= border) return NAN;
  return colour_around(picture, window, (pixel - (float2)(window.left, window.top)) / window.stride,
                       (int)(span / window.stride + 0.25f));
}

// To the sum of the colours, or with `channels` of 3 to all of them.
kernel void rectify(global const SOURCE* restrict picture, Window window, global const float4* restrict nodes,
                    Lookup lookup, int width, int height, float span, int border, int channels,
                    global float* restrict rectified) {
  const int x = get_global_id(0), y = get_global_id(1);
  if (x >= width || y >= height) return;
  const float3 colour = colour_of(picture, window, looked_up(nodes, lookup, (float2)(x, y), 0).xy, span, border);
  if (channels == 1) rectified[y * width + x] = dot(colour, 1);
  if (channels == 3) vstore3(colour, y * width + x, rectified);
}

// Whether higher ground stands between a point and the camera. `eye` is that in cells, and its height.
INLINE bool is_hidden(Picture heights, float2 place, float height, float3 eye, float highest, float tolerance) {
  const float away = distance(eye.xy, place), climb = (eye.z - height) / away;
  for (float along = 1.5f; along < away && height + along * climb < highest; along += 1 + along / 32) {
    const int2 at = convert_int2_rte(mix(place, eye.xy, along / away));
    if (!is_inside(heights, at.x, at.y)) break;
    if (pixel_at(heights, at.x, at.y) > height + along * climb + tolerance) return true;
  }
  return false;
}

// The orthophoto has `zoom` pixels to a cell, from the cell `first` on. Weights rise steeply towards a photograph's
// middle, so that the most nearly vertical view shows, without seams. Ground that is hidden from all takes the best of
// those.
kernel void add_to_ortho(global const SOURCE* restrict picture, Window window, global const float4* restrict nodes,
                         Lookup lookup, Grid grid, global const float* restrict heights, int first, int zoom, int2 size,
                         float4 eye, float highest, float span, int border, global float4* restrict sums) {
  const int x = get_global_id(0), y = get_global_id(1);
  if (x >= size.x || y >= size.y) return;
  const Picture surface = picture_of(heights, grid.columns, grid.rows, 0);
  const float2 place = first + ((float2)(x, y) + 0.5f) / zoom - 0.5f;
  const float nearest = pixel_at(surface, first + x / zoom, first + y / zoom), between = bilinear_at(surface, place);
  const float height = fabs(between - nearest) < eye.w ? between : nearest;
  const float2 pixel = looked_up(nodes, lookup, place, height).xy;
  const float3 colour = colour_of(picture, window, pixel, span, border);
  if (!isfinite(colour.x)) return;
  const float2 share = (pixel + 1) / ((float2)(window.picture_width, window.picture_height) + 1),
               rise = 4 * share * (1 - share) + 0.3f;
  const float weight =
      pown(rise.x * rise.y, 8) * (is_hidden(surface, place, height, eye.xyz, highest, eye.w) ? 1e-12f : 1);
  sums[y * size.x + x] += weight * (float4)(colour, 1);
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

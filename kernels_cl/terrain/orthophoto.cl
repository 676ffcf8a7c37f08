// Each place comes from the photograph that sees it most nearly from above. Where two are about as good, they blend.
#include "stereo/photograph.cl"
#include "terrain/neighbours.cl"

// What is added to the tangent of a view that is blocked, and at most to one near its photograph's edge.
#define HIDDEN_HANDICAP 4.0f
#define EDGE_HANDICAP 0.5f
// The share of a photograph's shorter side that counts as its edge.
#define EDGE_SHARE 0.08f
// A view whose weight would be under 2^-FAINTEST of the best is not sampled.
#define FAINTEST 6

// The factors that balance the first three bands at a pixel, and any further one. Their logarithms are the rows of
// `exposure` times 1, x, y and x^2 + y^2, where x and y run from -1 to 1 along the longer side.
INLINE float4 gains_at(float16 exposure, Window window, float2 pixel) {
  const float2 size = (float2)(window.picture_width, window.picture_height);
  const float2 place = (2 * pixel - size) / fmax(size.x, size.y);
  return exp(exposure.s0123 + place.x * exposure.s4567 + place.y * exposure.s89ab + dot(place, place) * exposure.scdef);
}

// `best` has each pixel's least handicapped tangent so far, and the sum of its weights, in which that view's is 1.
kernel void add_to_ortho(global const SOURCE* restrict picture, Window window, global const float4* restrict nodes,
                         Lookup lookup, Grid grid, global const float* restrict heights, Mosaic mosaic, Sight sight,
                         float16 exposure, global float2* restrict best, global float* restrict sums) {
  const int2 at = (int2)(get_global_id(0), get_global_id(1));
  const size_t i = (size_t)at.y * mosaic.width + at.x;
  if (at.x >= mosaic.width || at.y >= mosaic.height) return;
  const Picture surface = picture_of(heights, grid.columns, grid.rows, 0);
  const float2 place = mosaic.first + (convert_float2(at) + 0.5f) / mosaic.zoom - 0.5f;
  const float nearest = pixel_at(surface, mosaic.first + at.x / mosaic.zoom, mosaic.first + at.y / mosaic.zoom);
  const float2 before = best[i];
  const float hopeless = before.y > 0 ? before.x + FAINTEST * sight.blend : INFINITY;
  float tangent =
      sight.handicap + grid.run * distance(place, (float2)(sight.column, sight.row)) / (sight.height - nearest);
  if (!(tangent >= 0 && tangent < hopeless)) return;
  const float between = bilinear_at(surface, place);
  const float height = fabs(between - nearest) < mosaic.tolerance ? between : nearest;
  const float2 pixel = looked_up(nodes, lookup, place, height).xy;
  const float depth = depth_in(window.picture_width, window.picture_height, pixel) - sight.border;
  if (depth <= 0) return;
  tangent += EDGE_HANDICAP * fmax(1 - depth / (EDGE_SHARE * min(window.picture_width, window.picture_height)), 0.0f);
  if (is_hidden(surface, place, height, sight, mosaic.highest, mosaic.tolerance)) tangent += HIDDEN_HANDICAP;
  if (tangent >= hopeless) return;
  float3 colour = colour_of(picture, window, 0, pixel, sight.span, sight.border);
  if (!isfinite(dot(colour, 1))) return;
  const float least = before.y > 0 ? fmin(before.x, tangent) : tangent;
  const float kept = before.y > 0 ? exp2((least - before.x) / sight.blend) : 0;
  const float weight = exp2((least - tangent) / sight.blend);
  const float4 gains = gains_at(exposure, window, pixel);
  colour *= gains.xyz;
  for (int band = 0; band < mosaic.bands; ++band) {
    if (CHANNELS > 3 && band > 0 && band % 3 == 0)
      colour = gains.w * colour_of(picture, window, band, pixel, sight.span, sight.border);
    sums[i * mosaic.bands + band] = kept * sums[i * mosaic.bands + band] + weight * colour.x;
    colour = colour.yzz;
  }
  best[i] = (float2)(least, kept * before.y + weight);
}

// In integers, 0 is kept for pixels without data.
kernel void finish_ortho(global const float2* restrict best, global const float* restrict sums, int count,
                         global SOURCE* restrict ortho) {
  const size_t i = get_global_id(0);
  if (i >= count) return;
  for (size_t k = i * CHANNELS; k < (i + 1) * CHANNELS; ++k) {
    const float value = sums[k] / best[i].y;
    ortho[k] = BRIGHTEST == 0 ? value : best[i].y > 0 ? clamp(rint(value), 1.0f, (float)BRIGHTEST) : 0;
  }
}

// New views from a picture and its disparity, and the ways in which displays want them.
#include "lightfield/warp.cl"

// In pixels: how far a hole's background is sought.
#define WIDEST_HOLE 256

// On the picture's pixels, which are `factor` to one of the map's, and less the `convergence`. A pixel without one is
// taken to belong to the background beside it.
kernel void prepare_disparity(global const float* restrict map, int factor, int2 size, float convergence,
                              global float* restrict disparity) {
  const int2 at = (int2)(get_global_id(0), get_global_id(1));
  if (at.x >= size.x || at.y >= size.y) return;
  const Picture given = picture_of(map, size.x / factor, size.y / factor, 0);
  const int2 cell = at / factor;
  float own = pixel_at(given, cell.x, cell.y);
  const float between = factor > 1 ? bilinear_at(given, (convert_float2(at) + 0.5f) / factor - 0.5f) : own;
  if (fabs(between - own) < 0.1f) own = between;
  float2 sides = own;
  for (int k = 1; k < WIDEST_HOLE && !all(isfinite(sides)); ++k)
    sides =
        isfinite(sides) ? sides : (float2)(pixel_at(given, cell.x - k, cell.y), pixel_at(given, cell.x + k, cell.y));
  own = fmin(sides.x, sides.y);
  disparity[at.y * size.x + at.x] = isfinite(own) ? factor * (own - convergence) : 0;
}

// What the middle view does not see is taken from the background at the hole's far side, a little way in from its edge,
// where no foreground is mixed in.
INLINE float2 source_of_hole(global const uint* keys, int2 size, int2 at, float2 place) {
  const float2 along = normalize(place);
  float2 sides = NAN;
  float2 reaches = 0;
  for (int k = 1; k < WIDEST_HOLE && any(isnan(sides)); ++k) {
    reaches = isnan(sides) ? (float2)k : reaches;
    sides = isnan(sides) ? (float2)(splatted_at(keys, size, at + nearest_whole(k * along)),
                                    splatted_at(keys, size, at - nearest_whole(k * along)))
                         : sides;
  }
  const bool ahead = sides.x < sides.y || isnan(sides.y);
  const float background = fmin(sides.x, sides.y);
  if (isnan(background)) return convert_float2(at);
  // At the picture's edge there is no other side, and nothing is mixed in.
  const float inset = any(isnan(sides)) ? 0 : 1;
  // A whole pixel, since interpolation would ring with the foreground.
  return rint(convert_float2(at) + (ahead ? reaches.x + inset : -reaches.y - inset) * along + background * place);
}

kernel void render_views(global const SOURCE* restrict picture, global const float* restrict disparity, int2 size,
                         global const PlacedView* restrict views, global const uint* restrict keys,
                         global float* restrict rendered) {
  const int2 at = (int2)(get_global_id(0), get_global_id(1));
  if (at.x >= size.x || at.y >= size.y) return;
  const size_t first = get_global_id(2) * size.x * size.y;
  const float2 place = (float2)(views[get_global_id(2)].u, views[get_global_id(2)].v);
  float2 from = convert_float2(at);
  if (any(place != 0)) {
    const float seen = seen_disparity(picture_of(disparity, size.x, size.y, 0), keys + first, at, place);
    from = isnan(seen) ? source_of_hole(keys + first, size, at, place) : from + seen * place;
  }
  float colour[CHANNELS];
  SAMPLE_CUBIC(picture, size, from, colour);
  for (int c = 0; c < CHANNELS; ++c) rendered[(first + at.y * size.x + at.x) * CHANNELS + c] = colour[c];
}

// Side by side, in rows from the top left or, as a quilt has them, from the bottom left.
kernel void tile_views(global const float* restrict views, int2 size, int2 tiles, int from_bottom,
                       global float* restrict picture) {
  const int2 at = (int2)(get_global_id(0), get_global_id(1));
  if (any(at >= size * tiles)) return;
  const int2 tile = at / size;
  const size_t view = (from_bottom ? tiles.y - 1 - tile.y : tile.y) * tiles.x + tile.x;
  for (int c = 0; c < CHANNELS; ++c)
    picture[((size_t)at.y * size.x * tiles.x + at.x) * CHANNELS + c] =
        views[((view * size.y + at.y % size.y) * size.x + at.x % size.x) * CHANNELS + c];
}

// Each of a screen's red, green and blue stripes shows the view that its place under a lens sends out. `lens` is the
// pitch along a row in pixels, the pixels that the lenses move right by in a row, and the phase. A lens inverts, so the
// leftmost view lies at its right edge.
kernel void interlace_views(global const float* restrict views, int2 size, int count, int2 screen, float4 lens,
                            global float* restrict picture) {
  const int2 at = (int2)(get_global_id(0), get_global_id(1));
  if (any(at >= screen)) return;
  const float2 place = (convert_float2(at) + 0.5f) * convert_float2(size) / convert_float2(screen) - 0.5f;
  for (int c = 0; c < CHANNELS; ++c) {
    const float turns = (at.x + (CHANNELS == 3 ? (c + 0.5f) / 3 : 0.5f) - lens.y * at.y) / lens.x - lens.z;
    const size_t view = count - 1 - min((int)((turns - floor(turns)) * count), count - 1);
    float sum = 0;
    for (int k = 0; k < 4; ++k) {
      const int2 pixel = clamp(convert_int2_sat_rtn(place) + (int2)(k % 2, k / 2), (int2)0, size - 1);
      sum +=
          corner_weight(place - floor(place), k) * views[((view * size.y + pixel.y) * size.x + pixel.x) * CHANNELS + c];
    }
    picture[((size_t)at.y * screen.x + at.x) * CHANNELS + c] = sum;
  }
}

// Red for the left eye, as its brightness, which spares the eyes the rivalry of strong colours; cyan for the right.
kernel void mix_anaglyph(global const float* restrict views, int pixels, global float* restrict picture) {
  const size_t i = get_global_id(0);
  if (i >= pixels) return;
  const float3 right = COLOUR_AT(views, pixels + i, CHANNELS);
  vstore3((float3)(dot(COLOUR_AT(views, i, CHANNELS), (float3)(0.299f, 0.587f, 0.114f)), right.yz), i, picture);
}

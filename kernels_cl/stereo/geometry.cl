#include "common/sample.cl"
#include "stereo/records.cl"

INLINE float4 in_level(global const float4* nodes, int columns, float2 part) {
  return mix(mix(nodes[0], nodes[1], part.x), mix(nodes[columns], nodes[columns + 1], part.x), part.y);
}

// Linear between the nodes, and beyond them.
INLINE float4 looked_up(global const float4* nodes, Lookup lookup, float2 place, float value) {
  place /= lookup.spacing;
  const int2 first = clamp(convert_int2_sat_rtn(place), (int2)0, (int2)(lookup.columns, lookup.rows) - 2);
  const float2 part = place - convert_float2(first);
  nodes += first.y * lookup.columns + first.x;
  if (lookup.levels == 1) return in_level(nodes, lookup.columns, part);
  const float level = (value - lookup.first) / lookup.step;
  const int below = clamp(convert_int_sat_rtn(level), 0, lookup.levels - 2), size = lookup.columns * lookup.rows;
  return mix(in_level(nodes + below * size, lookup.columns, part),
             in_level(nodes + (below + 1) * size, lookup.columns, part), level - below);
}

// The pixels from a place to the picture's edge; negative outside.
INLINE float depth_in(int width, int height, float2 pixel) {
  const float2 depth = fmin(pixel, (float2)(width, height) - 1 - pixel) + 0.5f;
  return isnan(pixel.x) ? -1 : fmin(depth.x, depth.y);
}

INLINE float2 centre_of(Grid grid, int x, int y) {
  return (float2)(grid.west + (x + 0.5f) * grid.cell, grid.north - (y + 0.5f) * grid.cell);
}
INLINE float2 place_in(Grid grid, float2 ground) {
  return (float2)(ground.x - grid.west, grid.north - ground.y) / grid.cell - 0.5f;
}

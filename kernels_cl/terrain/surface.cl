// What is seen of a tile's ground, its holes, and its shading.
#include "common/reduce.cl"
#include "terrain/neighbours.cl"

// The sum of the nearest heights in eight directions by inverse distance, that of the weights, and their number.
INLINE float3 nearest_heights(Picture heights, int2 at, int farthest) {
  float3 sum = 0;
  for (int direction = 0; direction < 9; ++direction) {
    const float2 found = nearest_height(heights, at, direction, farthest);
    if (!isnan(found.x)) sum += (float3)(found.x / found.y, 1 / found.y, 1);
  }
  return sum;
}

// A likely height for every `spacing`th cell.
kernel void guess_heights(global const float* restrict heights, Grid grid, int spacing, int2 size, float typical,
                          global float* restrict guesses) {
  const int2 at = (int2)(get_global_id(0), get_global_id(1));
  if (at.x >= size.x || at.y >= size.y) return;
  const int2 cell = min(spacing * at, (int2)(grid.columns, grid.rows) - 1);
  const float3 sum = nearest_heights(picture_of(heights, grid.columns, grid.rows, 0), cell, INT_MAX);
  guesses[at.y * size.x + at.x] = sum.z > 0 ? sum.x / sum.y : typical;
}

// Counts, up to two, the photographs that a cell lies in. `picture` is the width, the height and the border of one.
kernel void count_views(global const float4* restrict nodes, Lookup lookup, int4 picture, Grid grid,
                        global const float* restrict heights, global const float* restrict guesses, int spacing,
                        int2 size, global uchar* restrict views) {
  const int x = get_global_id(0);
  const int y = get_global_id(1);
  const int i = y * grid.columns + x;
  if (x >= grid.columns || y >= grid.rows || views[i] == 2) return;
  const float2 place = (float2)(x, y);
  const float height =
      isnan(heights[i]) ? bilinear_at(picture_of(guesses, size.x, size.y, 0), place / spacing) : heights[i];
  views[i] += depth_in(picture.x, picture.y, looked_up(nodes, lookup, place, height).xy) > picture.z;
}

// Counts the photographs from which no other part of the surface hides a height that was not `measured`.
kernel void count_clear_views(global const float4* restrict nodes, Lookup lookup, int2 picture, Sight sight, Grid grid,
                              global const float* restrict heights, global const float* restrict measured,
                              float highest, float tolerance, global uchar* restrict views) {
  const int x = get_global_id(0);
  const int y = get_global_id(1);
  const int i = y * grid.columns + x;
  if (x >= grid.columns || y >= grid.rows || views[i] == 2 || isnan(heights[i])) return;
  const float2 place = (float2)(x, y);
  views[i] +=
      !isnan(measured[i]) ||
      (depth_in(picture.x, picture.y, looked_up(nodes, lookup, place, heights[i]).xy) > sight.border &&
       !is_hidden(picture_of(heights, grid.columns, grid.rows, 0), place, heights[i], sight, highest, tolerance));
}

// Drops the heights that no pair sees. Counts the cells within the `margin` that are seen, and of those the measured.
GROUP_KERNEL void trim_to_views(global const uchar* restrict views, Grid grid, int margin,
                                global float* restrict heights, global float* restrict confidence, global int* counts) {
  local float4 scratch[GROUP];
  float4 sums = 0;
  FOR_SHARE (i, grid.columns * grid.rows, 8) {
    const bool seen = views[i] == 2;
    if (!seen) heights[i] = NAN;
    if (!seen && confidence) confidence[i] = NAN;
    const int x = i % grid.columns;
    const int y = i / grid.columns;
    if (min(x, y) >= margin && x < grid.columns - margin && y < grid.rows - margin)
      sums.xy += (float2)(seen, !isnan(heights[i]));
  }
  sums = group_sum(sums, scratch);
  FOR_GROUP (k, 2) atomic_add(counts + k, (int)(k ? sums.y : sums.x));
}

// A cell that only one photograph sees is filled if heights enclose it; and at the rim, where a guessed height may
// have misjudged what is seen, if they lie near it on most sides.
kernel void fill_holes(global const float* restrict heights, global const uchar* restrict views, Grid grid,
                       global float* restrict filled) {
  const int2 at = (int2)(get_global_id(0), get_global_id(1));
  const int i = at.y * grid.columns + at.x;
  if (at.x >= grid.columns || at.y >= grid.rows) return;
  filled[i] = heights[i];
  if (!isnan(heights[i]) || views[i] == 0) return;
  const Picture surface = picture_of(heights, grid.columns, grid.rows, 0);
  const float3 near = views[i] == 2 ? 0 : nearest_heights(surface, at, 12);
  const float3 sum = near.z >= 5 ? near : nearest_heights(surface, at, views[i] == 2 ? INT_MAX : 100);
  if (views[i] == 2 || near.z >= 5 || sum.z >= 7) filled[i] = sum.x / sum.y;
}

// The mean height of each square of `side` cells within the margin. One that is mostly without heights is infinite if
// it is seen, and otherwise NaN.
kernel void reduce_heights(global const float* restrict heights, global const uchar* restrict views, Grid grid,
                           int margin, int side, int2 size, global float* restrict reduced) {
  const int2 square = (int2)(get_global_id(0), get_global_id(1));
  if (square.x >= size.x || square.y >= size.y) return;
  const int2 first = margin + side * square;
  const int2 end = min(first + side, (int2)(grid.columns, grid.rows) - margin);
  const int cells = (end.x - first.x) * (end.y - first.y);
  float mean = 0;
  int measured = 0;
  int seen = 0;
  for (int y = first.y; y < end.y; ++y) {
    for (int i = y * grid.columns + first.x; i < y * grid.columns + end.x; ++i) {
      seen += views[i] == 2;
      if (!isnan(heights[i])) mean += (heights[i] - mean) / ++measured;
    }
  }
  reduced[square.y * size.x + square.x] = 2 * measured > cells ? mean : seen > 0 ? INFINITY : NAN;
}

// Lit from the north-west at 45 degrees, from 1 to 255.
kernel void hillshade(global const float* restrict heights, Grid grid, global uchar* restrict shade) {
  const int x = get_global_id(0), y = get_global_id(1), i = y * grid.columns + x;
  if (x >= grid.columns || y >= grid.rows) return;
  float2 slope = 0;
  for (int k = 0; k < 9; ++k) {
    const int2 step = (int2)(k % 3, k / 3) - 1;
    const float rise = pixel_at(picture_of(heights, grid.columns, grid.rows, 0), x + step.x, y + step.y) - heights[i];
    if (!isnan(rise)) slope += rise * convert_float2(step) * (step.x && step.y ? 1 : 2) / (8 * grid.run);
  }
  const float light = dot(normalize((float3)(-slope, 1)), (float3)(-0.5f, -0.5f, M_SQRT1_2_F));
  shade[i] = isnan(heights[i]) ? 0 : convert_uchar_sat_rte(1 + 254 * fmax(light, 0.0f));
}

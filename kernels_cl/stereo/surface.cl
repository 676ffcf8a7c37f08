// From matches to ground points, and from those to one grid.
#include "common/reduce.cl"
#include "stereo/geometry.cl"

// Where the rays meet, and the match's confidence; NaN for a blunder.
INLINE float4 ground_point(global const float4* nodes, Lookup lookup, int width, global const float* disparity,
                           global const float* confidence, global const float* parallax, float least_confidence, int x,
                           int y) {
  const int i = y * width + x;
  const float rise = parallax ? parallax[i] : 0;
  if (!(confidence[i] >= least_confidence && fabs(rise) < 2 && disparity[i] >= lookup.first)) return NAN;
  return (float4)(looked_up(nodes, lookup, (float2)(x, y - rise / 2), disparity[i]).xyz, confidence[i]);
}

// Each with its colour in the left picture.
kernel void list_points(global const float4* nodes, Lookup lookup, int2 size, global const float* disparity,
                        global const float* confidence, global const float* parallax, float least_confidence,
                        int stride, global const float* colours, global float* points) {
  const int x = get_global_id(0) * stride, y = get_global_id(1) * stride, columns = size.x / stride;
  if (x / stride >= columns || y / stride >= size.y / stride) return;
  points += 6 * (get_global_id(1) * columns + get_global_id(0));
  vstore3(ground_point(nodes, lookup, size.x, disparity, confidence, parallax, least_confidence, x, y).xyz, 0, points);
  vstore3(vload3(y * size.x + x, colours), 1, points);
}

// Adds each point to the cells within `radius`: its weight, its height in two words, and its confidence.
kernel void scatter_points(global const float4* nodes, Lookup lookup, int2 size, global const float* disparity,
                           global const float* confidence, global const float* parallax, float least_confidence,
                           int stride, Grid grid, Layer layer, global uint* sums) {
  const int x = get_global_id(0) * stride, y = get_global_id(1) * stride;
  if (x >= size.x || y >= size.y) return;
  const float4 point = ground_point(nodes, lookup, size.x, disparity, confidence, parallax, least_confidence, x, y);
  const float level = rint((point.z - layer.base) / layer.quantum);
  if (!(level >= 0 && level < 1 << 24)) return;
  const float2 place = place_in(grid, point.xy);
  const int2 first = max(convert_int2_sat_rtp(place - layer.radius), (int2)0),
             last = min(convert_int2_sat_rtn(place + layer.radius), (int2)(grid.columns, grid.rows) - 1);
  for (int row = first.y; row <= last.y; ++row) {
    for (int column = first.x; column <= last.x; ++column) {
      const float2 tent = 1 - fabs((float2)(column, row) - place) / layer.radius;
      const uint weight = convert_uint_sat_rte(255 * tent.x * tent.y), share = weight * (uint)level;
      global uint* cell = sums + 4 * (size_t)(row * grid.columns + column);
      atomic_add(cell, weight);
      if (atomic_add(cell + 1, share) > UINT_MAX - share) atomic_inc(cell + 2);
      atomic_add(cell + 3, weight * (uint)(255 * point.w));
    }
  }
}

INLINE float height_of(uint4 sum, Layer layer) {
  return sum.x >= layer.least_weight ? layer.base + layer.quantum * ((float)upsample(sum.z, sum.y) / sum.x) : NAN;
}

// How far a layer lies above what has been fused, at every `stride`th cell.
kernel void sample_steps(global const uint4* sums, Layer layer, global const float4* fused, int stride, int count,
                         global float* steps) {
  const int i = get_global_id(0);
  if (i < count) steps[i] = fused[i * stride].y > 0 ? height_of(sums[i * stride], layer) - fused[i * stride].x : NAN;
}

// A fused cell has a height, a weight, a confidence, and whether a pair sees it. Where pairs disagree, the weightier
// wins.
kernel void fuse_layer(global const uint4* restrict sums, int count, Layer layer, global float4* restrict fused) {
  const int i = get_global_id(0);
  if (i >= count || sums[i].x < layer.least_weight) return;
  const uint4 sum = sums[i];
  const float4 cell = fused[i];
  const float height = height_of(sum, layer), confidence = sum.w / (255.0f * sum.x);
  const float weight = layer.pair_weight * (confidence * confidence + 1e-3f) * fmin(sum.x / layer.least_weight, 4.0f);
  if (cell.y > 0 && fabs(height - cell.x) < layer.tolerance) {
    fused[i] = (float4)(mix(cell.x, height, weight / (cell.y + weight)), cell.y + weight, fmax(cell.z, confidence), 0);
  } else if (weight > cell.y) {
    fused[i] = (float4)(height, weight, confidence, 0);
  }
}

// A cell without a height is judged at the typical one. `sizes` are those of the two pictures.
kernel void mark_seen(global const float4* left_nodes, Lookup left, global const float4* right_nodes, Lookup right,
                      int4 sizes, int border, Grid grid, float typical_height, global float4* fused) {
  const int x = get_global_id(0), y = get_global_id(1), i = y * grid.columns + x;
  if (x >= grid.columns || y >= grid.rows) return;
  const float height = fused[i].y > 0 ? fused[i].x : typical_height;
  if (depth_in(sizes.x, sizes.y, looked_up(left_nodes, left, (float2)(x, y), height).xy) > border &&
      depth_in(sizes.z, sizes.w, looked_up(right_nodes, right, (float2)(x, y), height).xy) > border)
    fused[i].w = 1;
}

// Of a cell and its opposite neighbours, which leaves a slope where it is.
INLINE float median_about(global const float4* restrict fused, Grid grid, int i) {
  const int x = i % grid.columns, y = i / grid.columns;
  if (min(x, y) < 1 || x > grid.columns - 2 || y > grid.rows - 2) return fused[i].x;
  float near[9], median = fused[i].x;
#pragma unroll
  for (int k = 0; k < 9; ++k) {
    const int step = (k / 3 - 1) * grid.columns + k % 3 - 1;
    near[k] = fused[i + step].y > 0 && fused[i - step].y > 0 ? fused[i + step].x : k < 4 ? -INFINITY : INFINITY;
  }
#pragma unroll
  for (int k = 0; k < 9; ++k) {
    int below = 0, above = 0;
#pragma unroll
    for (int j = 0; j < 9; ++j) below += near[j]<near[k], above += near[j]> near[k];
    if (below <= 4 && above <= 4) median = near[k];
  }
  return median;
}

// Drops cells that most of their neighbours contradict, and counts those within the `margin` that are seen,
// and of those the measured.
GROUP_KERNEL void reject_blunders(global const float4* restrict fused, Grid grid, int margin, float tolerance,
                                  int take_median, global float* restrict heights, global float* restrict confidence,
                                  global int* counts) {
  local float4 scratch[GROUP];
  float4 sums = 0;
  FOR_SHARE (i, grid.columns * grid.rows, 8) {
    const float4 cell = fused[i];
    int votes = 0;
    for (int k = 0; k < 25 && cell.y > 0; ++k) {
      const int2 step = (int2)(k % 5, k / 5) - 2;
      const float4 other = fused[clamp(i / grid.columns + step.y, 0, grid.rows - 1) * grid.columns +
                                 clamp(i % grid.columns + step.x, 0, grid.columns - 1)];
      if (other.y > 0) votes += fabs(other.x - cell.x) < tolerance + grid.run * length(convert_float2(step)) ? 2 : -1;
    }
    const bool kept = votes > 2 && cell.w > 0;
    heights[i] = !kept ? NAN : take_median ? median_about(fused, grid, i) : cell.x;
    if (confidence) confidence[i] = kept ? cell.z : NAN;
    const int x = i % grid.columns, y = i / grid.columns;
    if (min(x, y) >= margin && x < grid.columns - margin && y < grid.rows - margin) sums.xy += (float2)(cell.w, kept);
  }
  sums = group_sum(sums, scratch);
  FOR_GROUP (k, 2) atomic_add(counts + k, (int)(k ? sums.y : sums.x));
}

// By inverse distance from the nearest heights in eight directions. At the rim, where the typical height may have
// misjudged what is seen, a cell is also filled if heights lie near it on nearly all sides.
kernel void fill_holes(global const float* restrict heights, global const float4* restrict fused, Grid grid,
                       global float* restrict filled) {
  const int x = get_global_id(0), y = get_global_id(1), i = y * grid.columns + x;
  if (x >= grid.columns || y >= grid.rows) return;
  const Picture picture = picture_of(heights, grid.columns, grid.rows, 0);
  const int farthest = fused[i].w > 0 ? INT_MAX : 12;
  float2 sum = 0;
  int sides = 0;
  for (int k = 0; k < 9 && isnan(heights[i]); ++k) {
    const int2 step = (int2)(k % 3, k / 3) - 1;
    for (int n = 1; k != 4 && n < farthest && is_inside(picture, x + n * step.x, y + n * step.y); n += 1 + n / 16) {
      const float height = pixel_at(picture, x + n * step.x, y + n * step.y);
      if (isnan(height)) continue;
      sum += (float2)(height, 1) / (n * length(convert_float2(step))), ++sides;
      break;
    }
  }
  filled[i] = !isnan(heights[i]) ? heights[i] : fused[i].w > 0 || sides >= 5 ? sum.x / sum.y : NAN;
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

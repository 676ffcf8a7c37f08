// Fuses the points of several pairs on one grid.
#include "terrain/points.cl"

// Each with its colour in the left picture.
kernel void list_points(global const float4* nodes, Lookup lookup, Picking picking, global const float* disparity,
                        global const float* confidence, global const float* parallax, global const float* colours,
                        global float* points) {
  const int2 index = (int2)(get_global_id(0), get_global_id(1));
  const int2 counts = (int2)(picking.width, picking.height) / picking.stride;
  if (index.x >= counts.x || index.y >= counts.y) return;
  points += 6 * (index.y * counts.x + index.x);
  vstore3(ground_point(nodes, lookup, picking, disparity, confidence, parallax).xyz, 0, points);
  vstore3(vload3((index.y * picking.width + index.x) * picking.stride, colours), 1, points);
}

// Adds each point to the cells within `radius`: its weight, its height in two words, and its confidence.
kernel void scatter_points(global const float4* nodes, Lookup lookup, Picking picking, global const float* disparity,
                           global const float* confidence, global const float* parallax, Grid grid, Layer layer,
                           global uint* sums) {
  const float4 point = ground_point(nodes, lookup, picking, disparity, confidence, parallax);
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
kernel void sample_steps(global const uint4* sums, Layer layer, global const Cell* fused, int stride, int count,
                         global float* steps) {
  const int i = get_global_id(0);
  if (i >= count) return;
  const Cell cell = fused[i * stride];
  steps[i] = cell.weight > 0 ? height_of(sums[i * stride], layer) - cell.height : NAN;
}

// Heights that agree are averaged by their precision. Those that do not cancel each other's votes, so that a majority
// wins in any order.
kernel void fuse_layer(global const uint4* restrict sums, int count, Layer layer, global Cell* restrict fused) {
  const int i = get_global_id(0);
  if (i >= count || sums[i].x < layer.least_weight) return;
  const uint4 sum = sums[i];
  const float confidence = sum.w / (255.0f * sum.x);
  const float vote = (confidence * confidence + 1e-3f) * fmin(sum.x / layer.least_weight, 4.0f);
  const float weight = layer.pair_weight * vote;
  const Cell own = {height_of(sum, layer), weight, confidence, vote, layer.views};
  Cell cell = fused[i];
  if (cell.weight > 0 && fabs(own.height - cell.height) < layer.tolerance) {
    cell.weight += weight;
    cell.height = mix(cell.height, own.height, weight / cell.weight);
    cell.confidence = fmax(cell.confidence, confidence);
    cell.lead += vote;
    cell.views |= layer.views;
  } else {
    const float lead = fabs(vote - cell.lead);
    if (vote > cell.lead) cell = own;
    cell.lead = lead;
  }
  fused[i] = cell;
}

// The square of a photograph in which it measured a cell, or -1.
INLINE int square_of(global const float4* nodes, Lookup lookup, Squares squares, int view, Grid grid, Cell cell) {
  const int2 at = (int2)(get_global_id(0), get_global_id(1));
  if (!(cell.weight > 0 && cell.views & view)) return -1;
  const float2 pixel = looked_up(nodes, lookup, convert_float2(at), cell.height).xy;
  const float2 place = (pixel - (float2)(squares.left, squares.top)) / squares.side;
  const bool inside = place.x >= 0 && place.y >= 0 && place.x < squares.columns && place.y < squares.rows;
  return inside ? (int)place.y * squares.columns + (int)place.x : -1;
}

// A pixel shows one place. Each cell that several pairs agree on claims its pixel for its height, in `quantum`s.
kernel void claim_pixels(global const float4* restrict nodes, Lookup lookup, Squares squares, int view, Grid grid,
                         global const Cell* restrict fused, float lowest, float quantum, global int* claims) {
  if (get_global_id(0) >= grid.columns || get_global_id(1) >= grid.rows) return;
  const Cell cell = fused[get_global_id(1) * grid.columns + get_global_id(0)];
  const int square = popcount(cell.views) > 2 ? square_of(nodes, lookup, squares, view, grid, cell) : -1;
  if (square >= 0) atomic_max(claims + square, 1 + (int)((cell.height - lowest) / quantum));
}

// A cell that one pair measured is dropped if its pixel was claimed for another height.
kernel void contest_pixels(global const float4* restrict nodes, Lookup lookup, Squares squares, int view, Grid grid,
                           global const int* restrict claims, float lowest, float quantum,
                           global Cell* restrict fused) {
  if (get_global_id(0) >= grid.columns || get_global_id(1) >= grid.rows) return;
  global Cell* cell = fused + get_global_id(1) * grid.columns + get_global_id(0);
  const int square = popcount(cell->views) <= 2 ? square_of(nodes, lookup, squares, view, grid, *cell) : -1;
  if (square >= 0 && claims[square] > 0 && fabs(claims[square] - 0.5f - (cell->height - lowest) / quantum) > 2)
    cell->weight = 0;
}

// Matches of things that differ between the pictures, such as waves and cloud, seldom reach the first
// confidence, or the second where pairs agree.
#define SURE_CONFIDENCE 0.5f
#define SURE_SHARED_CONFIDENCE 0.45f

INLINE bool is_sure(Cell cell) {
  return cell.weight > 0 && cell.confidence >= (popcount(cell.views) > 2 ? SURE_SHARED_CONFIDENCE : SURE_CONFIDENCE);
}

INLINE Cell cell_at(global const Cell* restrict fused, Grid grid, int2 at) {
  return fused[clamp(at.y, 0, grid.rows - 1) * grid.columns + clamp(at.x, 0, grid.columns - 1)];
}

// Of a cell and its opposite neighbours, which leaves a slope where it is.
INLINE float median_about(global const Cell* restrict fused, Grid grid, int2 at) {
  const int i = at.y * grid.columns + at.x;
  float median = fused[i].height;
  if (min(at.x, at.y) < 1 || at.x > grid.columns - 2 || at.y > grid.rows - 2) return median;
  float near[9];
  UNROLL
  for (int k = 0; k < 9; ++k) {
    const int step = (k / 3 - 1) * grid.columns + k % 3 - 1;
    const bool both = fused[i + step].weight > 0 && fused[i - step].weight > 0;
    near[k] = both ? fused[i + step].height : copysign(INFINITY, k - 4.0f);
  }
  UNROLL
  for (int k = 0; k < 9; ++k) {
    int2 counts = 0;
    UNROLL
    for (int j = 0; j < 9; ++j) counts += (int2)(isless(near[j], near[k]), isgreater(near[j], near[k]));
    if (max(counts.x, counts.y) <= 4) median = near[k];
  }
  return median;
}

// Keeps a cell if its neighbours do not outvote it, and enough sure ones lie on its surface. Those are sought
// `spacing` cells apart, and twice as far at any height, since false matches come in small patches.
kernel void reject_blunders(global const Cell* restrict fused, Grid grid, float tolerance, int spacing, int take_median,
                            global float* restrict heights, global float* restrict confidence) {
  const int2 at = (int2)(get_global_id(0), get_global_id(1));
  if (at.x >= grid.columns || at.y >= grid.rows) return;
  const Cell cell = cell_at(fused, grid, at);
  int votes = 0;
  int sure_near = 0;
  int sure_far = 0;
  for (int k = 0; k < 25 && cell.weight > 0; ++k) {
    const int2 step = (int2)(k % 5, k / 5) - 2;
    const float steepest = grid.run * fast_length(convert_float2(step));
    const Cell next = cell_at(fused, grid, at + step);
    const Cell near = cell_at(fused, grid, at + spacing * step);
    if (next.weight > 0) votes += fabs(next.height - cell.height) < tolerance + steepest ? 2 : -1;
    sure_near += is_sure(near) && fabs(near.height - cell.height) < tolerance + spacing * steepest;
    sure_far += is_sure(cell_at(fused, grid, at + 3 * spacing * step));
  }
  const bool kept = votes > 2 && sure_near >= 3 && sure_far >= 4 && sure_near + sure_far >= 10;
  const int i = at.y * grid.columns + at.x;
  heights[i] = !kept ? NAN : take_median ? median_about(fused, grid, at) : cell.height;
  if (confidence) confidence[i] = kept ? cell.confidence : NAN;
}

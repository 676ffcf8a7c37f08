// From matches to ground points, and from those to one grid.
#include "common/reduce.cl"
#include "stereo/geometry.cl"

// How a pair's points are summed. Heights count in `quantum` from `base`, since integer sums do not depend on order.
typedef struct {
  float base, quantum, radius, least_weight, pair_weight, tolerance, typical_height;
} Layer;

// Where the rays meet, and the match's confidence; NaN for a blunder.
INLINE float4 ground_point(const Epipolar* pair, global const float* disparity, global const float* confidence,
                           global const float* parallax, float least_confidence, int x, int y) {
  const int i = y * pair->width + x;
  const float d = disparity[i] + pair->left_u - pair->right_u, rise = parallax ? parallax[i] : 0;
  if (!(d > 0 && confidence[i] >= least_confidence && fabs(rise) < 2)) return NAN;
  return (float4)(vload3(0, pair->position) + pair->base / d * ray_of(pair, pair->left_u + x, y - rise / 2),
                  confidence[i]);
}

kernel void list_points(Epipolar pair, global const float* disparity, global const float* confidence,
                        global const float* parallax, float least_confidence, int stride, int first,
                        global float* points) {
  const int x = get_global_id(0), y = get_global_id(1), columns = pair.width / stride;
  if (x >= columns || y >= pair.height / stride) return;
  vstore3(ground_point(&pair, disparity, confidence, parallax, least_confidence, x * stride, y * stride).xyz,
          first + y * columns + x, points);
}

// Adds each point to the cells within `radius`: its weight, its height in two words, and its confidence.
kernel void scatter_points(Epipolar pair, global const float* disparity, global const float* confidence,
                           global const float* parallax, float least_confidence, int stride, Grid grid, Layer layer,
                           global uint* sums) {
  const int x = get_global_id(0) * stride, y = get_global_id(1) * stride;
  if (x >= pair.width || y >= pair.height) return;
  const float4 point = ground_point(&pair, disparity, confidence, parallax, least_confidence, x, y);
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

// A fused cell has a height, a weight, a confidence, and whether a pair sees it. Where pairs disagree, the weightier
// wins.
kernel void fuse_layer(global const uint4* restrict sums, Grid grid, Layer layer, Camera left, Camera right, int border,
                       global float4* restrict fused) {
  const int x = get_global_id(0), y = get_global_id(1), i = y * grid.columns + x;
  if (x >= grid.columns || y >= grid.rows) return;
  const uint4 sum = sums[i];
  float4 cell = fused[i];
  if (sum.x >= layer.least_weight) {
    const float height = layer.base + layer.quantum * ((float)upsample(sum.z, sum.y) / sum.x),
                confidence = sum.w / (255.0f * sum.x);
    const float weight = layer.pair_weight * (confidence * confidence + 1e-3f) * fmin(sum.x / layer.least_weight, 4.0f);
    if (cell.y > 0 && fabs(height - cell.x) < layer.tolerance) {
      cell.xyz = (float3)(mix(cell.x, height, weight / (cell.y + weight)), cell.y + weight, fmax(cell.z, confidence));
    } else if (weight > cell.y) {
      cell.xyz = (float3)(height, weight, confidence);
    }
  }
  const float3 point = (float3)(centre_of(grid, x, y), cell.y > 0 ? cell.x : layer.typical_height);
  if (depth_in(&left, pixel_of(&left, point)) > border && depth_in(&right, pixel_of(&right, point)) > border)
    cell.w = 1;
  fused[i] = cell;
}

// Drops cells that most of their neighbours contradict, and counts the cells that are seen, and of those the measured.
GROUP_KERNEL void reject_blunders(global const float4* restrict fused, Grid grid, float tolerance,
                                  global float* restrict heights, global float* restrict confidence,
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
      if (other.y > 0) votes += fabs(other.x - cell.x) < tolerance + grid.cell * length(convert_float2(step)) ? 2 : -1;
    }
    const bool kept = votes > 2 && cell.w > 0;
    heights[i] = kept ? cell.x : NAN;
    if (confidence) confidence[i] = kept ? cell.z : NAN;
    sums.xy += (float2)(cell.w, kept);
  }
  sums = group_sum(sums, scratch);
  FOR_GROUP (k, 2) atomic_add(counts + k, (int)(k ? sums.y : sums.x));
}

// By inverse distance from the nearest heights in eight directions.
kernel void fill_holes(global const float* restrict heights, global const float4* restrict fused, Grid grid,
                       global float* restrict filled) {
  const int x = get_global_id(0), y = get_global_id(1), i = y * grid.columns + x;
  if (x >= grid.columns || y >= grid.rows) return;
  const Picture picture = picture_of(heights, grid.columns, grid.rows, 0);
  float2 sum = 0;
  for (int k = 0; k < 9 && isnan(heights[i]) && fused[i].w > 0; ++k) {
    const int2 step = (int2)(k % 3, k / 3) - 1;
    for (int n = 1; k != 4 && is_inside(picture, x + n * step.x, y + n * step.y); n += 1 + n / 16) {
      const float height = pixel_at(picture, x + n * step.x, y + n * step.y);
      if (isnan(height)) continue;
      sum += (float2)(height, 1) / (n * length(convert_float2(step)));
      break;
    }
  }
  filled[i] = isnan(heights[i]) ? sum.x / sum.y : heights[i];
}

// Bilinear among the cells that have a height, if the nearest has.
INLINE float height_at(Picture heights, float2 place) {
  const float2 whole = floor(place), part = place - whole;
  const int2 first = convert_int2_sat(clamp(whole, (float2)-2, (float2)1e6f)), nearest = first + convert_int2_rte(part);
  if (!isfinite(place.x) || !is_inside(heights, nearest.x, nearest.y) || isnan(pixel_at(heights, nearest.x, nearest.y)))
    return NAN;
  float2 sum = 0;
  for (int k = 0; k < 4; ++k) {
    const float height = pixel_at(heights, first.x + k % 2, first.y + k / 2);
    if (!isnan(height)) sum += corner_weight(part, k) * (float2)(height, 1);
  }
  return sum.x / sum.y;
}

// Gives how far the grid is above each point, or else drops the points that are further from it than `tolerance`.
kernel void compare_points(global const float* heights, Grid grid, global float* points, int count, float tolerance,
                           global float* errors) {
  const int i = get_global_id(0);
  if (i >= count) return;
  const float3 point = vload3(i, points);
  const float error = height_at(picture_of(heights, grid.columns, grid.rows, 0), place_in(grid, point.xy)) - point.z;
  if (errors) errors[i] = error;
  if (!errors && !(fabs(error) < tolerance)) vstore3((float3)NAN, i, points);
}

// Lit from the north-west at 45 degrees, from 1 to 255.
kernel void hillshade(global const float* restrict heights, Grid grid, global uchar* restrict shade) {
  const int x = get_global_id(0), y = get_global_id(1), i = y * grid.columns + x;
  if (x >= grid.columns || y >= grid.rows) return;
  float2 slope = 0;
  for (int k = 0; k < 9; ++k) {
    const int2 step = (int2)(k % 3, k / 3) - 1;
    const float rise = pixel_at(picture_of(heights, grid.columns, grid.rows, 0), x + step.x, y + step.y) - heights[i];
    if (!isnan(rise)) slope += rise * convert_float2(step) * (step.x && step.y ? 1 : 2) / (8 * grid.cell);
  }
  const float light = dot(normalize((float3)(-slope, 1)), (float3)(-0.5f, -0.5f, M_SQRT1_2_F));
  shade[i] = isnan(heights[i]) ? 0 : convert_uchar_sat_rte(1 + 254 * fmax(light, 0.0f));
}

// How unlike the views are when each is moved by a disparity.
#include "lightfield/sweep_samples.cl"

// In grey levels of 256: a difference that only occlusion explains, and one that rounding does.
#define OUTLIER 10.0f
#define ROUNDING 0.3f
#define HALF_HANDICAP 1.5f
#define QUARTER_HANDICAP 2.2f

// `views` lists the middle ones and then those of each octant of the grid; `starts` says where each part begins.
// One spare view follows, since each is loaded a turn ahead.
// An occluder hides a point from one side of the grid, so the best half or quarter counts, with a handicap.
// The cost is a logarithm, so that it means the same at any level of noise and contrast.
kernel void sweep_costs(global const uint2* restrict packed, global const View* restrict views, constant int* starts,
                        int width, int height, int4 tile, float first, float step, int levels, int stride,
                        global uchar* restrict costs) {
  const int x = tile.x + get_global_id(0) * COLUMNS, level = get_global_id(1), y = tile.y + get_global_id(2) * ROWS;
  if (x >= tile.x + tile.z || level >= stride || y >= tile.y + tile.w) return;
  const float d = first + level * step, share = 1.0f / starts[0];
  Floats middle[ROWS][3], colours[ROWS][3];
  UNROLL
  for (int i = 0; i < 3 * ROWS; ++i) middle[i / 3][i % 3] = BIAS;
  for (int k = 0; k < starts[0]; ++k) {
    UNROLL
    for (int i = 0; i < 3 * ROWS; ++i) colours[i / 3][i % 3] = -BIAS;
    add_samples(packed, views[k], width, height, x, y, d, colours);
    UNROLL
    for (int i = 0; i < 3 * ROWS; ++i) middle[i / 3][i % 3] += colours[i / 3][i % 3] * share;
  }
  // These loops stay rolled, which keeps `sums` out of the registers and the code small.
  Floats sums[ROWS][8];
  View next = views[starts[0]];
#pragma unroll 1
  for (int octant = 0; octant < 8; ++octant) {
    Floats sum[ROWS] = {0};
#pragma unroll 1
    for (int k = starts[octant]; k < starts[octant + 1]; ++k) {
      UNROLL
      for (int i = 0; i < 3 * ROWS; ++i) colours[i / 3][i % 3] = -middle[i / 3][i % 3];
      const View view = next;
      next = views[k + 1];
      add_samples(packed, view, width, height, x, y, d, colours);
      UNROLL
      for (int i = 0; i < ROWS; ++i) {
        sum[i] += fmin(fabs(colours[i][0]) + fabs(colours[i][1]) + fabs(colours[i][2]), OUTLIER * 3 * 256);
      }
    }
    UNROLL
    for (int i = 0; i < ROWS; ++i) sums[i][octant] = sum[i];
  }
#pragma unroll 1
  for (int i = 0; i < ROWS; ++i) {
    Floats total = 0, least = INFINITY;
    UNROLL
    for (int k = 0; k < 8; ++k) {
      total += sums[i][k];
      const Floats quarter = sums[i][k] + sums[i][(k + 1) % 8],
                   side = quarter + sums[i][(k + 2) % 8] + sums[i][(k + 3) % 8];
      const int in_quarter = starts[k + 2] - starts[k], in_side = starts[k + 4] - starts[k];
      if (in_quarter > 2) least = fmin(least, quarter * (QUARTER_HANDICAP / in_quarter));
      if (in_side > 0) least = fmin(least, side * (HALF_HANDICAP / in_side));
    }
    least = fmin(least, total * (1.0f / (starts[8] - starts[0])));
    float scores[COLUMNS];
    STORE(20 * log2(1 + least * (1 / (3 * 256 * ROUNDING))), scores);
    for (int j = 0; j < COLUMNS; ++j) {
      const uchar cost = level < levels ? min(convert_int_rte(scores[j]), 127) : 127;
      if (x + j < tile.x + tile.z && y + i < tile.y + tile.w)
        costs[((size_t)(y - tile.y + i) * tile.z + x + j - tile.x) * stride + level] = cost;
    }
  }
}

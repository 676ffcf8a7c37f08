// How unlike the views are when each is moved by a disparity.
#include "lightfield/sweep_samples.cl"

// In grey levels of 256: a difference that only occlusion explains, and one that rounding does.
#define OUTLIER 10.0f
#define ROUNDING 0.3f
#define HALF_HANDICAP 1.5f
#define QUARTER_HANDICAP 2.2f

// `views` lists the middle ones and then those of each octant of the grid; `starts` says where each part begins.
// An occluder hides a point from one side of the grid, so the best half or quarter counts, with a handicap.
// The cost is a logarithm, so that it means the same at any level of noise and contrast.
kernel void sweep_costs(global const uint2* restrict packed, constant View* views, constant int* starts, int width,
                        int height, int4 tile, float first, float step, int levels, int stride,
                        global uchar* restrict costs) {
  const int x = tile.x + get_global_id(0) * COLUMNS, level = get_global_id(1), y = tile.y + get_global_id(2) * ROWS;
  if (x >= tile.x + tile.z || level >= stride || y >= tile.y + tile.w) return;
  const float d = first + level * step;
  Floats middle[ROWS][3], colours[ROWS][3];
  UNROLL
  for (int i = 0; i < 3 * ROWS; ++i) middle[i / 3][i % 3] = BIAS;
  for (int k = 0; k < starts[0]; ++k) {
    sample_rows(packed, views[k], width, height, x, y, d, colours);
    UNROLL
    for (int i = 0; i < 3 * ROWS; ++i) middle[i / 3][i % 3] += (colours[i / 3][i % 3] - BIAS) / starts[0];
  }
  Floats sums[8][ROWS] = {{0}};
  UNROLL
  for (int octant = 0; octant < 8; ++octant) {
    for (int k = starts[octant]; k < starts[octant + 1]; ++k) {
      sample_rows(packed, views[k], width, height, x, y, d, colours);
      UNROLL
      for (int i = 0; i < ROWS; ++i) {
        sums[octant][i] += fmin(fabs(colours[i][0] - middle[i][0]) + fabs(colours[i][1] - middle[i][1]) +
                                    fabs(colours[i][2] - middle[i][2]),
                                OUTLIER * 3 * 256);
      }
    }
  }
  UNROLL
  for (int i = 0; i < ROWS; ++i) {
    Floats total = 0, least = INFINITY;
    UNROLL
    for (int k = 0; k < 8; ++k) {
      total += sums[k][i];
      const Floats quarter = sums[k][i] + sums[(k + 1) % 8][i],
                   side = quarter + sums[(k + 2) % 8][i] + sums[(k + 3) % 8][i];
      const int in_quarter = starts[k + 2] - starts[k], in_side = starts[k + 4] - starts[k];
      if (in_quarter > 2) least = fmin(least, QUARTER_HANDICAP * quarter / in_quarter);
      if (in_side > 0) least = fmin(least, HALF_HANDICAP * side / in_side);
    }
    const Floats grey_levels = fmin(least, total / (starts[8] - starts[0])) / (3 * 256);
    float scores[COLUMNS];
    STORE(20 * log2(1 + grey_levels / ROUNDING), scores);
    for (int j = 0; j < COLUMNS; ++j) {
      const uchar cost = level < levels ? min(convert_int_rte(scores[j]), 127) : 127;
      if (x + j < tile.x + tile.z && y + i < tile.y + tile.w)
        costs[((size_t)(y - tile.y + i) * tile.z + x + j - tile.x) * stride + level] = cost;
    }
  }
}

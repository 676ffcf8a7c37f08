// How unlike the views are when each is moved by a disparity.
#include "lightfield/sweep_samples.cl"

// In grey levels of 256: a difference that only occlusion explains, and those that rounding does.
#define OUTLIER 10.0f
#define COLOUR_ROUNDING 0.3f
#define DETAIL_ROUNDING 0.02f
// Fewer views agree by chance more easily. A line's factor is 1 + LINE_HANDICAP / views.
#define HALF_HANDICAP 1.5f
#define QUARTER_HANDICAP 2.2f
#define LINE_HANDICAP 4.0f
#define LINE_OFFSET 0.15f
// The detail that stands for a line's difference in colour, since a gap shows in no other views.
#define LINE_DETAIL 0.35f
// What each doubling of the two differences costs.
#define COLOUR_WEIGHT 13
#define DETAIL_WEIGHT 11
#define MOST_COST 180

#define COLOUR_UNIT (COLOURS * 256)
#define DETAIL_UNIT (64 * DETAIL_STEPS)
#define EACH_FIELD(i, c)                \
  UNROLL                                \
  for (int i = 0; i < ROWS; ++i) UNROLL \
  for (int c = 0; c < FIELDS; ++c)

INLINE Floats colour_difference(const Floats* fields) {
  Floats sum = fabs(fields[1]);
  UNROLL
  for (int c = 2; c < FIELDS; ++c) sum += fabs(fields[c]);
  return fmin(sum, OUTLIER * COLOUR_UNIT);
}

// An occluder hides a point from one side of the grid, so the best half or quarter counts, with a handicap.
INLINE Floats least_mean(const Floats* octants, constant int* starts) {
  Floats total = 0, least = INFINITY;
  UNROLL
  for (int k = 0; k < 8; ++k) {
    total += octants[k];
    const Floats quarter = octants[k] + octants[(k + 1) % 8],
                 side = quarter + octants[(k + 2) % 8] + octants[(k + 3) % 8];
    const int in_quarter = starts[k + 2] - starts[k], in_side = starts[k + 4] - starts[k];
    if (in_quarter > 2) least = fmin(least, quarter * (QUARTER_HANDICAP / in_quarter));
    if (in_side > 0) least = fmin(least, side * (HALF_HANDICAP / in_side));
  }
  return fmin(least, total * (1.0f / (starts[8] - starts[0])));
}

// What lies behind a thin gap is seen only by the line of views along it. `least` is lowered to that line's cost.
INLINE void try_line(global const uint2* restrict packed, global const View* restrict views, int first, int end,
                     bool down, int width, int height, int x, int y, float d, Floats* least) {
  if (first == end) return;
  Floats middle[ROWS][FIELDS], fields[ROWS][FIELDS], sum[ROWS] = {0};
  sample_along(packed, views[0], down, width, height, x, y, d, middle);
#pragma unroll 1
  for (int k = first; k < end; ++k) {
    sample_along(packed, views[k], down, width, height, x, y, d, fields);
    EACH_FIELD(i, c) fields[i][c] -= middle[i][c];
    UNROLL
    for (int i = 0; i < ROWS; ++i) sum[i] += colour_difference(fields[i]);
  }
  const float factor = (1 + LINE_HANDICAP / (end - first)) / (COLOUR_UNIT * (end - first));
  UNROLL
  for (int i = 0; i < ROWS; ++i) least[i] = fmin(least[i], sum[i] * factor + LINE_OFFSET);
}

// `views` lists the middle ones, those of each octant of the grid, and those of its middle row and column.
// `starts` says where each part begins: twelve octants round the circle, and then the lines. One spare view follows,
// since each is loaded a turn ahead. The cost is a logarithm, so that it means the same at any noise and contrast.
kernel __attribute__((reqd_work_group_size(GROUP_WIDTH, GROUP_LEVELS, 1))) void sweep_costs(
    global const uint2* restrict packed, global const View* restrict views, constant int* starts, int width, int height,
    int4 tile, float first, float step, int levels, int stride, global uchar* restrict costs) {
  const int x = tile.x + get_global_id(0) * COLUMNS, level = get_global_id(1), y = tile.y + get_global_id(2) * ROWS;
  if (x >= tile.x + tile.z || level >= stride || y >= tile.y + tile.w) return;
  const float d = first + level * step, share = 1.0f / starts[0];
  Floats middle[ROWS][FIELDS], fields[ROWS][FIELDS];
  EACH_FIELD(i, c) middle[i][c] = BIAS;
  for (int k = 0; k < starts[0]; ++k) {
    EACH_FIELD(i, c) fields[i][c] = -BIAS;
    add_samples(packed, views[k], width, height, x, y, d, fields);
    EACH_FIELD(i, c) middle[i][c] += fields[i][c] * share;
  }
  // These loops stay rolled, which keeps the octants' sums out of the registers and the code small.
  Floats colours[ROWS][8], details[ROWS][8];
  View next = views[starts[0]];
#pragma unroll 1
  for (int octant = 0; octant < 8; ++octant) {
    Floats colour[ROWS] = {0}, detail[ROWS] = {0};
#pragma unroll 1
    for (int k = starts[octant]; k < starts[octant + 1]; ++k) {
      EACH_FIELD(i, c) fields[i][c] = -middle[i][c];
      const View view = next;
      next = views[k + 1];
      add_samples(packed, view, width, height, x, y, d, fields);
      UNROLL
      for (int i = 0; i < ROWS; ++i) colour[i] += colour_difference(fields[i]), detail[i] += fabs(fields[i][0]);
    }
    UNROLL
    for (int i = 0; i < ROWS; ++i) colours[i][octant] = colour[i], details[i][octant] = detail[i];
  }
  Floats lines[ROWS];
  UNROLL
  for (int i = 0; i < ROWS; ++i) lines[i] = FLT_MAX;
  try_line(packed, views, starts[13], starts[14], false, width, height, x, y, d, lines);
  try_line(packed, views, starts[14], starts[15], true, width, height, x, y, d, lines);
  UNROLL
  for (int i = 0; i < ROWS; ++i) {
    const Floats colour = fmin(least_mean(colours[i], starts) * (1.0f / COLOUR_UNIT), lines[i]),
                 detail = fmin(least_mean(details[i], starts) * (1.0f / DETAIL_UNIT), LINE_DETAIL * lines[i]);
    float scores[COLUMNS];
    STORE(COLOUR_WEIGHT * half_log2(1 + colour * (1 / COLOUR_ROUNDING)) +
              DETAIL_WEIGHT * half_log2(1 + detail * (1 / DETAIL_ROUNDING)),
          scores);
    for (int j = 0; j < COLUMNS; ++j) {
      const uchar cost = level < levels ? min(convert_int_rte(scores[j]), MOST_COST) : MOST_COST;
      if (x + j < tile.x + tile.z && y + i < tile.y + tile.w)
        costs[((size_t)(y - tile.y + i) * tile.z + x + j - tile.x) * stride + level] = cost;
    }
  }
}

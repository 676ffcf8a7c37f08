// Refocusing by bilinear sampling, in two passes. The views of one column of the grid share their horizontal shift,
// so they are first moved vertically and added up; then those sums are moved horizontally.
// With WEIGHTS, the last channel weighs the others, and LANES is the number of channels.
#include "common/base.cl"

// A view's sample lies `whole + fraction` pixels further along the axis.
typedef struct {
  int whole;
  float fraction;
} Shift;

typedef struct {
  int grid_rows, grid_columns, height, row_values, channels;
} Field;

#if IS_FLOAT
#define as_number(value) (value)
#else
// Exact below 2^23, and much quicker on a GPU than its conversion unit.
#define as_number(value) (as_float(0x4b000000u | (value)) - 0x1p23f)
#endif

INLINE void load_lanes(global const SOURCE* from, float* values) {
  SOURCE stored[LANES];
#if ALIGNED
  JOIN(vstore, LANES)(*(global const JOIN(SOURCE, LANES)*)from, 0, stored);
#else
  UNROLL
  for (int k = 0; k < LANES; ++k) stored[k] = from[k];
#endif
  UNROLL
  for (int k = 0; k < LANES; ++k) values[k] = as_number(stored[k]);
#if WEIGHTS
  const float weight = values[LANES - 1];
  UNROLL
  for (int k = 0; k < LANES; ++k) values[k] = !(weight > 0) ? 0 : k < LANES - 1 ? weight * values[k] : weight;
#endif
}

// A work-item has ROWS rows of LANES values. `shifts` holds each plane's V vertical and U horizontal shifts.
// `sums` is (planes, U, H, row values), and `counts` has the views in each of its rows.
kernel void add_columns(global const SOURCE* restrict views, Field field, global const Shift* restrict shifts,
                        global const int* restrict used, int first_plane, int planes, global float* restrict sums,
                        global int* restrict counts) {
  const int plane = get_global_id(1) % planes, y = get_global_id(1) / planes * ROWS, u = get_global_id(2);
  if (get_global_id(0) * LANES >= field.row_values || y >= field.height) return;
  const int x = min((int)get_global_id(0) * LANES, field.row_values - LANES);
  shifts += (first_plane + plane) * (field.grid_rows + field.grid_columns);
  float totals[ROWS][LANES] = {{0}};
  int seen[ROWS] = {0};
  for (int v = 0; v < field.grid_rows; ++v) {
    if (!used[v * field.grid_columns + u]) continue;
    const Shift down = shifts[v];
    global const SOURCE* view = views + (size_t)(v * field.grid_columns + u) * (field.height * field.row_values) + x;
    const int top = y + down.whole;
    const uint room = max(field.height - (down.fraction > 0), 0);
    float lines[ROWS + 1][LANES];
    UNROLL
    for (int i = 0; i <= ROWS; ++i) load_lanes(view + clamp(top + i, 0, field.height - 1) * field.row_values, lines[i]);
    UNROLL
    for (int i = 0; i < ROWS; ++i) {
      const bool inside = (uint)(top + i) < room;
      const float own = inside ? 1 - down.fraction : 0, next = inside ? down.fraction : 0;
      UNROLL
      for (int k = 0; k < LANES; ++k) {
        // A NaN must not spoil a sum in which it has no weight.
        if (!IS_FLOAT || own > 0) totals[i][k] = totals[i][k] + own * lines[i][k];
        if (!IS_FLOAT || next > 0) totals[i][k] = totals[i][k] + next * lines[i + 1][k];
      }
      seen[i] += inside;
    }
  }
  UNROLL
  for (int i = 0; i < ROWS; ++i) {
    if (y + i >= field.height) break;
    const size_t row = (size_t)(plane * field.grid_columns + u) * field.height + y + i;
#if ALIGNED
    *(global JOIN(float, LANES)*)(sums + row * field.row_values + x) = JOIN(vload, LANES)(0, totals[i]);
#else
    UNROLL
    for (int k = 0; k < LANES; ++k) {
      if (x + k >= get_global_id(0) * LANES) sums[row * field.row_values + x + k] = totals[i][k];
    }
#endif
    if (get_global_id(0) == 0) counts[row] = seen[i];
  }
}

INLINE float blend(global const float* line, int left, int right, float fraction) {
  return fraction > 0 ? line[left] + fraction * (line[right] - line[left]) : line[left];
}

kernel void add_rows(global const float* restrict sums, global const int* restrict counts, Field field,
                     global const Shift* restrict shifts, int first_plane, global float* restrict stack) {
  const int kept = WEIGHTS ? field.row_values / LANES * (LANES - 1) : field.row_values;
  const int i = get_global_id(0), y = get_global_id(1), plane = get_global_id(2);
  if (i >= kept || y >= field.height) return;
  const int x = WEIGHTS ? i + i / max(LANES - 1, 1) : i, to_weight = LANES - 1 - x % LANES;
  shifts += (first_plane + plane) * (field.grid_rows + field.grid_columns) + field.grid_rows;
  float sum = 0, weights = 0;
#pragma unroll 4
  for (int u = 0; u < field.grid_columns; ++u) {
    const Shift across = shifts[u];
    const int left = x + across.whole * field.channels, right = across.fraction > 0 ? left + field.channels : left;
    const size_t row = (size_t)(plane * field.grid_columns + u) * field.height + y;
    if (left < 0 || right >= field.row_values) continue;
    sum += blend(sums + row * field.row_values, left, right, across.fraction);
    weights += WEIGHTS ? blend(sums + row * field.row_values + to_weight, left, right, across.fraction) : counts[row];
  }
  stack[((size_t)(first_plane + plane) * field.height + y) * kept + i] = weights > 0 ? sum / weights : NAN;
}

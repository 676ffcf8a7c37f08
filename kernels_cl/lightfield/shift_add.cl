// Refocusing by bilinear sampling, in two passes. The views of one column of the grid share their horizontal shift,
// so they are first moved vertically and added up; then those sums are moved horizontally.
// With WEIGHTS, the last channel weighs the others, and LANES is the number of channels.
// Both kernels state their groups' sizes, or NVIDIA's compiler would save registers by loading one row at a time.
#include "common/reduce.cl"
#include "common/vendor.cl"

// A view's sample lies `whole + fraction` pixels further along the axis.
typedef struct {
  int whole;
  float fraction;
} Shift;

typedef struct {
  int grid_rows, grid_columns, height, row_values, channels;
  // The values from one row to the next, in the views and in the sums.
  int pitch;
} Field;

#if IS_FLOAT
#define as_number(value) (value)
#else
// Exact below 2^23, and much quicker on a GPU than its conversion unit.
#define as_number(value) (as_float(0x4b000000u | (value)) - 0x1p23f)
#endif

#define IN_WORDS (ALIGNED && LANES == 4 && !WEIGHTS && sizeof(SOURCE) == 1)
#define FACTOR (IN_WORDS ? BYTE_FACTOR : 1)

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
  if (IN_WORDS) {
    const uint word = *(global const uint*)from;
    UNROLL
    for (int k = 0; k < LANES; ++k) values[k] = scaled_byte(word, k);
  }
#if WEIGHTS
  const float weight = values[LANES - 1];
  UNROLL
  for (int k = 0; k < LANES; ++k) values[k] = !(weight > 0) ? 0 : k < LANES - 1 ? weight * values[k] : weight;
#endif
}

// A work-item has ROWS rows of LANES values. `shifts` holds each plane's V vertical and U horizontal shifts.
// `sums` is (planes, U, H, pitch), and `counts` has the views in each of its rows.
kernel __attribute__((reqd_work_group_size(COLUMNS_WIDTH, COLUMNS_HEIGHT, 1))) void add_columns(
    global const SOURCE* restrict views, Field field, global const Shift* restrict shifts,
    global const int* restrict used, int first_plane, int planes, global float* restrict sums,
    global int* restrict counts) {
  const int plane = get_global_id(1) % planes, y = get_global_id(1) / planes * ROWS, u = get_global_id(2);
  if (get_global_id(0) * LANES >= field.row_values || y >= field.height) return;
  const int x = min((int)get_global_id(0) * LANES, field.pitch - LANES);
  shifts += (first_plane + plane) * (field.grid_rows + field.grid_columns);
  float totals[ROWS][LANES] = {{0}};
  int seen[ROWS] = {0}, seen_by_all = 0;
  Shift next_down = shifts[0];
  int next_used = used[u];
  for (int v = 0; v < field.grid_rows; ++v) {
    const Shift down = next_down;
    const bool is_used = next_used;
    next_down = shifts[v + 1], next_used = used[min(v + 1, field.grid_rows - 1) * field.grid_columns + u];
    if (!is_used) continue;
    global const SOURCE* view = views + (size_t)(v * field.grid_columns + u) * (field.height * field.pitch) + x;
    const int top = y + down.whole;
    const uint room = max(field.height - (down.fraction > 0), 0);
    const float upper = FACTOR * (1 - down.fraction), lower = FACTOR * down.fraction;
    float lines[ROWS + 1][LANES];
    // Most rows are far from the edges, and need no checks.
    if (!IS_FLOAT && top >= 0 && top + ROWS < field.height) {
      view += top * field.pitch;
      UNROLL
      for (int i = 0; i <= ROWS; ++i, view += field.pitch) load_lanes(view, lines[i]);
      UNROLL
      for (int i = 0; i < ROWS; ++i) {
        UNROLL
        for (int k = 0; k < LANES; ++k) totals[i][k] = totals[i][k] + upper * lines[i][k] + lower * lines[i + 1][k];
      }
      ++seen_by_all;
      continue;
    }
    UNROLL
    for (int i = 0; i <= ROWS; ++i) load_lanes(view + clamp(top + i, 0, field.height - 1) * field.pitch, lines[i]);
    UNROLL
    for (int i = 0; i < ROWS; ++i) {
      const bool inside = (uint)(top + i) < room;
      const float own = inside ? upper : 0, next = inside ? lower : 0;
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
    UNROLL
    for (int k = 0; k < LANES; ++k) totals[i][k] *= IN_WORDS ? BYTE_SUM_FACTOR : 1;
#if ALIGNED
    *(global JOIN(float, LANES)*)(sums + row * field.pitch + x) = JOIN(vload, LANES)(0, totals[i]);
#else
    UNROLL
    for (int k = 0; k < LANES; ++k) {
      if (x + k >= get_global_id(0) * LANES) sums[row * field.pitch + x + k] = totals[i][k];
    }
#endif
    if (get_global_id(0) == 0) counts[row] = seen[i] + seen_by_all;
  }
}

INLINE float blend(float2 pair, float fraction) {
  return fraction > 0 ? pair.x + fraction * (pair.y - pair.x) : pair.x;
}

// A work-item has one value of each of JOINED_ROWS rows.
GROUP_KERNEL void add_rows(global const float* restrict sums, global const int* restrict counts, Field field,
                           global const Shift* restrict shifts, int first_plane, global float* restrict stack) {
  const int kept = WEIGHTS ? field.row_values / LANES * (LANES - 1) : field.row_values;
  const int i = get_global_id(0), y = get_global_id(1) * JOINED_ROWS, plane = get_global_id(2);
  if (i >= kept || y >= field.height) return;
  const int x = WEIGHTS ? i + i / max(LANES - 1, 1) : i, to_weight = LANES - 1 - x % LANES;
  shifts += (first_plane + plane) * (field.grid_rows + field.grid_columns) + field.grid_rows;
  float totals[JOINED_ROWS] = {0}, weights[JOINED_ROWS] = {0};
  const size_t first_row = (size_t)plane * field.grid_columns * field.height + y;
  sums += first_row * field.pitch, counts += first_row;
#pragma unroll 2
  for (int u = 0; u < field.grid_columns; ++u, sums += field.height * field.pitch, counts += field.height) {
    const Shift across = shifts[u];
    const int left = x + across.whole * field.channels, right = across.fraction > 0 ? left + field.channels : left;
    const bool inside = left >= 0 && right < field.row_values;
    float2 values[JOINED_ROWS];
    float2 shares[JOINED_ROWS];
    UNROLL
    for (int j = 0; j < JOINED_ROWS; ++j) {
      const int row = min(j, field.height - 1 - y);
      const uint2 at = row * field.pitch + convert_uint2(inside ? (int2)(left, right) : (int2)x);
      values[j] = (float2)(sums[at.x], sums[at.y]);
      shares[j] = WEIGHTS ? (float2)(sums[at.x + to_weight], sums[at.y + to_weight]) : (float2)counts[row];
    }
    UNROLL
    for (int j = 0; j < JOINED_ROWS; ++j) {
      totals[j] += inside ? blend(values[j], across.fraction) : 0;
      weights[j] += !inside ? 0 : WEIGHTS ? blend(shares[j], across.fraction) : shares[j].x;
    }
  }
  stack += ((size_t)(first_plane + plane) * field.height + y) * kept + i;
  UNROLL
  for (int j = 0; j < JOINED_ROWS; ++j) {
    if (y + j < field.height) stack[j * kept] = weights[j] > 0 ? totals[j] / weights[j] : NAN;
  }
}

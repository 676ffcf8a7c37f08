// Refocusing by bilinear sampling. A work-item makes ROWS values of a column, which share their source rows.
#include "common/base.cl"

// A view's sample lies `whole + fraction` pixels further along the axis.
typedef struct {
  int whole;
  float fraction;
} Shift;

#if IS_FLOAT
#define as_number(value) (value)
#else
// Exact below 2^23, and much quicker on a GPU than its conversion unit.
#define as_number(value) (as_float(0x4b000000u | (value)) - 0x1p23f)
#endif

// `shifts` holds each plane's V vertical and U horizontal shifts; `aperture`, each row's range of views.
kernel void shift_add(global const SOURCE* restrict views, global float* restrict stack,
                      global const Shift* restrict shifts, global const int2* restrict aperture, int grid_rows,
                      int grid_columns, int height, int row_values, int channels) {
  const int x = get_global_id(0), y = get_global_id(1) * ROWS, plane = get_global_id(2);
  if (x >= row_values || y >= height) return;
  shifts += plane * (grid_rows + grid_columns);
  const long view_size = height * row_values;

  float sums[ROWS] = {0};
  int counts[ROWS] = {0};
  for (int v = 0; v < grid_rows; ++v) {
    const Shift down = shifts[v];
    int starts[ROWS + 1];
    UNROLL
    for (int i = 0; i <= ROWS; ++i) starts[i] = clamp(y + i + down.whole, 0, height - 1) * row_values;

    // The views of a row share their vertical weights, so those are applied once to the row's sum.
    float lines[ROWS + 1] = {0};
    int seen = 0;
    for (int u = aperture[v].x; u < aperture[v].y; ++u) {
      const Shift across = shifts[grid_rows + u];
      const int left = x + across.whole * channels;
      const int right = across.fraction > 0 ? left + channels : left;
      if (left < 0 || right >= row_values) continue;
      global const SOURCE* view = views + (v * grid_columns + u) * view_size;
      UNROLL
      for (int i = 0; i <= ROWS; ++i) {
        const float first = as_number(view[starts[i] + left]), second = as_number(view[starts[i] + right]);
        lines[i] += first + across.fraction * (second - first);
      }
      ++seen;
    }
    UNROLL
    for (int i = 0; i < ROWS; ++i) {
      const int top = y + i + down.whole;
      if (top < 0 || top + (down.fraction > 0) >= height) continue;
      sums[i] += down.fraction > 0 ? lines[i] + down.fraction * (lines[i + 1] - lines[i]) : lines[i];
      counts[i] += seen;
    }
  }
  UNROLL
  for (int i = 0; i < ROWS; ++i) {
    if (y + i < height) stack[plane * view_size + (y + i) * row_values + x] = counts[i] ? sums[i] / counts[i] : NAN;
  }
}

#include "common/base.cl"

// As Rays::Update.
enum { REPLACE, DIVIDE, MULTIPLY };

// Adds up all planes of `from`, each sampled at its own shift and zero beyond its edge, for ROWS rows of one plane.
kernel void gather_rays(global const float* restrict from, global const float2* restrict shifts, int sources,
                        int row_values, int height, int channels, int update, global const float* restrict operand,
                        global float* restrict to) {
  const int x = get_global_id(0), y = get_global_id(1) * ROWS, plane = get_global_id(2);
  if (x >= row_values || y >= height) return;
  float sums[ROWS] = {0};
  for (int source = 0; source < sources; ++source, from += row_values * height) {
    const float2 shift = shifts[plane * sources + source], whole = floor(shift), part = shift - whole;
    const int left = x + (int)whole.x * channels, right = left + channels, top = y + (int)whole.y;
    const float2 weights = (float2)((uint)left < row_values ? 1 - part.x : 0, (uint)right < row_values ? part.x : 0);
    const int2 columns = clamp((int2)(left, right), (int2)0, (int2)(row_values - 1));
    float lines[ROWS + 1];
    UNROLL
    for (int i = 0; i <= ROWS; ++i) {
      const int row = (top + i) * row_values;
      lines[i] = (uint)(top + i) < height ? weights.x * from[row + columns.x] + weights.y * from[row + columns.y] : 0;
    }
    UNROLL
    for (int i = 0; i < ROWS; ++i) sums[i] += (1 - part.y) * lines[i] + part.y * lines[i + 1];
  }
  UNROLL
  for (int i = 0; i < ROWS; ++i) {
    if (y + i >= height) break;
    const size_t at = ((size_t)plane * height + y + i) * row_values + x;
    if (update == REPLACE) to[at] = sums[i];
    if (update == DIVIDE) to[at] = sums[i] > 0 && operand[at] > 0 ? fmin(operand[at] / sums[i], 1e30f) : 0;
    if (update == MULTIPLY) to[at] = operand[at] > 0 ? to[at] * (sums[i] / operand[at]) : 0;
  }
}
